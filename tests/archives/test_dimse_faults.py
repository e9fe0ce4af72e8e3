"""DIMSE archives that refuse, fall silent, break off or bend the standard."""

import logging
import socket
import threading
from contextlib import closing
from dataclasses import replace

import pytest
from pydicom import Dataset, dcmread, uid
from pynetdicom.service_class import QueryRetrieveServiceClass

from cxrviewer.errors import UserError
from cxrviewer.exchange.archives import query
from cxrviewer.exchange.archives.archive import Cancellation
from cxrviewer.exchange.archives.prior_retrieval import fetch_priors
from cxrviewer.exchange.archives.query import Query, find
from cxrviewer.exchange.archives.send import send
from cxrviewer.imaging.dicom import describe
from tests.archives.servers import LOOPBACK, archive_of, push, settings_for
from tests.archives.stand_ins import PENDING, closed_port, stand_in
from tests.exchange import reports

IMPATIENT = {"timeout": 1}


def match(**attributes):
    answer = Dataset()
    answer.update(attributes)
    return answer


def test_a_closed_port_and_a_missing_service_are_explained():
    with closed_port() as port, pytest.raises(UserError, match="cannot be reached"):
        archive_of(settings_for(port)).echo()
    with stand_in() as port, pytest.raises(UserError, match="does not offer"):
        find(archive_of(settings_for(port)), Query())


@pytest.mark.parametrize("study", ["", "..", "1.2\\1.3", "*"])
def test_what_is_no_study_uid_is_never_asked_for(received, study):
    with closed_port() as port, pytest.raises(UserError, match="study UID"):
        received.fetch(settings_for(port), study)


@pytest.mark.parametrize("status", [0xFE00, 0xA700])
def test_a_search_that_the_archive_ends_early_keeps_its_matches(status):
    answers = [(PENDING, match(StudyInstanceUID="1.1")), (PENDING, match(StudyInstanceUID="1.2")), (status, None)]
    with stand_in(find=lambda event: iter(answers)) as port:
        matches = find(archive_of(settings_for(port)), Query())
    assert len(matches.studies) == 2 and not matches.complete and "cut short" in matches.remark


@pytest.mark.parametrize("sent", [True, False])
def test_a_move_waits_for_images_that_come_after_its_final_response(film, received, monkeypatch, sent):
    def queue_the_move(service, request, context):
        response = type(request)()
        response.MessageIDBeingRespondedTo, response.AffectedSOPClassUID = request.MessageID, context.abstract_syntax
        response.Status, response.NumberOfCompletedSuboperations = 0, 1
        service.dimse.send_msg(response, context.context_id)
        if sent:
            threading.Timer(0.3, push, [[film], settings.port, settings.title, "ARCHIVE"]).start()

    monkeypatch.setattr(QueryRetrieveServiceClass, "_move_scp", queue_the_move)
    with stand_in(move=print) as port:
        settings = settings_for(port, retrieve="move", local=None if sent else IMPATIENT)
        if sent:
            received.fetch(settings, "1.2")
        else:
            with pytest.raises(UserError, match="did not arrive"):
                received.fetch(settings, "1.2")
    assert len(received.files()) == sent


def test_an_archive_that_ignores_keys_and_omits_them_yields_only_true_priors(tmp_path, received):
    def film(study, **attributes):
        return dcmread(reports.save_film(tmp_path / "film.dcm", StudyInstanceUID=study, **attributes))

    held = [
        film("1.1", StudyDate="20200101"),
        film("1.2", StudyDate="20200101", Modality="CT"),
        film("1.3", StudyDate="20200101", PatientBirthDate="19990101"),
        film("1.4", StudyDate="20300101"),
        film("1.6", StudyDate="20200101", Modality="CT", SOPClassUID=uid.CTImageStorage),
        film("1.5"),
    ]

    def answer(event):
        if event.identifier.QueryRetrieveLevel == "SERIES":
            yield 0xC000, None
        for each in held:
            yield PENDING, match(StudyInstanceUID=each.StudyInstanceUID, PatientID=each.PatientID)

    def get(event):
        yield 1
        yield from ((PENDING, each) for each in held if each.StudyInstanceUID == event.identifier.StudyInstanceUID)

    with stand_in(find=answer, get=get) as port:
        priors = fetch_priors(archive_of(settings_for(port)), describe(held[-1]), received.inbox)
    assert [dcmread(path).StudyInstanceUID for path in received.files()] == ["1.1"]
    assert priors.count == 1 and "Left out 1" in priors.remark and "could not deliver 1" in priors.remark


def test_an_archive_that_allows_one_connection_serves_every_study(film, received):
    def get(event):
        film.StudyInstanceUID = event.identifier.StudyInstanceUID
        yield 1
        yield PENDING, film

    with stand_in(get=get, most_associations=1) as port:
        received.fetch(settings_for(port), *(f"1.{number}" for number in range(7)))
    assert len(received.files()) == 7


def test_a_node_that_never_answers_times_out():
    with closing(socket.create_server((LOOPBACK, 0))) as silent, pytest.raises(UserError, match="did not answer"):
        archive_of(settings_for(silent.getsockname()[1], local=IMPATIENT)).echo()


@pytest.mark.parametrize(
    ("fault", "message"), [("drop", "dropped"), ("stall", "did not answer"), ("cancel", "Cancelled")]
)
def test_a_transfer_that_breaks_in_mid_message_keeps_what_came_whole(film, received, over, fault, message):
    def get(event):
        yield 2
        yield PENDING, film
        connection = event.assoc.dul.socket.socket
        connection.sendall(b"\x04\0\0\0\x40\0" + bytes(100))  # the start of a 16 kB PDU
        if fault == "drop":
            connection.shutdown(socket.SHUT_RDWR)
        if fault == "cancel":
            cancelled.cancel()
        over.wait()

    with stand_in(get=get) as port:
        settings, cancelled = settings_for(port, local=IMPATIENT if fault == "stall" else None), Cancellation()
        with pytest.raises(UserError, match=f"{message}.* 0 of 2 studies"):
            received.fetch(settings, "1.2", "1.3", cancelled=cancelled)
    (kept,) = received.files()
    assert dcmread(kept).PixelData == film.PixelData


def test_a_slow_transfer_is_not_a_silent_one(film, received, over):
    def get(event):
        yield 4
        for _ in range(4):
            over.wait(0.4)
            yield PENDING, film

    with stand_in(get=get) as port:
        received.fetch(settings_for(port, local=IMPATIENT), "1.2")
    assert len(received.arrivals) == 4


def test_a_move_to_a_destination_that_the_node_does_not_know(received):
    with stand_in(move=lambda event: iter([(None, None)])) as port, pytest.raises(UserError, match="does not know"):
        received.fetch(settings_for(port, retrieve="move"), "1.2")


def test_a_failed_query_is_not_an_empty_one():
    with stand_in(find=lambda event: iter([(0xA700, None)])) as port, pytest.raises(UserError, match="A700"):
        find(archive_of(settings_for(port)), Query())


def test_too_many_matches_are_cut_short_with_a_remark_and_none_is_logged(monkeypatch, caplog):
    def answer(event):
        for number in range(9):
            yield PENDING, match(StudyInstanceUID=f"1.{number}", PatientName="Zebedee^Q")

    monkeypatch.setattr(query, "MOST_MATCHES", 3)
    with caplog.at_level(logging.DEBUG), stand_in(find=answer) as port:
        matches = find(archive_of(settings_for(port)), Query(name="Zebedee"))
    assert len(matches.studies) == 3 and "Narrow" in matches.remark
    assert "Zebedee" not in caplog.text


def test_sending_says_what_was_stored_and_what_was_not(report):
    def store(event):
        return 0xA700 if event.dataset.Modality == "OT" else 0

    with stand_in(storing=[uid.ComprehensiveSRStorage, uid.SecondaryCaptureImageStorage], store=store) as port:
        with pytest.raises(UserError, match=r"A700.*not offer Grayscale.*Stored in Archive: Structured Report\."):
            send(archive_of(settings_for(port)), report, ["sr", "sc", "gsps"])
        with pytest.raises(UserError, match="must carry the identity"):
            send(archive_of(settings_for(port)), replace(report, identity=False), ["sr"])
