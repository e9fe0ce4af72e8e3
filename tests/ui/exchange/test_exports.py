import csv
from dataclasses import replace

import pytest
from PIL import Image
from pydicom import dcmread
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication

from cxrviewer.ui.dialogs import export_controller
from cxrviewer.ui.dialogs.export_dialog import ExportDialog
from cxrviewer.ui.dialogs.report_text_dialog import ReportTextDialog
from tests import made_up
from tests.ui.exchange.dialogs import hear, on_top


@pytest.fixture
def reading(start, clinic, settle):
    return settle(start(clinic))


@pytest.fixture
def export(qtbot, tmp_path):
    def export(window, *kinds, expect="Saved"):
        dialog = on_top(window, ExportDialog)
        dialog.folder.setText(str(tmp_path / "out"))
        for kind in kinds:
            dialog.kinds[kind].setChecked(True)
        window.viewer.messages.say("")
        dialog.go.click()
        hear(qtbot, window, expect)
        return sorted((tmp_path / "out").glob("*"))

    return export


def test_the_film_that_was_on_screen_is_exported_even_if_another_has_come(reading, export, settle):
    reading.exchange.export_film()
    reading.viewer.selection.step_study(1)
    settle(reading)
    paths = export(reading, "sr", "sc", "gsps")
    assert len(paths) == 4 and all(path.name.startswith("Patient-Number1_P1_") for path in paths)
    assert all(b"Number1" in path.read_bytes() for path in paths if path.suffix == ".dcm")


def test_replacing_is_asked_first(reading, export, monkeypatch):
    reading.exchange.export_film()
    (path,) = export(reading)
    path.write_text("mine")
    for agreed, outcome in ((False, "Asked"), (True, "Saved")):
        monkeypatch.setattr(
            export_controller, "ask", lambda *_, agreed=agreed: reading.viewer.messages.say("Asked") or agreed
        )
        reading.exchange.export_film()
        export(reading, expect=outcome)
        assert (path.read_bytes() == b"mine") != agreed


def test_a_failure_is_an_alarm(reading, export, tmp_path):
    (tmp_path / "out").write_text("a file")
    reading.exchange.export_film()
    export(reading, expect="Not exported")
    assert reading.viewer.messages.alarms


def drag_over_the_preview(qtbot, dialog):
    """From 40% to 60% of its width and height."""
    qtbot.waitUntil(dialog.go.isEnabled)
    side = dialog.preview.width()
    qtbot.mousePress(dialog.preview, Qt.MouseButton.LeftButton, pos=QPoint(side * 6 // 10, side * 6 // 10))
    qtbot.mouseMove(dialog.preview, QPoint(side * 4 // 10, side * 4 // 10))
    qtbot.mouseRelease(dialog.preview, Qt.MouseButton.LeftButton)


def test_teaching_mode_leaves_identity_out_by_default_and_a_view_takes_added_boxes(reading, export, qtbot):
    reading.viewer.display.set(hide_identity=True)
    reading.exchange.save_view()
    drag_over_the_preview(qtbot, on_top(reading, ExportDialog))
    (path,) = export(reading)
    width, height = reading.viewports.width(), reading.viewports.height()
    with Image.open(path) as view:
        assert path.name.startswith("study-") and view.width == width and view.height > height
        assert view.getpixel((width // 2, height // 2)) == (0, 0, 0) != view.getpixel((width // 2, height // 4))


def test_the_result_without_identity_is_shown_first_and_takes_added_boxes(reading, export, qtbot, settle):
    reading.viewer.editor.edit(made_up.writes("Told Mr Jones on 2024-03-01."))
    settle(reading).exchange.export_film()
    dialog = on_top(reading, ExportDialog)
    dialog.anonymous.setChecked(True)
    assert not dialog.go.isEnabled()
    drag_over_the_preview(qtbot, dialog)
    assert "Told Mr [name] on [date]." in dialog.words.toPlainText()
    (copy,) = [path for path in export(reading, "gsps") if "_image-" in path.name]
    pixels = dcmread(copy).pixel_array
    assert not pixels[118:170, 94:146].any() and pixels[90:110, 94:146].all()


def copied(window, qtbot, appendix=False):
    window.exchange.copy_draft()
    dialog = on_top(window, ReportTextDialog)
    qtbot.waitUntil(dialog.go.isEnabled)
    dialog.appendix.setChecked(appendix)
    dialog.go.click()
    return QApplication.clipboard().text()


def test_the_report_is_copied_with_the_model_only_on_request(reading, settle, qtbot):
    reading.viewer.editor.edit(made_up.writes("<b>typed</b>"))
    text = copied(settle(reading), qtbot)
    assert "Number1" in text and "IMPRESSION\n<b>typed</b>\n" in text and "UNSIGNED" in text and "Mass" not in text
    assert "Mass, right lower, flagged" in copied(reading, qtbot, appendix=True)


def test_a_blind_session_lets_nothing_of_the_model_out(window, clinic, settle, export, qtbot):
    window.viewer.resume(replace(window.viewer.storage.store.create_session("Blind", "Dr", True), sources=(clinic,)))
    settle(window).viewer.editor.edit(made_up.writes("Nothing."))
    assert "ffusion" not in copied(settle(window), qtbot, appendix=True)
    window.exchange.export_session()
    (path,) = export(window)
    table = path.read_text(encoding="utf-8-sig")
    assert [row["model_status"] for row in csv.DictReader(table.splitlines())] == ["concealed"] * 3
    assert "Effusion" not in table


def test_with_nothing_open_there_is_nothing_to_export(window):
    for action in (window.exchange.export_film, window.exchange.copy_draft, window.exchange.save_view):
        action()
        assert window.viewer.messages.text == "There is no film on screen."
