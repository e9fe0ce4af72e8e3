import pytest
from msgspec.structs import replace
from PIL import Image
from pydicom import dcmread

from cxrviewer.ui.pacs import report_sender
from tests import made_up
from tests.archives import servers
from tests.archives.conftest import WatchedInbox
from tests.archives.stand_ins import stand_in
from tests.imaging.builders import phantom
from tests.ui.exchange.dialogs import hear


@pytest.fixture
def reading(start, settle, model, tmp_path):
    """Starts the window on one film, with these settings if any are given."""
    path = made_up.save_film(tmp_path / "film.dcm", 1)

    def reading(settings=None, path=path):
        window = settle(start(path))
        if settings:
            window.viewer.preferences.update(**settings.as_preference())
            window.exchange.start()
        return window

    return reading


@pytest.fixture
def sign(press):
    def sign(window):
        press(window, "Space", "Return")
        assert window.viewer.selection.study.read.signed, window.viewer.messages.text

    return sign


@pytest.fixture
def row_says(qtbot):
    def row_says(window, state):
        worklist = window.viewer.worklist
        qtbot.waitUntil(lambda: worklist.describe(worklist.current, 1, False).delivery == state, timeout=30_000)

    return row_says


def sending(settings):
    return replace(settings, send_on_signing="Archive")


@pytest.mark.skipif(not servers.HAS_ORTHANC, reason="Orthanc is not installed")
def test_a_signed_report_outlasts_a_restart_and_an_archive_that_is_down(reading, sign, row_says, tmp_path, monkeypatch):
    monkeypatch.setattr(report_sender, "RETRY_MILLISECONDS", 200)
    ways = servers.ways_to_orthanc()
    window = reading(sending(ways["get"]))
    sign(window)
    window.close()
    window = reading()
    row_says(window, "waiting")
    with servers.orthanc(tmp_path, ways):
        row_says(window, "sent")
        filed = WatchedInbox(tmp_path / "filed")
        filed.fetch(ways["get"], "2.25.91")
    assert sorted(dcmread(path).Modality for path in filed.files()) == ["DOC", "SR"]


def test_a_refusal_is_shown_and_can_be_tried_again(reading, sign, row_says, qtbot):
    status = [0xC000]
    with stand_in(store=lambda event: status[0]) as port:
        window = reading(sending(servers.settings_for(port)))
        sign(window)
        row_says(window, "failed")
        hear(qtbot, window, "C000")
        status[0] = 0
        window.viewer.messages.alarms[report_sender.NOT_SENT].remedy.run()
        row_says(window, "sent")
    assert "not sent" not in window.viewer.messages.text


def test_nothing_is_sent_when_it_is_off_from_outside_dicom_or_from_a_blind_session(
    reading, sign, settle, press, qtbot, tmp_path
):
    stored = []
    Image.fromarray(phantom(288, 240)).save(tmp_path / "film.png")
    with stand_in(store=lambda event: stored.append(event) or 0) as port:
        window = reading(servers.settings_for(port))
        sign(window)
        window.close()
        window = reading(sending(servers.settings_for(port)), tmp_path / "film.png")
        sign(window)
        hear(qtbot, window, "in no DICOM study")
        window.viewer.resume(window.viewer.storage.store.create_session("Trial", "Dr Test", blind=True))
        window.viewer.open([tmp_path / "film.dcm"])
        press(settle(window), "Space", "Return", "Return")
        assert window.viewer.selection.study.read.signed
        window.close()
    assert not stored and not report_sender.default_path().with_name("outbox").exists()
