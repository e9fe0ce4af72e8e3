import shutil
import sys

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QFileDialog, QLabel, QMessageBox

from cxrviewer import INTENDED_USE, SAMPLE_FILM
from cxrviewer.analysis.packs.loading import WEIGHTS
from cxrviewer.ui.actions import MENUS
from cxrviewer.ui.crashes import report_crashes
from cxrviewer.ui.viewport.film_view import FilmView
from tests.made_up import save_film


def test_the_empty_window_offers_the_sample_which_opens_with_bars_and_heat(window, settle):
    assert window.welcome.isVisible() and window.intended_use.isVisible()
    window.viewer.display.set(heatmap=True)
    window.welcome.sample.click()
    settle(window)
    first = window.findings.list.rows[0]
    window.viewer.findings.choose(first.label)
    assert window.viewports.main.heat_layer.image is not None and window.viewports.main.finding is first.finding
    assert "sensitivity" in window.findings.explanation.text() and "PPV" in window.findings.explanation.text()
    assert window.intended_use.isVisible() and window.intended_use.text() == INTENDED_USE


def test_films_open_by_drop_and_by_dialog(window, clinic, settle, press, monkeypatch):
    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(clinic / "2.dcm")])
    window.dropEvent(QDropEvent(QPointF(), Qt.CopyAction, dropped, Qt.LeftButton, Qt.NoModifier))
    assert settle(window).viewer.selection.study.label.patient_id == "P2"
    monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: ([str(clinic / "3.dcm")], ""))
    press(window, "Ctrl+O")
    assert window.viewer.selection.study.label.patient_id == "P3" and len(window.viewer.worklist.rows) == 2


def test_the_image_shows_before_its_analysis(start, clinic, model, qtbot):
    model.delay = 1.0
    window = start(clinic / "1.dcm")
    qtbot.waitUntil(lambda: window.viewports.film is not None)
    assert window.findings.headline.text() == "Analysing…" and not window.findings.list.rows


@pytest.mark.parametrize(
    "content", [b"", b"not an image", SAMPLE_FILM.read_bytes()[:90_000]], ids=["empty", "text", "cut"]
)
def test_a_failed_open_leaves_no_image_and_no_score(start, clinic, settle, content):
    window = settle(start(clinic / "1.dcm"))
    (clinic / "bad.dcm").write_bytes(content)
    window.viewer.open([clinic / "bad.dcm"])
    settle(window)
    assert window.findings.cautions.text() == window.viewer.selection.shown.film.error
    assert window.viewports.main.film_layer.image is None and window.viewports.main.heat_layer.image is None
    assert not window.findings.list.rows and not window.report.sign.isEnabled()


def test_an_empty_folder_says_so(start, tmp_path, settle):
    assert "no radiograph" in settle(start(tmp_path)).findings.cautions.text()


def test_a_film_that_the_screen_and_the_queue_both_want_is_analysed_once(start, clinic, model, settle):
    model.delay = 0.1
    settle(start(clinic))
    assert model.calls == 3


def test_no_frame_pairs_a_result_with_another_image(start, tmp_path, model, press, qtbot, monkeypatch, settle):
    for number in range(12):
        save_film(tmp_path / "many" / f"{number:02}.dcm", number, "Mass")
    model.delay, frames, paint = 0.04, [], FilmView.paintEvent

    def inspect(view, *arguments):
        paint(view, *arguments)
        rows = window.findings.list.rows
        if rows or view.heat_layer.image is not None:
            on_screen = view.film_layer.source[0]
            own = view.shown.analysis
            frames.append(
                window.findings.cautions.text() == f"sum {on_screen.rendering.sum()}"
                and view.heat_layer.source[0] is own.finding("Mass") is rows[0].finding
                and on_screen.radiograph.metadata.patient_id == window.viewer.selection.study.label.patient_id
            )

    window = start()
    window.viewer.display.set(heatmap=True)
    monkeypatch.setattr(FilmView, "paintEvent", inspect)
    window.viewer.open([tmp_path / "many"])
    qtbot.waitUntil(lambda: len(window.viewer.worklist.rows) == 12)
    for step, key in enumerate(["Right"] * 11 + ["Left"] * 11 + ["Right", "Right", "Left"] * 6):
        press(window, key, wait=False)
        window.repaint()
        qtbot.wait((0, 15, 90)[step % 3])
    settle(window).repaint()
    assert frames and all(frames)


def test_results_are_kept_until_the_file_changes(start, clinic, model, settle):
    settle(start(clinic)).close()
    model.calls = 0
    window = settle(start(clinic))
    assert (
        model.calls == 0
        and window.viewer.worklist.describe(window.viewer.worklist.rows[0], 1, False).answer == "Effusion, Mass"
    )
    save_film(clinic / "1.dcm", 1, "Edema", seed=99)
    window.viewer.open([clinic / "1.dcm"])
    assert settle(window).findings.list.rows[0].label == "Edema" and len(window.viewer.worklist.rows) == 3


def test_the_backlog_can_be_stopped_and_resumed(start, tmp_path, model, settle, qtbot):
    for number in range(12):
        save_film(tmp_path / "many" / f"{number:02}.dcm", number)
    model.delay = 0.3
    window = start(tmp_path / "many")
    qtbot.waitUntil(lambda: len(window.worklist.rows.studies) == 12 and not window.viewer.index.scans)
    window.worklist.stop.click()
    assert settle(window).viewer.queue.left > 0 and window.worklist.progress.isVisible()
    model.delay = 0
    window.worklist.stop.click()
    assert (
        all(study.opinion for study in settle(window).viewer.worklist.rows) and not window.worklist.progress.isVisible()
    )


def test_packs_can_be_added_compared_and_chosen_and_a_damaged_one_gives_no_score(
    start, settle, press, qtbot, pack_copy, monkeypatch
):
    broken = shutil.copytree(pack_copy, pack_copy.with_name("broken"))
    (broken / WEIGHTS).write_bytes(b"")
    window = settle(start(SAMPLE_FILM))
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(pack_copy.parent))
    press(window, "Ctrl+M")
    dialog = window.controls.dialogs.current
    dialog.add_folder()
    qtbot.waitUntil(lambda: dialog.answers.columnCount() == 4, timeout=30_000)
    mass = dialog.answers.findItems("Mass", Qt.MatchExactly)[0]
    default, fast, copy = map(mass.text, (1, 2, 3))
    assert "%" in fast and default == copy and "checksum" in dialog.problems.text()
    dialog.packs.setCurrentItem(dialog.packs.topLevelItem(2))
    dialog.use()
    assert settle(window).viewer.selection.shown.examined.pack.folder == pack_copy
    window.viewer.analyser.choose(str(broken))
    assert "checksum" in settle(window).findings.cautions.text()
    assert window.viewports.film and not any(row.finding for row in window.findings.list.rows)
    assert window.viewer.selection.study.opinion is None


def test_no_label_reads_text_as_markup_and_no_key_has_two_actions(window):
    assert {label.textFormat() for label in window.findChildren(QLabel)} == {Qt.PlainText}
    keys = [key for actions in MENUS.values() for action in actions if action for key in action.keys.split()]
    assert len(keys) == len(set(keys))


def test_a_crash_is_shown_and_logged_without_patient_details(window, user_folders, monkeypatch):
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    report_crashes(window)
    name = "".join(["Yama", "da"])
    with pytest.raises(KeyError) as raised:
        raise KeyError(name)
    sys.excepthook(raised.type, raised.value, raised.tb)
    log = next(user_folders.rglob("errors.log")).read_text()
    assert "KeyError" in log and name not in log and "KeyError" in window.findChild(QMessageBox).text()
