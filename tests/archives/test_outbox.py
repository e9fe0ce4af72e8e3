"""The queue of signed reports."""

import shutil
import stat
from pathlib import Path

import pytest
from msgspec.structs import replace

from cxrviewer.exchange.archives.outbox import Outbox
from cxrviewer.review.storage.store import default_path
from tests.archives.servers import LOOPBACK, settings_for
from tests.archives.stand_ins import closed_port, stand_in
from tests.exchange.terminal import run


@pytest.fixture
def outbox():
    default_path().parent.mkdir(parents=True)
    return Outbox(default_path())


@pytest.fixture
def queue(outbox, film):
    return lambda study: outbox.fill(outbox.reserve(1, study), "Archive", lambda: [Path(film.filename).read_bytes()])


def test_a_report_outlasts_a_restart_and_an_archive_that_is_down_and_goes_once(outbox, queue):
    queue("a")
    with closed_port() as port:
        assert outbox.deliver(settings_for(port)) == []
    restarted, stored = Outbox(default_path()), []
    assert (restarted.states(1), restarted.states(2)) == ({"a": "waiting"}, {})
    with stand_in(store=lambda event: stored.append(event.dataset) or 0) as port:
        assert restarted.deliver(settings_for(port)) == restarted.deliver(settings_for(port), failed_too=True) == []
    assert len(stored) == 1 and restarted.states(1) == {"a": "sent"}
    (left,) = default_path().with_name("outbox").iterdir()
    assert left.read_bytes() == b"" and stat.S_IMODE(left.parent.stat().st_mode) == 0o700


def test_a_refused_report_holds_up_no_other_and_is_kept_for_another_try(outbox, queue):
    statuses = iter([0xC000, 0xA700, 0, 0, 0])
    for study in "abc":
        queue(study)
    with stand_in(store=lambda event: next(statuses)) as port:
        (reason,) = outbox.deliver(settings_for(port))
        assert "C000" in reason and outbox.states(1) == {"a": "failed", "b": "waiting", "c": "sent"}
        outbox.deliver(settings_for(port))
        assert outbox.states(1) == {"a": "failed", "b": "sent", "c": "sent"}
        outbox.deliver(settings_for(port), failed_too=True)
    assert set(outbox.states(1).values()) == {"sent"}


def test_a_study_is_sent_only_when_its_amendment_is_too(outbox, queue):
    outbox.note_sent(1, "a")
    queue("a")
    assert outbox.states(1) == {"a": "waiting"}


def test_a_crash_between_signing_and_queueing_shows_as_failed_until_the_report_is_sent_by_hand(outbox):
    outbox.reserve(1, "a")
    assert outbox.states(1) == {"a": "waiting"}
    restarted = Outbox(default_path())
    with closed_port() as port:
        assert "Send results" in restarted.deliver(settings_for(port), failed_too=True)[0]
    assert restarted.states(1) == {"a": "failed"}
    restarted.note_sent(1, "a")
    assert restarted.states(1) == {"a": "sent"}


def test_a_report_follows_its_renamed_node_and_goes_to_no_other(outbox, queue):
    queue("a")
    with stand_in(store=lambda event: 0) as port:
        settings = settings_for(port)
        renamed = settings.with_node(replace(settings.node(), name="New"), replacing="Archive")
        assert outbox.deliver(renamed) == ["Archive is no longer a listed node."]
        assert outbox.deliver(replace(renamed, send_on_signing="New"), failed_too=True) == []


def test_the_command_line_lists_and_sends_what_waits(queue, capsys):
    queue("a")
    with stand_in(store=lambda event: 0) as port:
        assert run("pacs", "add", "Archive", "--host", LOOPBACK, "--port", port, "--title", "ARCHIVE") == 0
        assert run("pacs", "outbox") == 1 and "waiting\tArchive" in capsys.readouterr().out
        assert run("pacs", "outbox", "--send") == 0


def test_a_report_that_was_queued_in_the_first_format_is_still_sent(outbox):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "outbox_1", default_path().with_name("outbox"))
    patients = []
    with stand_in(store=lambda event: patients.append(event.dataset.PatientID) or 0) as port:
        outbox.deliver(settings_for(port))
    assert patients == ["ZQ-4471"] and outbox.states(1) == {"a": "sent"}
