"""The day's list: urgency, context, priors and the watched folder."""

import shutil
from datetime import datetime, timedelta

import pytest

from cxrviewer.errors import UserError
from cxrviewer.review import arrivals
from cxrviewer.review.arrivals import FolderArrivals
from cxrviewer.review.reads.observation import Observation
from cxrviewer.review.state import watched_folder
from cxrviewer.review.storage.result_cache import ResultCache
from cxrviewer.review.worklist import MOST_URGENT, REFERENCE_FOLDER, REFERENCES, WorklistFilter
from tests.made_up import save_film


def visit(folder, day, *views, number=1, flags=""):
    """One study of a patient whose identity the files confirm."""
    facts = {"PatientBirthDate": "19600304", "StudyDate": day, "StudyInstanceUID": f"2.25.{number}{day}"}
    for place, view in enumerate(views):
        uid, seed = f"2.26.{number}{day}{place}", int(day) % 1000 + place
        save_film(folder / f"{day}{view}.dcm", number, flags, seed, ViewPosition=view, SOPInstanceUID=uid, **facts)
    return folder


def hung(viewer):
    return [pane.film and pane.film.film.location.path.stem for pane in viewer.panes()]


def plain(text):
    return " ".join(text.split())


def row(viewer, study):
    return viewer.worklist.describe(study, 1, False)


def test_stat_and_critical_findings_come_first_then_the_longest_wait(restart, tmp_path):
    orders = [("Cardiomegaly", 5, ""), ("", 9, ""), ("Effusion", 7, ""), ("Pneumothorax", 3, ""), ("", 4, "STAT")]
    for number, (flags, hours, priority) in enumerate(orders, 1):
        taken = datetime.now() - timedelta(hours=hours)
        when = {"StudyDate": f"{taken:%Y%m%d}", "StudyTime": f"{taken:%H%M%S}"}
        save_film(tmp_path / "day" / f"{number}.dcm", number, flags, RequestedProcedurePriority=priority, **when)
    viewer = restart(tmp_path / "day")

    def order():
        return "".join(study.label.patient_id[1] for study in viewer.worklist.arrange(order=MOST_URGENT))

    assert order() == "54321" and [row(viewer, study).reason for study in viewer.worklist.rows[:2]] == [
        "Critical: STAT order; waiting 4 h",
        "Critical: Pneumothorax flagged; waiting 3 h",
    ]
    assert viewer.sign_normal().selection.study.label.patient_id == "P5"
    assert viewer.sign_normal().selection.study.label.patient_id == "P4" and order().startswith("432")
    with pytest.raises(UserError, match="Did you mean Effusion"):
        viewer.urgency.save('[[level]]\nname = "Now"\nfindings = ["Efusion"]')
    viewer.urgency.save('[[level]]\nname = "Now"\nfindings = ["Effusion"]')
    viewer = restart(tmp_path / "day")
    assert viewer.worklist.filter.order == MOST_URGENT and order().startswith("324")
    viewer.urgency.path.write_text("[[level]]\nname = 1")
    viewer = restart(tmp_path / "day")
    assert order().startswith("432") and "The usual table is in use" in viewer.messages.text


def test_the_order_is_shown_and_a_signed_row_has_only_the_readers_findings(restart, tmp_path):
    order = {"ReasonForStudy": "Number1 fell", "ReferringPhysicianName": "Okafor^Ada", "AccessionNumber": "A771"}
    viewer = restart(save_film(tmp_path / "a.dcm", 1, "Mass Effusion", CurrentPatientLocation="Ward 3", **order))
    context, study = viewer.context(), viewer.selection.study
    assert context.history == "History: Number1 fell"
    assert plain(context.particulars) == "No prior listed · Accession A771 · Referred by Okafor, Ada · Ward 3"
    viewer.display.hide_identity = True
    assert (viewer.context().history, plain(viewer.context().particulars)) == (
        "History: [name]1 fell",
        "No prior listed",
    )
    viewer.display.hide_identity = False
    viewer.verdicts.put(Observation.of("Effusion"))
    viewer.settle().sign_normal()
    assert (row(viewer, study).answer, row(viewer, study).flagged) == ("Pleural effusion", False)
    assert [len(WorklistFilter(finding=label).arrange([study])) for label in ("Mass", "Effusion")] == [0, 1]


def test_like_hangs_beside_like_with_the_priors_report(restart, tmp_path):
    for day, views in {"20200101": ["AP"], "20230101": ["LL", "PA"], "20240101": ["PA", "LL"]}.items():
        visit(tmp_path / "films", day, *views)
    viewer = restart(tmp_path / "films")
    viewer.go_to("20230101PA.dcm")
    assert hung(viewer) == ["20230101PA", "20200101AP", "20230101LL", None]
    viewer.sign_normal().go_to("20240101PA.dcm")
    assert hung(viewer) == ["20240101PA", "20230101PA", "20240101LL", "20230101LL"]
    assert "signed by Dr Test" in viewer.context().prior_report and "2 priors" in plain(viewer.context().particulars)
    assert viewer.editor.preview().report.section("comparison") == "Chest radiograph of 2023-01-01."
    viewer.selection.step_film(1)
    assert hung(viewer)[:2] == ["20240101LL", "20230101LL"]
    viewer.selection.study.blind = True
    assert not viewer.context().prior_report and viewer.panes()[1].is_bare


def test_only_the_reader_pairs_strangers_and_the_window_says_so(restart, tmp_path):
    visit(tmp_path / "films", "20240101", "PA")
    visit(tmp_path / "films", "20230101", "PA", number=2)
    save_film(
        tmp_path / "films" / "hand.dcm", 1, PatientBirthDate="19600304", StudyDate="20231201", BodyPartExamined="HAND"
    )
    viewer = restart(tmp_path / "films")
    other, study = viewer.selection.study, viewer.go_to("20240101PA.dcm")
    assert hung(viewer) == ["20240101PA"] and not row(viewer, study).has_prior
    viewer.selection.pair_by_hand(other)
    assert viewer.settle().panes()[1].caption == "PAIRED BY HAND\n12 months before"
    assert viewer.context().pairing.endswith("by hand. Their files differ in patient ID.")


def test_a_fetched_prior_is_no_work_and_no_second_copy(restart, tmp_path):
    viewer = restart(visit(tmp_path / "films", "20240101", "PA"))
    fetched = viewer.sessions.inbox() / REFERENCE_FOLDER
    viewer.list_arrivals([visit(fetched / "a", "20230101", "PA"), visit(fetched / "b", "20240101", "PA")])
    assert hung(viewer.settle()) == ["20240101PA", "20230101PA"] and viewer.worklist.count_text == "1 study"
    viewer.resume(viewer.sessions.current)
    assert hung(viewer.settle()) == ["20240101PA", "20230101PA"] and viewer.worklist.next_to_read() is None
    assert len(viewer.worklist.arrange(state=REFERENCES)) == 2
    viewer.open([visit(tmp_path / "more", "20230101", "PA")])
    assert viewer.settle().groups() == [["20230101PA.dcm"], ["20240101PA.dcm"]] and len(viewer.index.work) == 2


def test_a_file_arrives_only_once_it_is_whole(tmp_path, monkeypatch):
    content, folder = save_film(tmp_path / "a.dcm", 1).read_bytes(), tmp_path / "in"
    folder.mkdir()
    watch, file = FolderArrivals(folder), folder / "a.dcm"
    (folder / "b.dcm.part").write_bytes(content)
    for part in (content[:200], content[:-1000]):
        file.write_bytes(part)
        assert watch.look() == watch.look() == watch.look() == []
    file.write_bytes(content)
    assert [watch.look() for _ in range(3)] == [[], [file], []]
    (folder / "c.dcm").write_bytes(content[:-1000])
    monkeypatch.setattr(arrivals, "PATIENCE_SECONDS", -1)
    assert [watch.look() for _ in range(2)] == [[], [folder / "c.dcm"]]


def test_a_watched_folder_feeds_the_list_also_after_a_restart(restart, tmp_path, monkeypatch):
    monkeypatch.setattr(watched_folder, "LOOK_SECONDS", 0.02)

    def wait_for(count):
        while len(viewer.index.studies) < count:
            viewer._posted.get(timeout=20)()
        return viewer.settle().groups()

    viewer = restart()
    viewer.watch(save_film(tmp_path / "in" / "1.dcm", 1).parent)
    (tmp_path / "in" / "notes.txt").write_text("no film")
    assert wait_for(1) == [["1.dcm"]]
    save_film(tmp_path / "in" / "2.dcm", 2)
    assert wait_for(2) == [["1.dcm"], ["2.dcm"]] and hung(viewer) == ["1"]
    viewer = restart()
    assert wait_for(2) == [["1.dcm"], ["2.dcm"]]


def test_resuming_keeps_the_first_folder_and_a_folder_claims_only_its_own(restart, tmp_path):
    first, second = (save_film(tmp_path / name / f"{n}.dcm", n).parent for n, name in enumerate(["clinic2", "clinic"]))
    restart(first).sign_normal()
    assert restart(second).groups() == [["1.dcm"]]
    viewer = restart()
    viewer.resume(viewer.storage.store.everyday_session(""))
    assert viewer.settle().groups() == [["0.dcm"], ["1.dcm"]]
    shutil.rmtree(first)
    viewer = restart(second)
    assert viewer.storage.store.everyday_session("").sources == (second,)


def test_results_of_former_packs_are_removed(restart, tmp_path):
    viewer = restart(save_film(tmp_path / "a.dcm", 1))
    database, shown = viewer.storage.store.database, viewer.selection.shown
    ResultCache(database, viewer.sessions.current.id, "former").keep("s", "c", shown.film.summary, shown.analysis)
    database = restart(tmp_path / "a.dcm").storage.store.database
    assert [len(database.rows(f"SELECT 1 FROM {table}")) for table in ("results", "files")] == [1, 1]


def test_of_studies_with_four_films_only_the_next_is_held_ahead(restart, tmp_path):
    for number in (1, 2, 3):
        for day in ("20230101", "20240101"):
            visit(
                tmp_path / (REFERENCE_FOLDER if day < "2024" else "today") / str(number), day, "PA", "LL", number=number
            )
    viewer = restart(tmp_path / "today", tmp_path / REFERENCE_FOLDER)
    viewer.go_to("2/20240101PA.dcm")
    ahead = viewer.selection.next_counterparts
    assert len(viewer.loader._wanted) == 8
    viewer.selection.step_study(1)
    assert len(ahead) == 2 and viewer.selection.counterparts == ahead
