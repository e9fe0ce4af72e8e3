import shutil
import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog

from cxrviewer.review.storage.store import Store, default_path
from cxrviewer.ui.dialogs import dialog_controller, session_dialogs
from cxrviewer.ui.panels.finding_list import verdict_boxes
from tests.made_up import save_film
from tests.review.storage.test_store import zero_root_page


@pytest.fixture
def begin(start, clinic, settle, press, qtbot):
    def begin(blind=False):
        window = settle(start(clinic))
        press(window, "Ctrl+N")
        dialog = window.controls.dialogs.current
        dialog.name.setText("Monday")
        dialog.reader.setText("Dr Test")
        dialog.blind.setChecked(blind)
        dialog.create_session()
        settle(window).activateWindow()
        qtbot.waitUntil(window.isActiveWindow)
        return window

    return begin


def patient(window):
    return window.viewer.selection.study.label.patient_id


def rejected(window):
    return [study.read.report.rejected for study in window.viewer.worklist.rows]


def test_a_list_is_read_from_the_keyboard_to_the_summary_and_the_labels(begin, press, qtbot, tmp_path, monkeypatch):
    window = begin()
    press(window, "Y", "L", "Return", "Return")
    assert patient(window) == "P1" and "Mass is flagged" in window.viewer.messages.text
    press(window, "N", "Space", "T")
    qtbot.keyClicks(window.report.editor.fields["impression"], " Yes, drain it.")
    press(window, "Esc", "Return")
    assert patient(window) == "P2"
    press(window, "V", *"ATEL", "Return", "Return", "Space", "Return")
    first, second, third = (study.read.history[0] for study in window.viewer.worklist.rows)
    assert first.report.section("impression") == "Left pleural effusion. Yes, drain it."
    assert (first.report.rejected, second.present, third.reader) == (("Mass",), ["Atelectasis"], "Dr Test")
    assert third.report.section("impression") == "Normal chest radiograph."
    summary = window.controls.dialogs.current
    assert summary.heading.text().startswith("3 signed") and summary.cases.topLevelItemCount() == 3
    summary.cases.setCurrentItem(summary.cases.topLevelItem(0))
    summary.look_again()
    assert patient(window) == "P1"

    table = tmp_path / "labels.csv"
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(table), ""))
    window.commands.trigger("export_labels")
    qtbot.waitUntil(table.exists)
    assert "1.dcm" in table.read_text("utf-8-sig")


def test_a_signed_read_is_amended_by_an_addendum(begin, press):
    window = begin()
    press(window, "Y", "Return", "Y", "Return", "Return", "Left", "N")
    study = window.viewer.selection.study
    assert "signed" in window.viewer.messages.text and study.read.report.verdict("Effusion")
    press(window, "E", "Return", "Left")
    assert study.state == "signed" and len(study.read.history) == 1
    press(window, "E", "N", "Return", "Left", "Shift+E")
    assert [revision.present for revision in study.read.history] == [["Effusion", "Mass"], ["Mass"]]
    history = window.controls.dialogs.current.text.toPlainText()
    assert history.count("Signed by Dr Test") == 2 and "Addendum: Withdrawn: Right pleural effusion." in history


def test_a_verdict_can_be_clicked(begin, settle, qtbot):
    window = begin()
    rows = window.findings.list
    box = verdict_boxes(rows.visualItemRect(rows.item(1)))[False]
    qtbot.mouseClick(rows.viewport(), Qt.LeftButton, pos=box.center())
    assert settle(window).viewer.selection.study.read.report.rejected == ("Mass",)


def test_a_blind_session_looks_the_same_whatever_the_model_says(begin, press, settle):
    window = begin(blind=True)
    window.worklist.order.setCurrentText("Most urgent first")
    press(window, "A", "O", "4", "Down", "K")
    flagged = window.findings.grab().toImage()
    assert window.viewports.main.heat_layer.image is None and window.viewports.main.finding is None
    assert window.viewer.selection.shown.analysis is None and not window.viewer.selection.study.read.measurements
    assert [
        (study.label.patient_id, window.viewer.worklist.describe(study, 1, False).answer)
        for study in window.viewer.worklist.rows
    ] == [
        ("P1", ""),
        ("P2", ""),
        ("P3", ""),
    ]
    press(window, "Right")
    assert window.findings.grab().toImage() == flagged


def test_after_a_blind_read_the_disagreements_are_put_and_both_reads_kept(begin, press):
    window = begin(blind=True)
    press(window, "V", *"ATEL", "Return", "Return")
    assert window.findings.guidance.text() == "Only the model flags: Effusion, Mass.\nOnly you found: Atelectasis."
    assert [row.label for row in window.findings.list.rows if row.disputed] == ["Effusion", "Mass", "Atelectasis"]
    press(window, "Y", "Return", "N", "Return")
    blind, signed = window.viewer.worklist.rows[0].read.history
    assert (blind.kind, blind.present, signed.present) == ("blind", ["Atelectasis"], ["Atelectasis", "Effusion"])
    assert patient(window) == "P2" and window.viewer.selection.shown.analysis is None


def test_a_study_that_awaits_its_blind_read_stays_concealed_after_a_restart(
    begin, start, clinic, settle, press, qtbot, monkeypatch
):
    press(window := begin(blind=True), "Space", "Return")
    window.close()
    moved = shutil.move(clinic, clinic.with_name("moved"))
    again = settle(start(moved))
    assert [study.concealed for study in again.viewer.worklist.rows] == [False, True, True]
    press(again, "Right", "Right")
    assert "Monday" in again.findings.guidance.text() and not again.findings.list.rows
    monkeypatch.setattr(dialog_controller, "ask", lambda *_: True)
    press(again, "Shift+B")
    assert again.findings.list.rows[0].label == "Cardiomegaly"
    again.viewer.resume(next(each for each in again.viewer.storage.store.sessions() if each.blind))
    settle(again).viewer.open([moved / "3.dcm"])
    press(settle(again), "Space", "Return")
    (revision,) = next(study for study in again.viewer.worklist.rows if study.label.patient_id == "P3").read.history
    assert (revision.kind, revision.unblinded) == ("signed", True)


def test_a_flag_on_another_film_of_the_study_must_be_answered_too(start, clinic, settle, press):
    save_film(clinic / "2b.dcm", 2, "Edema", seed=70, StudyDate="20240302")
    window = settle(start(clinic))
    press(window, "Right")
    assert "another image of this study: Edema" in window.findings.cautions.text()
    press(window, "Return")
    assert (window.viewer.selection.shown.film.location.name, window.viewer.findings.chosen) == ("2b.dcm", "Edema")


def test_a_film_that_joins_a_signed_study_does_not_pass_for_read(begin, clinic, press, settle):
    window = begin()
    press(window, "Right", "Space", "Return")
    window.viewer.open([save_film(clinic / "late.dcm", 2, seed=70, StudyDate="20240302")])
    assert (
        settle(window).viewer.selection.study.state == "in progress" and "signature" in window.findings.cautions.text()
    )
    assert window.viewer.editor.read().signature_for(window.viewer.selection.picture.digest) is None
    press(window, "E", "Return")
    assert window.viewer.worklist.rows[1].state == "signed"


def test_a_session_resumes_where_it_was_left_with_its_layout(begin, start, press, settle, qtbot):
    window = begin()
    press(window, "Right", "C", "T")
    qtbot.keyClicks(window.report.editor.fields["impression"], "typed just before quitting")
    window.close()
    qtbot.waitUntil(lambda: window.viewer.closed)
    again = settle(start())
    assert again.welcome.resume.text() == "Resume “Monday”"
    again.welcome.resume.click()
    assert (patient(settle(again)), again.report.editor.fields["impression"].toPlainText()) == (
        "P2",
        "typed just before quitting",
    )
    assert again.viewer.display.heatmap


def test_moved_films_keep_their_reads_and_are_found_again(begin, clinic, press, settle):
    window = begin()
    press(window, "Y", "Return", "N", "Return")
    moved = shutil.move(clinic, clinic.with_name("moved"))
    press(window, "F5")
    (missing,) = (study for study in window.viewer.worklist.rows if study.state == "missing")
    window.viewer.selection.select(missing)
    assert missing.label.patient_id == "P1" and "effusion" in window.report.editor.fields["findings"].toPlainText()
    window.viewer.open([moved])
    assert settle(window).viewer.selection.study.state == "signed" and window.viewports.film
    ((label, _),) = window.viewer.storage.store.reads(window.viewer.sessions.current.id).values()
    assert list(label.paths) == [str(moved / "1.dcm")]


def test_a_verdict_shows_only_once_it_is_on_disk(begin, press, settle, monkeypatch, qtbot):
    window, written, edit = begin(), threading.Event(), Store.edit
    monkeypatch.setattr(Store, "edit", lambda *arguments: written.wait(20) and edit(*arguments))
    press(window, "N", "Right", wait=False)
    qtbot.wait(100)
    assert rejected(window) == [(), (), ()]
    written.set()
    assert rejected(settle(window)) == [("Effusion",), (), ()]


def test_with_a_full_disk_nothing_passes_for_saved_and_the_text_is_not_lost(begin, press, qtbot):
    window, note = begin(), "a long note " * 1000
    press(window, "Right")
    window.viewer.storage.store.database.rows("PRAGMA max_page_count = 1")
    window.report.editor.fields["impression"].setPlainText(note)
    while window.report.editor.scroll_on():
        pass
    press(window, "Return")
    assert "Not saved" in window.viewer.messages.text and window.viewer.selection.study.state == "unread"
    press(window, "Right", "Left")
    assert window.report.editor.fields["impression"].toPlainText() == note
    window.viewer.storage.store.database.rows("PRAGMA max_page_count = 100000")
    while window.report.editor.scroll_on():
        pass
    press(window, "Return")
    assert (
        window.viewer.worklist.rows[1].read.report.section("impression") == note and not window.viewer.messages.alarms
    )


def test_a_damaged_store_still_shows_films_but_takes_no_verdict(start, clinic, settle, press):
    default_path().parent.mkdir(parents=True)
    default_path().write_bytes(b"damaged" * 999)
    window = settle(start(clinic))
    assert window.viewports.film and "cannot be saved" in window.viewer.messages.text
    press(window, "Space")
    assert window.viewer.selection.study.state == "unread" and "Not saved" in window.viewer.messages.text


def test_a_damaged_store_is_restored_from_the_message(start, clinic, settle, press):
    press(window := settle(start(clinic)), "Space", "Return")
    window.close()
    zero_root_page(default_path(), "reads")
    window = settle(start(clinic))
    assert [study.state for study in window.viewer.worklist.rows] == ["unread"] * 3
    (alarm,) = window.viewer.messages.alarms.values()
    alarm.remedy.run()
    window.viewer.selection.select(settle(window).viewer.worklist.rows[1])
    press(settle(window), "Space", "Return")
    assert [study.state for study in window.viewer.worklist.rows] == ["signed", "signed", "unread"]
    assert not window.viewer.messages.alarms


@pytest.mark.parametrize("table", ["sessions", "reads", "blind_films"])
def test_a_damaged_store_shows_nothing_of_the_model_unasked(begin, start, clinic, settle, press, monkeypatch, table):
    begin(blind=True).close()
    zero_root_page(default_path(), table)
    if table == "blind_films":  # which is read through its index
        zero_root_page(default_path(), "sqlite_autoindex_blind_films_1")
    window = settle(start(clinic))
    viewer, questions = window.viewer, []
    assert [window.worklist.rows.describe(row).answer for row in range(3)] == [""] * 3
    assert not window.findings.list.rows and window.viewports.main.finding is None
    assert "cannot tell whether a blind session" in window.findings.guidance.text()
    monkeypatch.setattr(dialog_controller, "ask", lambda window, question, yes: questions.append(question) or True)
    press(window, "Shift+B")
    assert "cannot record" in questions[0] and window.findings.list.rows
    assert [study.concealed for study in viewer.worklist.rows] == [False, True, True]


def test_a_restored_store_knows_its_blind_sessions_again(begin, start, clinic, settle):
    begin(blind=True).close()
    zero_root_page(default_path(), "reads")
    window = settle(start(clinic, save_film(clinic.parent / "other.dcm", 4)))
    (alarm,) = window.viewer.messages.alarms.values()
    alarm.remedy.run()
    assert [study.concealed for study in settle(window).viewer.worklist.rows] == [True, True, True, False]


def test_a_saved_edit_hides_no_other_alarm(begin, press):
    window = begin()
    window.viewer.messages.alarm("The PACS does not answer.")
    press(window, "Space")
    assert "PACS" in window.viewer.messages.text


def test_a_session_is_deleted_and_the_films_stay(begin, clinic, press, settle, monkeypatch):
    window = begin()
    press(window, "N", "Ctrl+R")
    monkeypatch.setattr(session_dialogs, "ask", lambda *_: True)
    window.controls.dialogs.current.delete()
    assert [session.name for session in settle(window).viewer.storage.store.sessions()] == ["Everyday reading"]
    assert window.viewer.storage.store.database.rows("SELECT * FROM reads") == []
    assert window.welcome.isVisible() and len(list(clinic.iterdir())) == 3


def test_typing_a_search_triggers_no_action(begin, press, qtbot):
    window = begin()
    press(window, "Right", "/")
    qtbot.keyClicks(window.worklist.search, "number3")
    press(window, "Return")
    assert [study.label.patient_id for study in window.viewer.worklist.rows] == ["P3"] == [patient(window)]
    assert {study.state for study in window.viewer.index.studies.values()} == {"unread"}
