"""Against DCMTK's archive, which cannot convert a film and answers only the keys that it must."""

import subprocess
from contextlib import closing

import pytest
from pydicom import dcmread, uid

from cxrviewer.exchange.archives.dimse.receiver import Receiver
from cxrviewer.exchange.archives.prior_retrieval import fetch_priors
from cxrviewer.exchange.archives.query import Query, find
from cxrviewer.imaging import Location, read_radiograph
from tests.archives import servers
from tests.archives.servers import LOOPBACK, archive_of, push, retrieving_by
from tests.exchange import reports

pytestmark = pytest.mark.skipif(not servers.DCMQRSCP, reason="DCMTK is not installed")


def file_away(settings, folder, **attributes):
    film = dcmread(reports.save_film(folder / "film.dcm", **attributes))
    assert push([film], settings.node().port, "ARCHIVE") == [0]
    return film


@pytest.mark.parametrize(
    ("option", "syntax"), [("+xw", uid.JPEG2000), ("+xv", uid.JPEG2000Lossless), ("+xs", uid.JPEGLosslessSV1)]
)
@pytest.mark.parametrize("way", ["get", "move"])
def test_compressed_films_arrive_beside_plain_ones(tmp_path, received, option, syntax, way):
    proposing = {"+xw": "-xw", "+xv": "-xv", "+xs": "-xs"}[option]
    with servers.dcmqrscp(tmp_path, option, proposing) as settings:
        films = [
            file_away(settings, tmp_path, syntax=syntax, StudyInstanceUID="1.1"),
            file_away(settings, tmp_path, StudyInstanceUID="1.2"),
            file_away(settings, tmp_path, syntax=syntax, StudyInstanceUID="1.2"),
        ]
        received.fetch(retrieving_by(way, settings), "1.1", "1.2")
    arrived = {each.SOPInstanceUID: each.PixelData for each in map(dcmread, received.files())}
    assert arrived == {each.SOPInstanceUID: each.PixelData for each in films} and len(received.files()) == 3


def test_a_compressed_film_is_pushed_by_a_sender_that_cannot_convert(tmp_path, received):
    settings = servers.settings_for(servers.free_port())
    path = reports.save_film(tmp_path / "film.dcm", syntax=uid.JPEG2000)
    storescu = servers.dcmtk_tool("storescu")
    with closing(Receiver(settings, received.inbox)):
        for offer in (["-xw"], ["-xw", "--combine"]):
            command = [storescu, "-R", *offer, "-aet", "ARCHIVE", "-aec", settings.title, LOOPBACK, str(settings.port)]
            subprocess.run([*command, path], check=True, timeout=30)
    assert [dcmread(each).PixelData for each in received.files()] == [dcmread(path).PixelData]


def test_priors_from_an_archive_that_knows_no_modality_or_issuer(tmp_path, received):
    with servers.dcmqrscp(tmp_path) as settings:
        prior = file_away(settings, tmp_path, StudyDate="20210101", IssuerOfPatientID="HERE")
        file_away(settings, tmp_path, StudyDate="20200101", IssuerOfPatientID="ELSEWHERE")
        scan = {"Modality": "CT", "SOPClassUID": uid.CTImageStorage, "IssuerOfPatientID": "HERE"}
        file_away(settings, tmp_path, StudyDate="20190101", **scan)
        current = file_away(settings, tmp_path, IssuerOfPatientID="HERE", AccessionNumber="A1")
        film = read_radiograph(Location(tmp_path / "film.dcm")).metadata
        priors = fetch_priors(archive_of(settings), film, received.inbox)
        (study,) = find(archive_of(settings), Query(name="zebedee quilla", accession="A1")).studies
    assert [dcmread(path).SOPInstanceUID for path in received.files()] == [prior.SOPInstanceUID]
    assert priors.count == 1 and "Left out 1" in priors.remark
    assert study.study_uid == current.StudyInstanceUID
