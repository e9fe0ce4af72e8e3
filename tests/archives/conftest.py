import threading
from dataclasses import dataclass, field
from pathlib import Path

import keyring
import pytest
from pydicom import dcmread

from cxrviewer.exchange.archives.inbox import Inbox
from cxrviewer.exchange.archives.retrieval import Retrieval
from tests.archives import servers
from tests.archives.stand_ins import MemoryKeyring
from tests.exchange import reports


@dataclass
class WatchedInbox:
    folder: Path
    arrivals: list = field(default_factory=list)
    errors: list = field(default_factory=list)

    @property
    def inbox(self):
        return Inbox(lambda: self.folder, self.arrivals.append, self.errors.append)

    def files(self):
        return sorted(path for path in self.folder.rglob("*") if path.is_file())

    def fetch(self, settings, *studies, cancelled=None):
        Retrieval(studies, self.inbox).run(servers.archive_of(settings, cancelled).fetch)


@pytest.fixture
def received(tmp_path):
    return WatchedInbox(tmp_path / "inbox")


@pytest.fixture(autouse=True)
def secrets(monkeypatch):
    """No test touches the system's keyring."""
    backend = MemoryKeyring()
    monkeypatch.setattr(keyring.core, "_keyring_backend", backend)
    return backend.secrets


@pytest.fixture(scope="session")
def orthanc(tmp_path_factory):
    """Settings by way. Tests share it, so each uses patient IDs of its own."""
    if not servers.HAS_ORTHANC:
        pytest.skip("Orthanc and its DICOMweb plug-in are not installed")
    with servers.orthanc(tmp_path_factory.mktemp("orthanc")) as ways:
        yield ways


@pytest.fixture
def film(tmp_path):
    return dcmread(reports.save_film(tmp_path / "film.dcm", StudyInstanceUID="1.2"))


@pytest.fixture
def report(tmp_path, qapp):
    return reports.report_of(reports.save_film(tmp_path / "Zebedee.dcm"))


@pytest.fixture
def over():
    """What a stalled stand-in waits for."""
    event = threading.Event()
    yield event
    event.set()
