import csv
from dataclasses import replace

import pytest
from PIL import Image

from cxrviewer.ui.dialogs import export_controller
from cxrviewer.ui.dialogs.draft_dialog import DraftDialog
from cxrviewer.ui.dialogs.export_dialog import ExportDialog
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
    assert len(paths) == 4 and all(path.name.startswith("1-") for path in paths)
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


def test_teaching_mode_leaves_identity_out_by_default(reading, export):
    reading.viewer.display.set(hide_identity=True)
    reading.exchange.save_view()
    assert on_top(reading, ExportDialog).warning.isVisible()
    (path,) = export(reading)
    with Image.open(path) as view:
        assert path.name.startswith("film-") and view.width == reading.viewports.width()
        assert view.height > reading.viewports.height()


def test_the_draft_is_copied_as_edited_with_the_note_being_typed(reading, settle, qapp):
    reading.viewer.editor.mark("Effusion", True)
    settle(reading)
    reading.viewer.editor.type_note("<b>typed</b>")
    reading.exchange.copy_draft()
    dialog = on_top(reading, DraftDialog)
    assert "Number1" in dialog.who.text()
    dialog.editor.appendPlainText("Added.")
    dialog.anonymous.setChecked(True)
    dialog.copy()
    copied = qapp.clipboard().text()
    assert "\nRight lower zone effusion.\n<b>typed</b>\n" in copied and copied.endswith("Added.")
    assert "Number1" not in copied


def test_a_blind_session_lets_nothing_of_the_model_out(window, clinic, settle, export):
    window.viewer.resume(replace(window.viewer.storage.store.create_session("Blind", "Dr", True), sources=(clinic,)))
    settle(window).exchange.copy_draft()
    dialog = on_top(window, DraftDialog)
    assert "ffusion" not in dialog.editor.toPlainText() and "not included" in dialog.editor.toPlainText()
    dialog.reject()
    window.exchange.export_session()
    (path,) = export(window)
    table = path.read_text(encoding="utf-8-sig")
    assert [row["model_status"] for row in csv.DictReader(table.splitlines())] == ["concealed"] * 3
    assert "Effusion" not in table


def test_with_nothing_open_there_is_nothing_to_export(window):
    for action in (window.exchange.export_film, window.exchange.copy_draft, window.exchange.save_view):
        action()
        assert window.viewer.messages.text == "There is no film on screen."
