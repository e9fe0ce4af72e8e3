import subprocess

import platformdirs
import pytest
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMessageBox

from cxrviewer.review.readers.site_calibration import SiteFilms
from cxrviewer.ui import theme
from tests.made_up import finds
from tests.review.readers.test_site_calibration import site_films


@pytest.fixture
def wait(qtbot, settle):
    """Until the window is idle. Returns the dialog that is open."""

    def wait(window):
        readers = window.controls.readers.controller
        for _ in range(2):
            qtbot.waitUntil(lambda: not readers.jobs.pending, timeout=30_000)
            settle(window)
        return readers.current

    return wait


@pytest.fixture(autouse=True)
def told(monkeypatch):
    texts = []
    monkeypatch.setattr(QMessageBox, "open", lambda box: texts.append(box.text()))
    return texts


@pytest.fixture
def choose(monkeypatch, tmp_path):
    """Answers the next file dialogs with this name."""

    def choose(name):
        for kind in ("getSaveFileName", "getOpenFileName"):
            monkeypatch.setattr(QFileDialog, kind, lambda *_: (str(tmp_path / name), ""))
        return tmp_path / name

    return choose


def column(table, place):
    return [table.topLevelItem(row).text(place) for row in range(table.topLevelItemCount())]


def test_two_stores_exchange_a_session_and_hold_a_meeting(
    start, clinic, press, wait, choose, told, monkeypatch, tmp_path
):
    wait(ann := start(clinic, reader="Ann"))
    ann.viewer.editor.edit(finds("Effusion"))
    press(ann, "Space", "Return")
    ann.commands.trigger("ask_colleague")
    cases, dialog = choose("cases.cxrsession"), wait(ann)
    dialog.studies.setCurrentIndex(0)
    dialog.save()
    wait(ann)

    monkeypatch.setattr(platformdirs, "user_data_path", lambda *_, **__: tmp_path / "bob")
    monkeypatch.setattr(QInputDialog, "exec", lambda dialog: dialog.setTextValue("<b>Bob") or 1)
    wait(bob := start(cases, reader=""))
    assert [study.concealed for study in bob.viewer.worklist.rows] == [True] * 3
    for _ in range(3):
        bob.viewer.editor.edit_report(lambda report: report.call_rest_normal())
        press(bob, "Return", "Shift+D", "Return")
    bob.controls.dialogs.current.reject()
    bob.commands.trigger("ask_colleague")
    reads = choose("reads.cxrsession")
    wait(bob).save()
    wait(bob)

    ann.viewer.open([reads])
    wait(ann)
    assert "3 reads" in told[-1]
    ann.commands.trigger("compare_readers")
    comparison = wait(ann)
    choose("labels.csv").write_text("path,Effusion\n1.dcm,1\n2.dcm,0\n3.dcm,0\n")
    comparison.choose_table()
    wait(ann)
    assert column(comparison.accuracy, 1)[-3:] == ["Ann", "<b>Bob", "The model"]
    assert [text.split("%")[0] for text in column(comparison.accuracy, 2)[-3:]] == ["100", "0", "100"]
    for tab, table in enumerate([comparison.agreement, comparison.effect, comparison.thresholds], 1):
        comparison.tabs.setCurrentIndex(tab)
        assert table.topLevelItemCount()
    comparison.finding.setCurrentText("Effusion")
    comparison.refresh()
    for plot in (comparison.calibration, comparison.roc):
        drawn = plot.grab().toImage()
        assert theme.FLAG in {
            drawn.pixelColor(x, y).name() for x in range(0, drawn.width(), 3) for y in range(0, drawn.height(), 3)
        }

    comparison.hold_meeting()
    meeting = comparison.meeting
    wait(ann)
    assert [read.name for read in meeting.reads.reads] == ["Table labels.csv", "Reader 1", "Reader 2"]
    meeting.verdicts["Effusion"].setCurrentText("Present")
    meeting.learning_point.setText("Look at <b>both angles of Patient Number1.")
    minutes = choose("minutes.pdf")
    meeting.save_minutes()
    wait(ann)
    text = subprocess.run(["pdftotext", minutes, "-"], capture_output=True, text=True, check=True).stdout
    assert "Effusion: present" in text
    assert "Look at <b>both angles" in text
    assert not [word for word in ("Bob", "Ann", "Number1") if word in text]
    meeting.reject()
    wait(ann)
    assert comparison.comparison.panel.cases[0].decision.consensus == {"Effusion": True}


def test_a_reader_study_asks_for_confidence_by_keys(start, clinic, press, wait):
    wait(window := start(clinic / "1.dcm"))
    window.commands.trigger("new_session")
    dialog = window.controls.dialogs.current
    dialog.is_study.setChecked(True)
    dialog.design.rated.setCurrentRow(0)
    dialog.design.rated.setFocus()
    press(window, "Space")
    dialog.create_session()
    wait(window)
    window.viewer.editor.edit_report(lambda report: report.call_rest_normal())
    window.activateWindow()
    press(window, "Return", "Return")
    assert not window.viewer.selection.study.read.history
    press(window, "2", "Return")
    assert window.viewer.selection.study.read.history[0].confidence == {"Any_abnormality": 2}


def test_a_trainee_sees_the_reference_after_signing(start, clinic, press, wait, monkeypatch):
    wait(window := start(clinic / "1.dcm"))
    window.viewer.editor.edit(finds("Nodule"))
    press(window, "Space", "Return")
    window.commands.trigger("teaching")
    dialog = wait(window)
    dialog.name.setCurrentText("Nodules")
    dialog.add()
    monkeypatch.setattr(QInputDialog, "getText", lambda *_: ("Tom", True))
    wait(window).start()
    wait(window)
    press(window, "Space", "Return")
    feedback = wait(window)
    assert (column(feedback.table, 3), feedback.heading.text()[:24]) == (["Nodule"], "Your score: 0 of 1 cases")
    assert [len(read.figures) for read in feedback.reads.reads] == [1, 1]


def test_a_sites_calibration_is_offered_with_enough_cases_and_can_be_undone(start, clinic, press, wait, monkeypatch):
    wait(window := start(clinic / "1.dcm"))
    press(window, "Space", "Return")

    def calibrate():
        window.commands.trigger("compare_readers")
        wait(window).calibrate()
        return wait(window).site

    dialog = calibrate()
    assert not dialog.use.isEnabled()
    assert "Needs 10 more with it and 9 more without it" in column(dialog.table, 5)
    dialog.reject()
    monkeypatch.setattr(SiteFilms, "of", lambda comparison, reference, card: site_films(card, shift=2))
    calibrate().use.click()
    wait(window)
    assert "default-site1" in window.viewer.findings.model_status()
    calibrate().undo.click()
    wait(window)
    assert window.viewer.analyser.current.choice == "default"


def test_an_empty_session_has_nothing_to_compare(window, wait):
    window.commands.trigger("compare_readers")
    dialog = wait(window)
    for tab in range(dialog.tabs.count()):
        dialog.tabs.setCurrentIndex(tab)
    dialog.hold_meeting()
    dialog.calibrate()
    wait(window)
    assert "nothing to compare" in dialog.caution.text()
    assert (dialog.meeting.listed, dialog.site.heading.text()[:12]) == ([], "On 0 studies")
