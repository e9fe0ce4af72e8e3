import pytest

from cxrviewer.exchange.archives.inbox import Inbox
from tests.exchange import reports


@pytest.fixture
def report(tmp_path, qapp):
    return reports.report_of(reports.save_film(tmp_path / "Zebedee.dcm"))


@pytest.fixture
def inbox(tmp_path):
    arrivals, troubles = [], []
    inbox = Inbox(lambda: tmp_path / "inbox", arrivals.append, troubles.append)
    inbox.arrivals, inbox.troubles = arrivals, troubles
    inbox.files = lambda: sorted(path for path in (tmp_path / "inbox").rglob("*") if path.is_file())
    return inbox
