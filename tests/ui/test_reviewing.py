import csv
import shutil
import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog

from cxrviewer.exchange.report.content import Report
from cxrviewer.review.storage.store import Store, default_path
from cxrviewer.ui.dialogs import session_dialogs
from cxrviewer.ui.panels.finding_list import verdict_boxes
from tests.made_up import save_film
from trainer.data.table import read_table
from trainer.recipe import Reading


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


def test_a_list_is_read_from_the_keyboard_to_the_summary_and_on_to_the_trainer(
    begin, press, qtbot, tmp_path, monkeypatch
):
    window = begin()
    press(window, "Y", "Return")
    assert patient(window) == "P1" and "Mass is flagged" in window.viewer.messages.text
    press(window, "N", "T")
    qtbot.keyClicks(window.findings.note, "yes, near the rib")
    press(window, "Esc", "Return")
    assert patient(window) == "P2"
    press(window, "Down", "Y", "Return", "Y", "Return")
    first, second, third = (study.read for study in window.viewer.worklist.rows)
    assert (first.verdicts, first.note) == ({"Effusion": True, "Mass": False}, "yes, near the rib")
    assert (second.history[0].present, third.history[0].reader) == (["Atelectasis"], "Dr Test")
    summary = window.controls.dialogs.current
    assert summary.heading.text().startswith("3 signed") and summary.cases.topLevelItemCount() == 2
    summary.cases.setCurrentItem(summary.cases.topLevelItem(0))
    summary.look_again()
    assert patient(window) == "P1"

    table = tmp_path / "labels.csv"
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(table), ""))
    window.commands.trigger("export_labels")
    qtbot.waitUntil(table.exists)
    films = read_table(table, Reading()).films
    found = {film.path.name: film.findings for film in films}
    assert found == {"1.dcm": {"Effusion"}, "2.dcm": {"Atelectasis"}, "3.dcm": {"Cardiomegaly"}}
    assert not {row["patient"] for row in csv.DictReader(table.read_text("utf-8-sig").splitlines())} & {"P1", "P2"}


def test_a_signed_read_is_amended_with_its_history(begin, press):
    window = begin()
    press(window, "Y", "Y", "Return", "Left", "N")
    assert "signed" in window.viewer.messages.text and window.viewer.selection.study.read.verdicts["Effusion"]
    press(window, "E", "N", "Return", "Left", "Shift+E")
    assert [revision.present for revision in window.viewer.selection.study.read.history] == [
        ["Effusion", "Mass"],
        ["Mass"],
    ]
    assert window.controls.dialogs.current.text.toPlainText().count("Signed by Dr Test") == 2


def test_a_verdict_can_be_clicked(begin, settle, qtbot):
    window = begin()
    rows = window.findings.list
    box = verdict_boxes(rows.visualItemRect(rows.item(1)))[False]
    qtbot.mouseClick(rows.viewport(), Qt.LeftButton, pos=box.center())
    assert settle(window).viewer.selection.study.read.verdicts == {"Mass": False}


def test_a_blind_session_looks_the_same_whatever_the_model_says(begin, press, settle):
    window = begin(blind=True)
    window.worklist.order.setCurrentText("Most urgent first")
    press(window, "A", "O", "4", "Down", "K")
    flagged = window.findings.grab().toImage()
    assert not window.viewports.main.heat_layer.isVisible() and window.viewports.main.finding is None
    assert window.viewer.selection.shown.analysis is None and not window.viewer.selection.study.read.measurements
    assert [
        (study.label.patient_id, window.viewer.worklist.describe(study, 1, False).answer)
        for study in window.viewer.worklist.rows
    ] == [
        ("P1", ""),
        ("P2", ""),
        ("P3", ""),
    ]
    press(window, "Right", "Down")
    assert window.findings.grab().toImage() == flagged


def test_after_a_blind_read_the_disagreements_are_put_and_both_reads_kept(begin, press):
    window = begin(blind=True)
    press(window, "Down", "Y", "Return")
    assert window.findings.guidance.text() == "Only the model flags: Effusion, Mass.\nOnly you found: Atelectasis."
    assert [row.label for row in window.findings.list.rows if row.disputed] == ["Effusion", "Mass", "Atelectasis"]
    press(window, "Y", "N", "Return")
    blind, signed = window.viewer.worklist.rows[0].read.history
    assert (blind.kind, blind.present, signed.present) == ("blind", ["Atelectasis"], ["Atelectasis", "Effusion"])
    assert patient(window) == "P2" and window.viewer.selection.shown.analysis is None


def test_a_flag_on_another_film_of_the_study_must_be_answered_too(start, clinic, settle, press):
    save_film(clinic / "2b.dcm", 2, "Edema", seed=70, StudyDate="20240302")
    window = settle(start(clinic))
    press(window, "Right")
    assert "another image of this study: Edema" in window.findings.cautions.text()
    press(window, "Return")
    assert (window.viewer.selection.shown.film.location.name, window.viewer.findings.chosen) == ("2b.dcm", "Edema")


def test_a_film_that_joins_a_signed_study_does_not_pass_for_read(begin, clinic, press, settle):
    window = begin()
    press(window, "Right", "Return")
    window.viewer.open([save_film(clinic / "late.dcm", 2, seed=70, StudyDate="20240302")])
    assert settle(window).viewer.selection.study.state == "in progress" and "signed" in window.findings.cautions.text()
    assert Report.of(window.viewer.selection.shown).signature is None
    press(window, "E", "Return")
    assert window.viewer.worklist.rows[1].state == "signed"


def test_a_session_resumes_where_it_was_left_with_its_layout(begin, start, press, settle, qtbot):
    window = begin()
    press(window, "Right", "C", "T")
    qtbot.keyClicks(window.findings.note, "typed just before quitting")
    window.close()
    qtbot.waitUntil(lambda: window.viewer.closed)
    again = settle(start())
    assert again.welcome.resume.text() == "Resume “Monday”"
    again.welcome.resume.click()
    assert (patient(settle(again)), again.findings.note.toPlainText()) == ("P2", "typed just before quitting")
    assert again.viewer.display.heatmap


def test_moved_films_keep_their_reads_and_are_found_again(begin, clinic, press, settle):
    window = begin()
    press(window, "Y", "N", "Return")
    moved = shutil.move(clinic, clinic.with_name("moved"))
    press(window, "F5")
    (missing,) = (study for study in window.viewer.worklist.rows if study.state == "missing")
    window.viewer.selection.select(missing)
    assert missing.label.patient_id == "P1" and any(row.verdict for row in window.findings.list.rows)
    window.viewer.open([moved])
    assert settle(window).viewer.selection.study.state == "signed" and window.viewports.film
    ((label, _),) = window.viewer.storage.store.reads(window.viewer.sessions.current.id).values()
    assert list(label.paths) == [str(moved / "1.dcm")]


def test_a_verdict_shows_only_once_it_is_on_disk(begin, press, settle, monkeypatch, qtbot):
    window, written, edit = begin(), threading.Event(), Store.edit
    monkeypatch.setattr(Store, "edit", lambda *arguments: written.wait(20) and edit(*arguments))
    press(window, "Y", "Right", wait=False)
    qtbot.wait(100)
    assert window.viewer.worklist.rows[0].read.verdicts == {}
    written.set()
    assert [study.read.verdicts for study in settle(window).viewer.worklist.rows] == [{"Effusion": True}, {}, {}]


def test_with_a_full_disk_nothing_passes_for_saved_and_the_note_is_not_lost(begin, press, qtbot):
    window, note = begin(), "a long note " * 4000
    press(window, "Right")
    window.viewer.storage.store.database.rows("PRAGMA max_page_count = 1")
    window.findings.note.setPlainText(note)
    press(window, "Return")
    assert "Not saved" in window.viewer.messages.text and window.viewer.selection.study.state == "unread"
    press(window, "Right", "Left")
    assert window.findings.note.toPlainText() == note
    window.viewer.storage.store.database.rows("PRAGMA max_page_count = 100000")
    press(window, "Return")
    assert window.viewer.worklist.rows[1].read.history[0].note == note and not window.viewer.messages.alarms


def test_a_damaged_store_still_shows_films_but_takes_no_verdict(start, clinic, settle, press):
    default_path().parent.mkdir(parents=True)
    default_path().write_bytes(b"damaged" * 999)
    window = settle(start(clinic))
    assert window.viewports.film and "cannot be saved" in window.viewer.messages.text
    press(window, "Y")
    assert window.viewer.selection.study.read.verdicts == {} and "Not saved" in window.viewer.messages.text


def test_a_session_is_deleted_and_the_films_stay(begin, clinic, press, settle, monkeypatch):
    window = begin()
    press(window, "Y", "Ctrl+R")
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
