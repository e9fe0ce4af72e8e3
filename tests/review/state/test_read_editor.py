"""Edits, undo and signing, without Qt."""

import time

import pytest

from cxrviewer.errors import UserError
from cxrviewer.review.state import signing
from tests.made_up import finds, save_film


@pytest.fixture
def viewer(restart, tmp_path):
    for number, flags in enumerate(["Effusion Mass", "", ""], 1):
        save_film(tmp_path / "films" / f"{number}.dcm", number, flags)
    return restart(tmp_path / "films")


def impression(viewer):
    return viewer.settle().editor.read().report.section("impression")


def test_a_verdict_is_undone_and_redone_even_before_it_is_stored(viewer):
    viewer.verdicts.reject()
    viewer.editor.undo()
    assert viewer.settle().selection.study.state == "unread"
    viewer.editor.redo()
    assert viewer.settle().editor.read().report.rejected == ("Effusion",)


def test_a_signature_is_not_undone(viewer):
    study = viewer.go_to("3.dcm")
    viewer.signing.finished.disconnect()
    viewer.sign_normal().editor.undo()
    assert viewer.settle().selection.study is study and study.state == "signed"


def test_text_typed_while_a_finding_is_being_stored_keeps_both(viewer):
    viewer.editor.edit(finds("Nodule"))
    viewer.editor.type_text("impression", "CT is advised.")
    viewer.editor.save_text()
    assert sorted(impression(viewer).splitlines()) == ["CT is advised.", "Nodule."] and not viewer.editor.drafts


def test_a_finding_takes_the_place_and_the_reading_of_its_mark(viewer):
    mark = viewer.editor.draft("length", ((170, 60), (190, 60)))
    viewer.editor.draw(mark)
    viewer.settle().findings.choose("Mass")
    viewer.verdicts.put(viewer.verdicts.chosen_finding(mark.id))
    assert impression(viewer) == "Left-sided mass (10.0 mm at detector)."
    viewer.editor.erase(mark.id)
    assert impression(viewer) == "Left-sided mass."


def test_dismissed_flags_let_a_report_be_signed_and_are_named(viewer):
    study = viewer.selection.study
    viewer.editor.edit(finds("Nodule"))
    viewer.verdicts.dismiss_flags()
    assert "Dismissed: Effusion, Mass" in viewer.settle().messages.text
    viewer.signing.sign()
    assert viewer.settle().selection.study is not study and study.read.report.verdict("Mass") is None


def test_enter_alone_signs_nothing(viewer):
    for name in ("1.dcm", "2.dcm"):
        viewer.go_to(name)
        viewer.signing.sign()
    assert "empty" in viewer.settle().messages.text and {study.state for study in viewer.worklist.rows} == {"unread"}


def test_a_doubled_enter_signs_one_study(viewer, monkeypatch):
    for name in ("3.dcm", "2.dcm"):
        viewer.go_to(name)
        viewer.verdicts.toggle_normal()
    viewer.settle()
    now = time.monotonic() + 10
    monkeypatch.setattr(signing, "PAUSE_SECONDS", 5)
    monkeypatch.setattr(signing, "time", type("Clock", (), {"monotonic": lambda: now}))
    viewer.signing.sign()
    with pytest.raises(UserError, match="too soon"):
        viewer.settle().signing.sign()
    assert [study.state for study in viewer.settle().worklist.rows] == ["unread", "signed", "in progress"]


def test_no_study_is_signed_before_each_of_its_images_has_been_shown(viewer, tmp_path):
    viewer.display.set(other_view=False)
    viewer.open([save_film(tmp_path / "films" / "side.dcm", 2, seed=9, ViewPosition="LL")], show=False)
    study = viewer.settle().go_to("2.dcm")
    with pytest.raises(UserError, match="image 2 had not been shown"):
        viewer.sign_normal()
    assert viewer.settle().selection.shown.film.location.name == "side.dcm"
    viewer.signing.sign()
    viewer.settle()
    assert sorted(study.read.history[0].films.values()) == [False, True]


def test_a_lateral_alone_is_reported_without_a_model_result(restart, tmp_path):
    viewer = restart(save_film(tmp_path / "side.dcm", 2, ViewPosition="LL")).sign_normal()
    assert viewer.editor.read().history[0].report.section("technique") == "Lateral chest radiograph."


def test_raw_detector_data_does_not_share_a_result_with_the_same_pixels(restart, tmp_path):
    save_film(tmp_path / "films" / "1.dcm", 1, "Mass", seed=0)
    save_film(tmp_path / "films" / "2.dcm", 2, seed=0, PresentationIntentType="FOR PROCESSING")
    restart(tmp_path / "films" / "1.dcm")
    assert restart(tmp_path / "films" / "2.dcm").selection.study.opinion.flagged == ()
