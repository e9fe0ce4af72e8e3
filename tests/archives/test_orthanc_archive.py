"""Against Orthanc, by each protocol."""

import io
import time
from dataclasses import replace
from datetime import date, timedelta

import pytest
from msgspec import structs
from pydicom import dcmread, uid

from cxrviewer.errors import UserError
from cxrviewer.exchange.archives.connecting import open_archive
from cxrviewer.exchange.archives.outbox import SIGNED_KINDS
from cxrviewer.exchange.archives.prior_retrieval import fetch_priors
from cxrviewer.exchange.archives.query import Query, find
from cxrviewer.exchange.archives.send import send
from cxrviewer.exchange.archives.web import web_archive
from cxrviewer.exchange.exporting import DICOM_KINDS
from cxrviewer.imaging import Found, Location, read_radiograph, scan
from tests.archives import servers
from tests.archives.servers import archive_of
from tests.exchange import reports
from tests.exchange.terminal import run

SYNTAXES = [uid.ImplicitVRLittleEndian, uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless, uid.RLELossless]
each_protocol = pytest.mark.parametrize("way", ["get", "web"])


@pytest.fixture
def file_away(orthanc, tmp_path):
    def file_away(**attributes):
        path = reports.save_film(tmp_path / f"{uid.generate_uid()}.dcm", **attributes)
        assert list(archive_of(orthanc["web"]).store([dcmread(path)])) == [None]
        return read_radiograph(Location(path))

    return file_away


def found(settings, query=None, **keys):
    return [study.study_uid for study in find(archive_of(settings), query or Query(**keys)).studies]


def test_queries_by_patient_accession_date_and_modality(orthanc, file_away):
    ann = {"PatientID": "Q1", "PatientName": "Query^Ann"}
    old = file_away(**ann, StudyDate="20200101", Modality="CR", AccessionNumber="A 7&").metadata.study_uid
    new = file_away(**ann, StudyDate="20210101", AccessionNumber="A 7&1").metadata.study_uid
    odd = file_away(PatientID="Q*", PatientName="<b>O'Müller</b>^=1+1").metadata.study_uid
    for settings in (orthanc["get"], orthanc["web"]):
        assert found(settings, patient_id="Q1") == found(settings, name="query, ann") == [new, old]
        assert found(settings, patient_id="Q1", since=date(2020, 6, 1)) == [new]
        assert found(settings, patient_id="Q1", until=date(2020, 6, 1)) == [old]
        assert found(settings, patient_id="Q1", modalities=("CR", "CT")) == found(settings, accession="A 7&") == [old]
        assert found(settings, patient_id="Q*") == found(settings, name="<b>O'Müller") == [odd]
        assert found(settings, patient_id="Q1\\Q2") == found(settings, patient_id="Q") == []


def test_the_list_of_todays_chest_films(orthanc, file_away):
    today = date(2031, 5, 6)
    day = {"StudyDate": f"{today:%Y%m%d}", "BodyPartExamined": ""}
    chests = [
        file_away(**day | {"StudyDescription": "XR CHEST PA", "StudyTime": "12"}),
        file_away(**day | {"BodyPartExamined": "CHEST", "Modality": "CR", "StudyTime": "11"}),
        file_away(**day | {"StudyTime": "10"}),
    ]
    file_away(**day | {"BodyPartExamined": "KNEE"})
    file_away(**day | {"StudyDescription": "XR Wrist left"})
    file_away(**day | {"StudyDescription": "CT chest", "Modality": "CT"})
    earlier = file_away(StudyDate=f"{today - timedelta(1):%Y%m%d}", StudyDescription="Thorax")
    for settings in (orthanc["get"], orthanc["web"]):
        matches = find(archive_of(settings), Query().within_list("today", today))
        assert [each.study_uid for each in matches.studies] == [each.metadata.study_uid for each in chests]
        assert matches.remark == "Left out 2 of other body parts."
        assert found(settings, Query().within_list("yesterday", today)) == [earlier.metadata.study_uid]


def test_a_reply_of_several_pages_is_read_to_its_end(orthanc, file_away, monkeypatch):
    studies = {file_away(PatientID="PAGED").metadata.study_uid for _ in range(5)}
    monkeypatch.setattr(web_archive, "PAGE_SIZE", 2)
    matches = find(archive_of(orthanc["web"]), Query(patient_id="PAGED"))
    assert {study.study_uid for study in matches.studies} == studies and matches.complete


@pytest.mark.parametrize("way", ["get", "move", "web"])
def test_films_arrive_as_they_are_stored(orthanc, file_away, received, way):
    films = {film.metadata.study_uid: (film, syntax) for syntax in SYNTAXES for film in [file_away(syntax=syntax)]}
    received.fetch(orthanc[way], *films)
    for path in received.files():
        arrived = read_radiograph(Location(path))
        film, syntax = films.pop(arrived.metadata.study_uid)
        assert (arrived.render() == film.render()).all()
        assert dcmread(path).file_meta.TransferSyntaxUID == syntax or not syntax.is_compressed
    assert not films and not received.errors


@pytest.mark.parametrize("way", ["get", "move", "web"])
def test_a_missing_study_does_not_stop_the_others(orthanc, file_away, received, way):
    with pytest.raises(UserError, match="1 of 2 studies came in full"):
        received.fetch(orthanc[way], "1.2.3.4", file_away().metadata.study_uid)
    assert len(received.files()) == 1


@each_protocol
@pytest.mark.parametrize(
    ("name", "other"), [("Doe^Jane", "Roe^Jane"), ("山田^太郎", "山田^花子"), ("Łoś^Иван", "Łoś^Пётр")]
)
def test_priors_are_earlier_radiographs_of_the_very_same_patient(orthanc, file_away, received, way, name, other):
    who = {"PatientID": uid.generate_uid()[-12:], "PatientName": name}
    current = file_away(**who, StudyDate="20220101").metadata
    prior = file_away(**who, StudyDate="20210101").metadata
    file_away(**who, StudyDate="20230101")
    file_away(**who, StudyDate="20200101", Modality="CT")
    file_away(**who | {"PatientName": other}, StudyDate="20190101")
    priors = fetch_priors(archive_of(orthanc[way]), current, received.inbox)
    assert [dcmread(path).StudyInstanceUID for path in received.files()] == [prior.study_uid]
    assert priors.count == 1 and "Left out 1" in priors.remark
    with pytest.raises(UserError, match="does not say whose"):
        fetch_priors(archive_of(orthanc[way]), replace(current, patient_id="ANONYMOUS"), received.inbox)


@each_protocol
def test_a_signed_read_joins_its_study(orthanc, file_away, received, qapp, way):
    film = file_away(PatientID=f"S1{way}", PatientName=reports.AWKWARD_NAME)
    archive = archive_of(orthanc[way])
    send(archive, reports.report_of(film.location.path), ["sr", "sc", "gsps"])
    (study,) = find(archive, Query(patient_id=f"S1{way}")).studies
    assert (study.study_uid, set(study.modality.split())) == (film.metadata.study_uid, {"DX", "SR", "OT", "PR"})
    received.fetch(orthanc[way], study.study_uid)
    assert {str(dcmread(path).PatientName) for path in received.files()} == {reports.AWKWARD_NAME}
    assert len(received.files()) == 4
    assert len(received.arrivals) == sum(isinstance(each, Found) for each in scan(received.arrivals)) == 1


def test_sending_again_files_nothing_twice_and_an_amendment_names_what_was_filed(orthanc, file_away, received, qapp):
    film = file_away(PatientID="TWICE")
    signed = reports.report_of(film.location.path)

    def filed_after(way, read, kinds):
        send(archive_of(orthanc[way]), reports.report_of(film.location.path, read=read), kinds)
        received.fetch(orthanc["web"], film.metadata.study_uid)
        return {each.SOPInstanceUID: each for each in map(dcmread, received.files())}

    first = filed_after("get", signed.read, DICOM_KINDS)
    assert len(first) == 1 + len(DICOM_KINDS)
    time.sleep(1)  # the clock must not come into it
    assert filed_after("web", signed.read, DICOM_KINDS).keys() == first.keys()
    second = filed_after("get", reports.amended(signed.read), SIGNED_KINDS)
    assert len(second) == len(first) + 2
    for amendment in map(second.get, second.keys() - first.keys()):
        named = amendment.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence[0]
        assert first[named.ReferencedSOPInstanceUID].SOPClassUID == amendment.SOPClassUID


@each_protocol
def test_the_round_trip_from_the_command_line(orthanc, file_away, tmp_path, capsys, monkeypatch, qapp, way):
    film = file_away(PatientID=f"C1{way}", StudyDate="20240101", AccessionNumber=f"C{way}")
    file_away(PatientID=f"C1{way}", StudyDate="20230101")
    node, out = orthanc[way].node(), tmp_path / "out"
    monkeypatch.setattr("sys.stdin", io.StringIO(servers.PASSWORD + "\n"))
    dimse = "--host", node.host, "--port", node.port, "--title", node.title
    assert run("pacs", "add", "Main", *(("--url", node.url, "--user", node.user) if node.url else dimse)) == 0
    assert run("pacs", "echo") == 0
    assert run("pacs", "retrieve", "--accession", f"C{way}", "--out", out) == 0
    (fetched,) = out.rglob("*.dcm")
    assert run("pacs", "priors", fetched, "--out", tmp_path / "priors") == 0
    assert [dcmread(path).StudyDate for path in (tmp_path / "priors").rglob("*.dcm")] == ["20230101"]
    for _ in range(2):
        assert run("pacs", "send", out, "--force", "--model", "fast", "--as", "sr") == 0
    assert run("pacs", "retrieve", film.metadata.study_uid, "--out", out) == 0
    assert len(list(out.rglob("*.dcm"))) == 2
    capsys.readouterr()
    assert run("pacs", "query", "--id", f"C1{way}", "--modality", "sr") == 0
    _, row = capsys.readouterr().out.splitlines()
    assert row.endswith(film.metadata.study_uid)


def test_a_caller_that_the_archive_does_not_know_is_told_so(orthanc):
    settings, web = orthanc["get"], orthanc["web"]
    with pytest.raises(UserError, match="AE title"):
        archive_of(settings.with_node(structs.replace(settings.node(), title="OTHER"))).echo()
    with pytest.raises(UserError, match="STRANGER"):
        archive_of(structs.replace(settings, title="STRANGER")).echo()
    with pytest.raises(UserError, match="HTTP 401"):
        open_archive(web, web.node(), secret="mistyped").echo()
