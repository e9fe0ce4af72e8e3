import json
import zipfile
from pathlib import Path

import pytest

from cxrviewer.analysis.packs.loading import find_pack
from cxrviewer.errors import UserError
from cxrviewer.exchange.session_file import manifest
from cxrviewer.exchange.session_file.packing import Enclosures, save_session_file
from cxrviewer.exchange.session_file.unpacking import take_in
from cxrviewer.review.readers.comparison import Comparison
from cxrviewer.review.readers.reference_table import add_reference_table
from cxrviewer.review.readers.site_calibration import SiteFilms
from cxrviewer.review.readers.teaching import marked_cases
from cxrviewer.review.reads.study_design import StudyDesign
from tests.made_up import save_film, writes
from tests.review.readers.steps import panel, report, studies

FIXTURE = Path(__file__).parents[2] / "fixtures" / "session_file_1.cxrsession"


@pytest.fixture
def send(tmp_path):
    def send(viewer, **enclosures):
        path = tmp_path / f"{len(list(tmp_path.glob('*.cxrsession')))}.cxrsession"
        save_session_file(
            path, viewer.storage.store, viewer.sessions.current, studies(viewer), Enclosures(**enclosures)
        )
        return path

    return send


def receive(viewer, path):
    arrival = take_in(path, viewer.storage.store, viewer.sessions.reader)
    viewer.resume(arrival.session)
    viewer.settle()
    return arrival


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def everything(viewer):
    return [viewer.storage.store.database.rows(f"SELECT * FROM {table}") for table in ("reads", "records")]


@pytest.mark.parametrize("identity", [True, False])
def test_a_colleague_reads_blind_and_their_reads_join_once(site, films, send, identity):
    ann, bob = site("Ann", films), site("Bob")
    ann.editor.edit(writes("Seen with Mr Quixote."))
    report(ann, "Effusion")
    sent = send(ann, identity=identity, reads=True)
    assert (b"Quixote" in b"".join(members(sent).values())) == identity
    assert receive(bob, sent).studies == 3
    assert all(study.concealed and study.metadata.spacing == studies(ann)[0].metadata.spacing for study in studies(bob))
    assert json.loads(members(send(bob, reads=True, films=False))["session.json"])["readings"] == []

    for _ in range(3):
        bob.editor.draw(bob.editor.draft("arrow", ((9, 9), (50, 50)), "here"))
        signed = len(panel(bob).cases)
        assert len(panel(report(bob)).cases) == signed  # the blind read alone shows no one else's
        report(bob)
    assert panel(bob).people == ["Bob", "Ann"]

    back, own = send(bob, reads=True), everything(ann)[0]
    arrival = receive(ann, back)
    assert (arrival.studies, arrival.reads, everything(ann)[0]) == (0, 3, own)
    first = panel(ann).cases[0]
    assert {name: "Effusion" in each.final.present for name, each in first.readings.items()} == {
        "Ann": True,
        "Bob": False,
    }
    assert first.readings["Bob"].final.marks[0].film == first.films[0].digest
    for viewer, path in ((ann, back), (bob, sent)):
        before, again = everything(viewer), receive(viewer, path)
        assert (again.studies, again.reads, everything(viewer)) == (0, 0, before)


def test_a_namesake_stays_apart_and_an_older_file_undoes_no_amendment(site, films, send):
    ann, other = site("Ann", films), site("Other")
    report(ann, "Effusion")
    other.sessions.rename_reader("Ann")
    receive(other, send(ann, films=False))
    other.open([films])
    report(report(other.settle()))
    older = send(other, films=False, reads=True)
    other.go_to("1.dcm")
    other.editor.amend()
    for path in (send(report(other.settle(), "Mass"), films=False, reads=True), older):
        receive(ann, path)
    found = {name: "Mass" in each.final.present for name, each in panel(ann).cases[0].readings.items()}
    assert found == {"Ann": False, "Ann (2)": True}


def test_two_views_stay_one_study_and_a_tables_patients_stay_at_home(site, films, send, tmp_path):
    save_film(films / "1b.dcm", 1, seed=8, ViewPosition="LL", PatientName="Quixote^Alonsoa")
    ann, bob = site("Ann", films), site("Bob")
    (table := tmp_path / "labels.csv").write_text("path,patient,Mass\n1.dcm,MRN77,1\n2.dcm,MRN77,0\n")
    add_reference_table(ann.storage.store, ann.sessions.current.id, table, studies(ann))
    assert SiteFilms.of(Comparison(panel(ann)), "Table labels.csv", find_pack("default").card).patients.tolist() == [
        0,
        0,
    ]
    receive(bob, sent := send(ann, reads=True))
    assert b"MRN77" not in members(sent)["session.json"]
    assert sorted([film.metadata.view for film in each.films] for each in studies(bob)) == [
        ["PA"],
        ["PA"],
        ["PA", "LL"],
    ]


def test_a_teaching_file_marks_the_trainee(site, films, send):
    ann, bob = site("Ann", films / "1.dcm"), site("Bob")
    with pytest.raises(UserError, match="needs a reference"):
        send(ann, teaching=True)
    receive(bob, send(report(ann, "Effusion"), teaching=True))
    assert [each.missed for each in marked_cases(panel(report(bob)))] == [["Effusion"]]


def test_a_file_of_the_first_format_opens(site):
    arrival = receive(bob := site("Bob"), FIXTURE)
    assert (arrival.session.design, arrival.studies, arrival.reads) == (StudyDesign(), 1, 1)
    reading = panel(report(report(bob))).cases[0].readings["Ann"]
    assert ("Effusion" in reading.final.present, len(reading.final.marks)) == (True, 1)


def film_of(files):
    return next(name for name in files if name.startswith("films/"))


def with_contents(change):
    def damage(files):
        change(contents := json.loads(files["session.json"]))
        files["session.json"] = json.dumps(contents)

    return damage


DAMAGE = {
    "newer release": with_contents(lambda x: x.update(version=2, cases="of another shape")),
    "matching regex": with_contents(lambda x: x["cases"][0]["films"][0].update(digest="../../outside")),
    "number of points": with_contents(lambda x: x["readings"][0]["final"]["marks"][0].update(points=[])),
    "belongs to no case": with_contents(lambda x: x["readings"][0].update(case=32 * "0")),
    "checksum": lambda files: files.update({film_of(files): b"other"}),
    "lacks films/": lambda files: files.pop(film_of(files)),
    "over the limit": lambda files: files.update(padding=bytes(2_000_000)),
}


def test_a_bad_file_is_refused_whole_with_the_reason(site, tmp_path, monkeypatch):
    monkeypatch.setattr(manifest, "MAX_BYTES", 1_000_000)
    bob, path = site("Bob"), tmp_path / "bad.cxrsession"
    before = sorted(tmp_path.rglob("*"))
    for reason, damage in DAMAGE.items():
        damage(files := members(FIXTURE))
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        with pytest.raises(UserError, match=f"Nothing was taken.*{reason}"):
            receive(bob, path)
    whole = FIXTURE.read_bytes()
    for content in (b"", whole[:-40], whole[:200] + bytes(40) + whole[240:]):
        path.write_bytes(content)
        with pytest.raises(UserError, match="damaged"):
            receive(bob, path)
    path.unlink()
    assert (sorted(tmp_path.rglob("*")), everything(bob), len(bob.storage.store.sessions())) == (before, [[], []], 1)
