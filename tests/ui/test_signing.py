"""Signing is deliberate, and stray keys change nothing."""

from PySide6.QtWidgets import QInputDialog

from cxrviewer.review.state import stray_typing
from cxrviewer.ui.actions import MENUS
from tests.made_up import finds


def test_the_readers_name_is_asked_for_once(start, clinic, settle, press, monkeypatch):
    answers = [("", False), ("Dr Ng", True)]
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: answers.pop(0))
    window = settle(start(clinic, reader=""))
    press(window, "Space", "Return")
    assert "needs your name" in window.viewer.messages.text
    press(window, "Return", "Space", "Return")
    assert [[each.reader for each in x.read.history] for x in window.viewer.worklist.rows] == [["Dr Ng"], ["Dr Ng"], []]


def test_no_key_that_changes_a_read_repeats_when_it_is_held():
    assert not any(action.repeats for action in MENUS["&Read"] if action)


def test_a_sentence_typed_at_the_film_changes_nothing(start, clinic, settle, press, qtbot, monkeypatch):
    window = settle(start(clinic))
    window.viewer.editor.edit(finds("Effusion"))
    before = settle(window).viewer.editor.read()
    monkeypatch.setattr(stray_typing, "GAP_SECONDS", 60)
    monkeypatch.setattr(stray_typing, "PAUSE_SECONDS", 60)
    qtbot.keyClicks(window.viewports, "no change in size")
    press(window, "Return")
    assert window.viewer.editor.read() == before and "looked like typing" in window.viewer.messages.text
    assert not (window.viewer.display.organs or window.viewer.display.hide_identity)


def test_a_report_too_long_for_the_window_is_shown_to_its_end_first(start, clinic, settle, press):
    window = settle(start(clinic / "2.dcm"))
    window.report.editor.fields["findings"].setPlainText("A line.\n" * 45)
    press(window, "Space", "Return")
    assert "goes on below" in window.viewer.messages.text and not window.viewer.editor.read().signed
    press(window, *["Return"] * 4)
    assert window.viewer.editor.read().signed


def test_a_finding_begun_for_one_study_does_not_land_in_another(start, clinic, settle, press, qapp):
    window = settle(start(clinic))
    press(window, "Y")
    window.viewer.selection.step_study(1)
    assert qapp.activeModalWidget() is None and {x.state for x in settle(window).viewer.worklist.rows} == {"unread"}
