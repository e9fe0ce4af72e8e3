"""Stores that earlier releases wrote open whole."""

import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from cxrviewer.review.listing import load_studies
from cxrviewer.review.reads.labelling import is_normal, labels_of
from cxrviewer.review.rendered_film import open_picture
from cxrviewer.review.storage import backups
from cxrviewer.review.storage.database import Database
from cxrviewer.review.storage.store import Store

STORE_1 = Path(__file__).parents[2] / "fixtures" / "store_1"


@pytest.fixture
def store(tmp_path):
    with closing(Database(Path(shutil.copyfile(STORE_1 / "reviews.sqlite", tmp_path / "reviews.sqlite")))) as database:
        yield Store(database)


def by_name(store, *paths):
    studies, _ = load_studies([STORE_1 / "films" / path for path in paths], store, store.sessions()[1])
    return {study.films[0].location.name: study for study in studies}


def is_signed(study):
    return all(study.read.signature_for(open_picture(film).digest) for film in study.films)


def test_the_first_releases_store_opens_whole(store):
    monday, everyday = store.sessions()
    reads = {Path(min(label.paths)).name: read for label, read in store.reads(everyday.id).values()}
    assert (monday.name, monday.reader, monday.blind, everyday.blind) == ("Monday", "Reader Two", True, False)
    assert {name: (read.state, read.report.section("findings")) for name, read in reads.items()} == {
        "1-pa.dcm": ("signed", "Mass.\nPleural effusion.\nSmall right effusion. 胸水"),
        "2.dcm": ("signed", "No finding was marked present."),
        "3.dcm": ("in progress", "Cardiomegaly.\nNot finished"),
        "4.png": ("signed", "Nodule."),
        "5-old.dcm": ("signed", "Mass."),
        "6-a.dcm": ("signed", "Hiatus or diaphragmatic hernia."),
    }
    amended = reads["1-pa.dcm"]
    assert [revision.present for revision in amended.history] == [["Effusion", "Mass"], ["Effusion"]]
    assert amended.report.section("addendum") == 'Corrected: No mass. It was reported as "Mass".'
    assert labels_of(amended.report, ["Effusion", "Mass", "Nodule"]) == {
        "Effusion": True,
        "Mass": False,
        "Nodule": False,
    }
    assert [each.text for each in amended.measurements] == ["here", "25.0 mm at detector", "CTR 0.50"]
    assert amended.history[0].reader == "Reader One" and is_normal(reads["2.dcm"].report)
    blind = [[revision.kind for revision in read.history] for _, read in store.reads(monday.id).values()]
    assert blind == [["blind", "signed"], ["blind"]]
    assert [node["name"] for node in store.preferences()["pacs"]["nodes"]] == ["Main", "Research"]
    assert store.preferences()["display"]["opacity"] == 0.4


def test_a_backup_is_taken_before_the_migration(store):
    (backup,) = backups.list_backups(store.database.path)
    with closing(Database(Path(shutil.copy(backup, backup.with_name("copy"))))) as copy:
        assert backup.name == "schema-1.sqlite" and Store(copy).reads(1) == store.reads(1)


def test_old_reads_find_their_films_and_two_patients_part(store):
    for _ in range(2):
        studies = by_name(store, "clinic")
        assert [name for name, study in studies.items() if is_signed(study)] == [
            "1-pa.dcm",
            "2.dcm",
            "4.png",
            "6-a.dcm",
        ]
        old, young = studies["5-old.dcm"].read, studies["5-young.dcm"].read
        assert (old.regrouped, old.history[0].present, old.signatures) == (True, ["Mass"], [])
        assert (young.history, young.report.observations, len(young.measurements)) == ((), (), 1)


@pytest.mark.parametrize(("name", "signed"), [("6-b.dcm", True), ("1-side.dcm", True), ("5-young.dcm", False)])
def test_an_old_read_is_found_from_any_one_of_its_films(store, name, signed):
    assert is_signed(by_name(store, f"clinic/{name}")[name]) == signed


def test_an_old_blind_session_still_conceals_what_it_has_not_read(store):
    monday, _ = store.sessions()
    store.save_session(replace(monday, sources=(STORE_1 / "films" / "blind",)))
    assert [study.concealed for study in by_name(store, "blind").values()] == [False, False, True]


def test_a_store_of_schema_2_opens_whole(tmp_path):
    path = Path(shutil.copy(STORE_1.with_name("store_2") / "reviews.sqlite", tmp_path))
    with closing(Database(path)) as database:
        store = Store(database)
        studies, _ = load_studies([STORE_1 / "films" / "clinic"], store, store.sessions()[0])
    normal, amended, begun = (study for study in studies if study.state != "unread")
    assert is_signed(normal) and is_normal(normal.read.report) and is_signed(amended)
    assert [revision.present for revision in amended.read.history] == [["Mass"], ["Mass", "Effusion"]]
    assert amended.read.report.section("addendum") == "Added: Pleural effusion."
    assert [each.text for each in amended.read.measurements] == ["25.0 mm at detector"]
    assert (begun.state, begun.read.report.section("findings")) == ("in progress", "Nodule.")
