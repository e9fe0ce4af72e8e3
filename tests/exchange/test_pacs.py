"""Refusals, silence, broken transfers, the receiver's guard and TLS."""

import json
import logging
import socket
import ssl
import stat
import threading
from contextlib import closing
from dataclasses import replace

import pytest
import trustme
from pydicom import dcmread, uid
from pynetdicom import build_context
from pynetdicom.sop_class import Verification

from cxrviewer.exchange.archives import query
from cxrviewer.exchange.archives.inbox import Inbox
from cxrviewer.exchange.archives.query import Query, find, study_identifier
from cxrviewer.exchange.archives.receiver import Receiver
from cxrviewer.exchange.archives.retrieve import retrieve
from cxrviewer.exchange.archives.send import send
from cxrviewer.exchange.archives.settings import Node, PacsError, Settings
from tests.exchange import reports
from tests.exchange.archives import LOOPBACK, free_port, link_to, push, settings_for, stand_in, wait_until

PENDING = 0xFF00
IMPATIENT = {"timeout": 1}


@pytest.fixture
def film(tmp_path):
    return dcmread(reports.save_film(tmp_path / "film.dcm", StudyInstanceUID="1.2"))


@pytest.fixture
def over():
    """What a stalled stand-in waits for."""
    event = threading.Event()
    yield event
    event.set()


def test_settings_are_plain_json_and_survive_unknown_fields():
    settings = settings_for(104, tls=True, retrieve="move")
    stored = json.loads(json.dumps(settings.as_preference()))
    stored["pacs"]["later"] = stored["pacs"]["nodes"][0]["later"] = 1
    assert Settings.among(stored) == settings
    assert (Settings.among({}).nodes, Settings.among({}).receive) == ((), False)


@pytest.mark.parametrize(
    "change", [{"name": " "}, {"host": ""}, {"host": "a b"}, {"port": 0}, {"title": ""}, {"title": "A" * 17}]
)
def test_a_bad_node_is_refused(change):
    with pytest.raises(PacsError, match="needs"):
        replace(Node("Archive", LOOPBACK, 104, "ARCHIVE"), **change)


def test_a_closed_port_and_a_missing_service_are_explained():
    with pytest.raises(PacsError, match="cannot be reached"):
        link_to(settings_for(free_port())).echo()
    with stand_in() as port, pytest.raises(PacsError, match="does not offer"):
        find(link_to(settings_for(port)), Query())


def test_a_node_that_never_answers_times_out():
    with closing(socket.create_server((LOOPBACK, 0))) as silent, pytest.raises(PacsError, match="did not answer"):
        link_to(settings_for(silent.getsockname()[1], local=IMPATIENT)).echo()


@pytest.mark.parametrize(
    ("fault", "message"), [("drop", "dropped"), ("stall", "did not answer"), ("cancel", "Cancelled")]
)
def test_a_transfer_that_breaks_in_mid_message_keeps_what_came_whole(film, inbox, over, fault, message):
    def get(event):
        yield 2
        yield PENDING, film
        connection = event.assoc.dul.socket.socket
        connection.sendall(b"\x04\0\0\0\x40\0" + bytes(100))  # the start of a 16 kB PDU
        if fault == "drop":
            connection.shutdown(socket.SHUT_RDWR)
        if fault == "cancel":
            link.cancel()
        over.wait()

    with stand_in(get=get) as port:
        link = link_to(settings_for(port, local=IMPATIENT if fault == "stall" else None))
        with pytest.raises(PacsError, match=f"{message}.* 0 of 2 studies"):
            retrieve(link, ["1.2", "1.3"], inbox)
    (kept,) = inbox.files()
    assert dcmread(kept).PixelData == film.PixelData


def test_a_slow_transfer_is_not_a_silent_one(film, inbox, over):
    def get(event):
        yield 4
        for _ in range(4):
            over.wait(0.7)
            yield PENDING, film

    with stand_in(get=get) as port:
        retrieve(link_to(settings_for(port, local={"timeout": 2})), ["1.2"], inbox)
    assert len(inbox.arrivals) == 4


def test_an_empty_study_uid_is_never_asked_for(inbox):
    with pytest.raises(PacsError, match="study UID"):
        retrieve(link_to(settings_for(free_port())), [""], inbox)


def test_a_move_to_a_destination_that_the_node_does_not_know(inbox):
    with stand_in(move=lambda event: iter([(None, None)])) as port, pytest.raises(PacsError, match="does not know"):
        retrieve(link_to(settings_for(port, retrieve="move")), ["1.2"], inbox)


def test_a_failed_query_is_not_an_empty_one():
    with stand_in(find=lambda event: iter([(0xA700, None)])) as port, pytest.raises(PacsError, match="A700"):
        find(link_to(settings_for(port)), Query())


def test_too_many_matches_are_cut_short_with_a_remark_and_none_is_logged(monkeypatch, caplog):
    def answer(event):
        for number in range(9):
            yield PENDING, study_identifier(StudyInstanceUID=f"1.{number}", PatientName="Zebedee^Q")

    monkeypatch.setattr(query, "MOST_MATCHES", 3)
    with caplog.at_level(logging.DEBUG), stand_in(find=answer) as port:
        matches = find(link_to(settings_for(port)), Query(name="Zebedee"))
    assert len(matches.studies) == 3 and "Narrow" in matches.remark
    assert "Zebedee" not in caplog.text


def test_sending_says_what_was_stored_and_what_was_not(report):
    def store(event):
        return 0xA700 if event.dataset.Modality == "OT" else 0

    with stand_in(storing=[uid.ComprehensiveSRStorage, uid.SecondaryCaptureImageStorage], store=store) as port:
        with pytest.raises(PacsError, match=r"A700.*not take a Presentation.*Stored in Archive: Structured Report\."):
            send(link_to(settings_for(port)), report, ["sr", "sc", "gsps"])
        with pytest.raises(PacsError, match="must carry the identity"):
            send(link_to(settings_for(port)), replace(report, identity=False), ["sr"])


def test_the_receiver_takes_only_listed_nodes(film, inbox):
    settings = settings_for(free_port()).with_node(Node("Elsewhere", "127.0.0.2", 104, "ELSEWHERE"))
    with closing(Receiver(settings, inbox)):
        assert push([film], settings.port, settings.title, "STRANGER") is None
        assert push([film], settings.port, settings.title, "ELSEWHERE") is None
        assert push([film], settings.port, "WRONG", "ARCHIVE") is None
        assert not inbox.files()
        assert push([film, film], settings.port, settings.title, "ARCHIVE") == [0, 0]
        with pytest.raises(PacsError, match="cannot listen"):
            Receiver(settings, inbox)
    assert len(inbox.files()) == 1 and not inbox.troubles
    with pytest.raises(PacsError, match="none is listed"):
        Receiver(replace(settings, nodes=()), inbox)


@pytest.mark.filterwarnings("ignore:Invalid value for VR UI")
def test_nothing_in_an_object_decides_where_it_goes_or_replaces_another(film, inbox, tmp_path):
    other = dcmread(reports.save_film(tmp_path / "other.dcm", (64, 64)))
    for each in (film, other):
        each.StudyInstanceUID, each.SOPInstanceUID, each.PatientID = "../..", "../../escaped", "/"
    settings = settings_for(free_port())
    with closing(Receiver(settings, inbox)):
        assert push([film, other], settings.port, settings.title, "ARCHIVE") == [0, 0]
    assert [path.parent.parent for path in inbox.files()] == [tmp_path / "inbox"] * 2
    assert stat.S_IMODE(inbox.arrivals[0].stat().st_mode) == 0o700


def test_an_object_that_cannot_be_saved_is_not_acknowledged(film, tmp_path):
    settings, troubles = settings_for(free_port()), []
    with closing(Receiver(settings, Inbox(lambda: tmp_path / "film.dcm" / "inbox", print, troubles.append))):
        assert push([film], settings.port, settings.title, "ARCHIVE") == [0xA700]
    assert "could not be saved" in troubles[0]


def test_a_push_that_breaks_off_is_reported(inbox):
    settings = settings_for(free_port())
    sender = link_to(replace(settings_for(settings.port, settings.title), title="ARCHIVE"))
    with closing(Receiver(settings, inbox)):
        with pytest.raises(KeyError), sender.associated([build_context(Verification)]):
            raise KeyError
        wait_until(lambda: inbox.troubles)
    assert "broke off" in inbox.troubles[0]


@pytest.fixture
def authority(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    authority.issue_cert(LOOPBACK).private_key_and_cert_chain_pem.write_to_path(tmp_path / "ours.pem")
    authority.files = {"authority": str(tmp_path / "authority.pem"), "certificate": str(tmp_path / "ours.pem")}
    return authority


def context_of(authority, purpose, name=LOOPBACK):
    context = ssl.create_default_context(purpose)
    authority.configure_trust(context)
    if name:
        authority.issue_cert(name).configure_cert(context)
    return context


def test_tls_needs_a_trusted_certificate_for_the_host(authority, film, inbox):
    def get(event):
        yield 1
        yield PENDING, film

    with stand_in(context_of(authority, ssl.Purpose.CLIENT_AUTH), get=get) as port:
        retrieve(link_to(settings_for(port, tls=True, local=authority.files)), ["1.2"], inbox)
        assert len(inbox.files()) == 1
        with pytest.raises(PacsError, match="trusted certificate"):
            link_to(settings_for(port, tls=True)).echo()
        with pytest.raises(PacsError, match="receiver to use TLS"):
            retrieve(link_to(settings_for(port, tls=True, retrieve="move", local=authority.files)), ["1.2"], inbox)
    misnamed = context_of(authority, ssl.Purpose.CLIENT_AUTH, "other.test")
    with stand_in(misnamed) as port, pytest.raises(PacsError, match="trusted certificate"):
        link_to(settings_for(port, tls=True, local=authority.files)).echo()
    with pytest.raises(PacsError, match="TLS files"):
        link_to(settings_for(free_port(), tls=True, local={"authority": __file__})).echo()


def test_a_tls_receiver_turns_away_plain_and_unproven_callers_and_outlasts_a_silent_one(authority, film, inbox):
    settings = settings_for(free_port(), tls=True, local=authority.files | {"receive_tls": True})

    def call(tls):
        return push([film], settings.port, settings.title, "ARCHIVE", tls)

    with socket.socket() as silent, closing(Receiver(settings, inbox)):
        silent.connect((LOOPBACK, settings.port))
        assert call(None) is None
        assert call(context_of(authority, ssl.Purpose.SERVER_AUTH, name=None)) is None
        assert call(context_of(authority, ssl.Purpose.SERVER_AUTH)) == [0]
    assert len(inbox.files()) == 1
