"""Who may push to this computer, and where their objects go."""

import socket
import stat
from contextlib import closing

import pytest
from msgspec import structs
from pydicom import dcmread
from pynetdicom import AE

from cxrviewer.errors import UserError
from cxrviewer.exchange.archives.dimse.contexts import VERIFICATION
from cxrviewer.exchange.archives.dimse.receiver import Receiver
from cxrviewer.exchange.archives.inbox import Inbox
from cxrviewer.exchange.archives.settings import Node
from tests.archives.servers import LOOPBACK, free_port, push, settings_for, wait_until
from tests.exchange import reports


def test_the_receiver_takes_only_listed_nodes(film, received):
    settings = settings_for(free_port()).with_node(Node("Elsewhere", "127.0.0.2", 104, "ELSEWHERE"))
    with closing(Receiver(settings, received.inbox)):
        assert push([film], settings.port, settings.title, "STRANGER") is None
        assert push([film], settings.port, settings.title, "ELSEWHERE") is None
        assert push([film], settings.port, "WRONG", "ARCHIVE") is None
        assert not received.files()
        assert push([film, film], settings.port, settings.title, "ARCHIVE") == [0, 0]
        with pytest.raises(UserError, match="cannot listen"):
            Receiver(settings, received.inbox)
    assert len(received.files()) == 1 and not received.errors
    with pytest.raises(UserError, match="none is listed"):
        Receiver(structs.replace(settings, nodes=()), received.inbox)


@pytest.mark.filterwarnings("ignore:Invalid value for VR UI")
def test_nothing_in_an_object_decides_where_it_goes_or_replaces_another(film, received, tmp_path):
    other = dcmread(reports.save_film(tmp_path / "other.dcm", (64, 64)))
    for each in (film, other):
        each.StudyInstanceUID, each.SOPInstanceUID, each.PatientID = "../..", "../../escaped", "/"
    settings = settings_for(free_port())
    with closing(Receiver(settings, received.inbox)):
        assert push([film, other], settings.port, settings.title, "ARCHIVE") == [0, 0]
    assert [path.parent.parent for path in received.files()] == [tmp_path / "inbox"] * 2
    assert stat.S_IMODE(received.arrivals[0].stat().st_mode) == 0o700


def test_an_object_that_cannot_be_saved_is_not_acknowledged(film, tmp_path):
    settings, errors = settings_for(free_port()), []
    with closing(Receiver(settings, Inbox(lambda: tmp_path / "film.dcm" / "inbox", print, errors.append))):
        assert push([film], settings.port, settings.title, "ARCHIVE") == [0xA700]
    assert "could not be saved" in errors[0]


def test_a_push_that_breaks_off_is_reported(received):
    settings, sender = settings_for(free_port()), AE("ARCHIVE")
    sender.add_requested_context(VERIFICATION)
    with closing(Receiver(settings, received.inbox)):
        sender.associate(LOOPBACK, settings.port, ae_title=settings.title).abort()
        wait_until(lambda: received.errors)
    assert "broke off" in received.errors[0]


def test_on_windows_the_port_is_taken_exclusively(received, monkeypatch):
    settings, exclusive, options = settings_for(free_port()), -5, []
    monkeypatch.setattr(socket, "SO_EXCLUSIVEADDRUSE", exclusive, raising=False)
    monkeypatch.setattr(socket.socket, "setsockopt", lambda self, level, option, value: options.append(option))
    Receiver(settings, received.inbox).close()
    assert options == [exclusive]
