"""Signed reports on their way to an archive, in a folder that outlasts a restart.

Each report is one file, `TIME-SESSION-STUDY.STATE`. Once the archive has it, an empty `.sent` file takes its place.
Sending an object twice files nothing twice, so a crash at any step, or a second process, can at worst repeat one.
"""

import io
import os
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple, cast

import msgspec
from pydicom import dcmread

from cxrviewer.errors import UserError
from cxrviewer.exchange.archives.archive import ArchiveUnavailable
from cxrviewer.exchange.archives.connecting import open_archive
from cxrviewer.exchange.archives.inbox import OWNER_ONLY
from cxrviewer.exchange.archives.settings import Settings
from cxrviewer.files import write_whole

SIGNED_KINDS = ("epdf", "sr")

type DeliveryState = Literal["sent", "waiting", "failed"]
_BY_CONCERN: tuple[DeliveryState, ...] = ("sent", "waiting", "failed")
_FILE_NAME = re.compile(r"((\d+)-(\d+)-(\w+))\.(sent|waiting|failed)")
_NOT_QUEUED = "The report was signed but could not be queued. Open its study and choose Send results."


class QueuedReport(msgspec.Struct, frozen=True):
    """Stored as MessagePack under these field names, so a field may be added, with a default, but not renamed."""

    node: str
    objects: tuple[bytes, ...]
    reason: str = ""
    """Why it has not gone yet."""


class OutboxEntry(NamedTuple):
    queued_ns: int
    session: int
    study: str
    state: DeliveryState
    name: str


class Outbox:
    """Any thread may use it."""

    def __init__(self, store_path: Path) -> None:
        self._folder = store_path.with_name("outbox")
        self._being_built: set[str] = set()

    def reserve(self, session: int, study: str) -> Path:
        """Note at once that a report is due. If it is never filled, as after a crash, it counts as failed."""
        path = self._folder / f"{time.time_ns()}-{session}-{study}.failed"
        with self._disk_errors():
            self._folder.mkdir(OWNER_ONLY, exist_ok=True)
            self._being_built.add(path.stem)
            path.touch()
        return path

    def fill(self, reserved: Path, node: str, build: Callable[[], Sequence[bytes]]) -> None:
        """Queue the DICOM files that `build` makes."""
        try:
            self._move(reserved, "waiting", QueuedReport(node, tuple(build())))
        finally:
            self._being_built.discard(reserved.stem)

    def note_sent(self, session: int, study: str) -> None:
        """The study's signed report went by hand, which makes up for any that failed."""
        self._remove(session, study, "failed")
        self._move(reserved := self.reserve(session, study), "sent")
        self._being_built.discard(reserved.stem)

    def forget_sent(self, session: int, study: str) -> None:
        """The study has a newer signed report, which is not on its way."""
        self._remove(session, study, "sent")

    def entries(self, *states: DeliveryState) -> list[OutboxEntry]:
        """Those in these states, or all; the oldest first."""
        entries = []
        with self._disk_errors():
            names = os.listdir(self._folder) if self._folder.exists() else []  # noqa: PTH208 (paths are slow)
        for name in names:
            if match := _FILE_NAME.fullmatch(name):
                stem, queued, session, study, state = match.groups()
                state = "waiting" if state == "failed" and stem in self._being_built else state
                if state in (states or _BY_CONCERN):
                    entries.append(OutboxEntry(int(queued), int(session), study, cast(DeliveryState, state), name))
        return sorted(entries)

    def states(self, session: int) -> dict[str, DeliveryState]:
        """By study key. A study is sent only when every one of its reports is."""
        entries = sorted(self.entries(), key=lambda entry: _BY_CONCERN.index(entry.state))
        return {entry.study: entry.state for entry in entries if entry.session == session}

    def read(self, entry: OutboxEntry) -> QueuedReport:
        """One that is empty or damaged comes back without objects."""
        try:
            return msgspec.msgpack.decode((self._folder / entry.name).read_bytes(), type=QueuedReport)
        except OSError, msgspec.DecodeError:
            return QueuedReport("", (), _NOT_QUEUED)

    def deliver(
        self, settings: Settings, cancelled: threading.Event | None = None, failed_too: bool = False
    ) -> list[str]:
        """Send what waits, oldest first, and return the reason for each report that failed this time."""
        node_errors: dict[str, UserError] = {}
        failures = []
        for entry in self.entries("waiting", "failed") if failed_too else self.entries("waiting"):
            path, report = self._folder / entry.name, self.read(entry)
            if path.stem in self._being_built or not path.exists():
                continue
            try:
                error = node_errors.get(report.node) or _store(report, settings, cancelled)
            except UserError as raised:
                # Asking again for each report could lock an account, or wait out as many time-outs.
                error = node_errors[report.node] = raised
            if error is None:
                self._move(path, "sent")
                continue
            state: DeliveryState = "waiting" if isinstance(error, ArchiveUnavailable) else "failed"
            explained = msgspec.structs.replace(report, reason=str(error))
            self._move(path, state, explained if explained != report else None)
            if state == "failed":
                failures.append(str(error))
        return failures

    def _remove(self, session: int, study: str, state: DeliveryState) -> None:
        with self._disk_errors():
            for entry in self.entries(state):
                if (entry.session, entry.study) == (session, study):
                    (self._folder / entry.name).unlink(missing_ok=True)

    def _move(self, path: Path, state: DeliveryState, changed: QueuedReport | None = None) -> None:
        target = path.with_suffix(f".{state}")
        with self._disk_errors():
            if state == "sent":
                target.touch()
                path.unlink(missing_ok=True)
                return
            if changed:
                write_whole(path, msgspec.msgpack.encode(changed), overwrite=True)
            path.replace(target)

    @contextmanager
    def _disk_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UserError(f"The outbox {self._folder} cannot be used: {error.strerror}.") from error


def _store(report: QueuedReport, settings: Settings, cancelled: threading.Event | None) -> UserError | None:
    """Returns the refusal of an object, which need not hold up other reports, and raises if the node itself fails."""
    if not report.objects:
        return UserError(report.reason)
    nodes = {node.name: node for node in settings.nodes}
    # If its node was renamed or replaced, a report goes where signed reports go now.
    if (node := nodes.get(report.node) or nodes.get(settings.send_on_signing)) is None:
        raise UserError(f"{report.node} is no longer a listed node.")
    objects = [dcmread(io.BytesIO(each)) for each in report.objects]
    return next(filter(None, list(open_archive(settings, node, cancelled).store(objects))), None)
