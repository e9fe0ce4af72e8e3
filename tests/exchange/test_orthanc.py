"""Against a real PACS."""

from dataclasses import replace
from datetime import date

import pytest
from pydicom import dcmread, uid

from cxrviewer.exchange.archives.query import Query, find, find_priors
from cxrviewer.exchange.archives.retrieve import retrieve
from cxrviewer.exchange.archives.send import send
from cxrviewer.exchange.archives.settings import PacsError
from cxrviewer.imaging import Found, Location, read_radiograph, scan
from tests.exchange import archives, reports
from tests.exchange.archives import link_to
from tests.exchange.terminal import run

pytestmark = pytest.mark.skipif(not archives.ORTHANC, reason="Orthanc is not installed")
SYNTAXES = [uid.ImplicitVRLittleEndian, uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless, uid.RLELossless]


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    with archives.orthanc(tmp_path_factory.mktemp("orthanc")) as settings:
        yield settings


@pytest.fixture
def file_away(settings, tmp_path):
    def file_away(**attributes):
        path = reports.save_film(tmp_path / f"{uid.generate_uid()}.dcm", **attributes)
        assert archives.push([dcmread(path)], settings.node().port, "ORTHANC") == [0]
        return read_radiograph(Location(path))

    return file_away


def test_queries_by_patient_date_and_modality(settings, file_away):
    old = file_away(PatientID="Q1", PatientName="Query^Ann", StudyDate="20200101", Modality="CR").metadata
    new = file_away(PatientID="Q1", PatientName="Query^Ann", StudyDate="20210101").metadata
    odd = file_away(PatientID="Q*", PatientName=reports.AWKWARD_NAME).metadata

    def found(**query):
        return [study.study_uid for study in find(link_to(settings), Query(**query)).studies]

    assert found(patient_id="Q1") == found(name="query, ann") == [new.study_uid, old.study_uid]
    assert found(patient_id="Q1", since=date(2020, 6, 1)) == [new.study_uid]
    assert found(patient_id="Q1", until=date(2020, 6, 1)) == [old.study_uid]
    assert found(patient_id="Q1", modalities=("CR", "CT")) == [old.study_uid]
    assert found(patient_id="Q*") == found(name="山田") == found(name="<b>O'Neil") == [odd.study_uid]
    assert found(patient_id="Q1\\Q2") == found(patient_id="Q") == []
    assert find(link_to(settings), Query(name="山田")).studies[0].patient_name == odd.patient_name


@pytest.mark.parametrize("way", ["get", "move"])
def test_films_arrive_as_they_are_stored(settings, file_away, inbox, way):
    films = [file_away(syntax=syntax) for syntax in SYNTAXES]
    link = link_to(settings.with_node(replace(settings.node(), retrieve=way)))
    retrieve(link, [film.metadata.study_uid for film in films], inbox)
    for film, syntax, folder in zip(films, SYNTAXES, inbox.arrivals, strict=True):
        (path,) = folder.iterdir()
        assert (read_radiograph(Location(path)).render() == film.render()).all()
        assert dcmread(path).file_meta.TransferSyntaxUID == syntax or not syntax.is_compressed
    assert not inbox.troubles


def test_a_missing_study_does_not_stop_the_others(settings, file_away, inbox):
    with pytest.raises(PacsError, match="1 of 2 studies came in full"):
        retrieve(link_to(settings), ["1.2.3.4", file_away().metadata.study_uid], inbox)
    assert len(inbox.files()) == 1


def test_priors_are_earlier_radiographs_of_the_very_same_patient(settings, file_away):
    current = file_away(PatientID="R1", StudyDate="20220101").metadata
    prior = file_away(PatientID="R1", StudyDate="20210101").metadata
    file_away(PatientID="R1", StudyDate="20230101")
    file_away(PatientID="R1", StudyDate="20200101", Modality="CT")
    file_away(PatientID="R1", StudyDate="20190101", PatientName="Someone^Else")
    matches = find_priors(link_to(settings), current)
    assert [study.study_uid for study in matches.studies] == [prior.study_uid]
    assert "Left out 1" in matches.remark
    with pytest.raises(PacsError, match="does not say whose"):
        find_priors(link_to(settings), replace(current, patient_id="ANONYMOUS"))


def test_a_signed_read_joins_its_study(settings, file_away, inbox, qapp):
    film = file_away(PatientID="S1", PatientName=reports.AWKWARD_NAME)
    send(link_to(settings), reports.report_of(film.location.path), ["sr", "sc", "gsps"])
    (study,) = find(link_to(settings), Query(patient_id="S1")).studies
    assert (study.study_uid, set(study.modality.split())) == (film.metadata.study_uid, {"DX", "SR", "OT", "PR"})
    retrieve(link_to(settings), [study.study_uid], inbox)
    assert {str(dcmread(path).PatientName) for path in inbox.files()} == {reports.AWKWARD_NAME}
    assert len(inbox.files()) == 4
    assert len(inbox.arrivals) == sum(isinstance(each, Found) for each in scan(inbox.arrivals)) == 1


def test_the_round_trip_from_the_command_line(settings, file_away, tmp_path, capsys, qapp):
    film = file_away(PatientID="C1", StudyDate="20240101")
    file_away(PatientID="C1", StudyDate="20230101")
    port, out = settings.node().port, tmp_path / "out"
    assert run("pacs", "add", "Main", "--host", archives.LOOPBACK, "--port", port, "--title", "ORTHANC") == 0
    assert run("pacs", "echo") == 0
    assert run("pacs", "retrieve", "--id", "C1", "--since", "2024-01-01", "--out", out) == 0
    (fetched,) = out.rglob("*.dcm")
    assert run("pacs", "priors", fetched, "--out", tmp_path / "priors") == 0
    assert [dcmread(path).StudyDate for path in (tmp_path / "priors").rglob("*.dcm")] == ["20230101"]
    assert run("pacs", "send", out, "--force") == 0
    capsys.readouterr()
    assert run("pacs", "query", "--id", "C1", "--modality", "sr") == 0
    _, row = capsys.readouterr().out.splitlines()
    assert row.endswith(film.metadata.study_uid)


def test_a_caller_that_the_archive_does_not_know_is_told_so(settings):
    with pytest.raises(PacsError, match="AE title"):
        link_to(settings.with_node(replace(settings.node(), title="OTHER"))).echo()
    with pytest.raises(PacsError, match="STRANGER"):
        link_to(replace(settings, title="STRANGER")).echo()
