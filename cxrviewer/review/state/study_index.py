"""A session's studies, filled from the disk as a scan goes."""

import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from psygnal import Signal

from cxrviewer.analysis.packs.loading import ModelError
from cxrviewer.imaging import PassedOver
from cxrviewer.review.cached_analyser import CachedAnalyser
from cxrviewer.review.grouping import ListedFilm, StudyGroups
from cxrviewer.review.listing import list_films, look_up
from cxrviewer.review.session_reads import BlindSession, SessionReads, other_blind_sessions
from cxrviewer.review.state.active_analyser import ActiveAnalyser
from cxrviewer.review.storage.database import StorageError
from cxrviewer.review.storage.result_cache import FilmSummary
from cxrviewer.review.storage.store import EVERYDAY, Session, Store, StoredReads
from cxrviewer.review.worker import Post, Worker
from cxrviewer.review.worklist import Study

BATCH_SECONDS = 0.1
type ScanBatch = list[tuple[ListedFilm, FilmSummary | None]]


@dataclass(eq=False)
class Scan:
    paths: Sequence[Path]
    session: Session
    analyser: CachedAnalyser
    named: bool = True
    """Whether the reader chose these paths."""
    stop: threading.Event = field(default_factory=threading.Event)
    passed_over: Counter[str] = field(default_factory=Counter)


class StudyIndex:
    """Lives on the UI thread. `listed` comes with a scan and its latest (study, film) pairs, then `finished`."""

    listed = Signal(Scan, list)
    finished = Signal(Scan)
    changed = Signal()
    failed = Signal(Exception)

    def __init__(self, post: Post, store: Store, analyser: ActiveAnalyser) -> None:
        self.groups = StudyGroups()
        self.scans: list[Scan] = []
        self.passed_over: Counter[str] = Counter()
        self._post, self._store, self._analyser = post, store, analyser
        self._unlisted: StoredReads = {}
        """Reads that are listed as missing once the last scan ends, unless their films have turned up."""
        self._worker = Worker("scan", post, threads=2)

    @property
    def studies(self) -> dict[str, Study]:
        return self.groups.studies

    @property
    def work(self) -> list[Study]:
        """The studies to read, which fetched priors are not."""
        return [study for study in self.studies.values() if not study.is_reference]

    def scan(self, paths: Sequence[Path], session: Session, named: bool = True) -> Scan:
        scan = Scan(paths, session, self._analyser.current, named)
        self.scans.append(scan)

        def failed(error: Exception) -> None:
            self._finish(scan, {})
            self.failed.emit(error)

        self._worker.run(partial(self._walk, scan), partial(self._finish, scan), failed)
        self.changed.emit()
        return scan

    def stop(self) -> None:
        for scan in self.scans:
            scan.stop.set()

    def clear(self) -> None:
        self.stop()
        self.groups, self.scans, self.passed_over, self._unlisted = StudyGroups(), [], Counter(), {}

    def close(self) -> None:
        self.stop()
        self._worker.close()

    def _walk(self, scan: Scan) -> StoredReads:
        """Runs on a background thread. Films are listed whatever befalls the store, concealed if it cannot tell."""
        reads: SessionReads | None = None
        blind_sessions: list[BlindSession] = []
        may_be_awaited = True
        with self._reporting_storage_errors():
            blind_sessions = other_blind_sessions(self._store, scan.session)
            may_be_awaited = self._store.database.is_stand_in
            reads = SessionReads(self._store, scan.session)
        batch: ScanBatch = []
        posted_at = 0.0
        for film in list_films(scan.paths, scan.named):
            if scan.stop.is_set():
                break
            if isinstance(film, PassedOver):
                scan.passed_over[film.reason] += 1
                continue
            listed, summary = replace(look_up(film, None), awaited_by=tuple(x.session for x in blind_sessions)), None
            with self._reporting_storage_errors():
                listed = look_up(film, reads, blind_sessions)
            # The first film goes to the screen without waiting for the models to be checked.
            if posted_at:
                with suppress(ModelError):
                    summary = scan.analyser.remembered(film)
            batch.append((replace(listed, may_be_awaited=may_be_awaited), summary))
            if time.monotonic() - posted_at > BATCH_SECONDS:
                self._hand_over(scan, batch)
                batch, posted_at = [], time.monotonic()
        self._hand_over(scan, batch)
        with self._reporting_storage_errors():
            return self._reads_to_list(scan)
        return {}

    def _reads_to_list(self, scan: Scan) -> StoredReads:
        """A read outlives its films. Everyday reading has reads from everywhere, and lists only this place's."""
        if not scan.named or scan.stop.is_set():
            return {}
        if scan.session.name != EVERYDAY:
            return self._store.reads(scan.session.id)
        return dict(each for path in scan.paths for each in self._store.reads_under(scan.session.id, path).items())

    @contextmanager
    def _reporting_storage_errors(self) -> Iterator[None]:
        try:
            yield
        except StorageError as error:
            self._post(partial(self.failed.emit, error))

    def _hand_over(self, scan: Scan, batch: ScanBatch) -> None:
        if scan.session.blind:
            with self._reporting_storage_errors():
                self._store.note_blind_films(scan.session.id, [link for each, _ in batch for link in each.film.links])
        self._post(partial(self._add, scan, batch))

    def _add(self, scan: Scan, batch: ScanBatch) -> None:
        if scan in self.scans and not scan.stop.is_set() and batch:
            for listed, summary in batch:
                self._analyser.record(listed.film, summary, scan.analyser)
            self.listed.emit(scan, [self.groups.place(listed, scan.session.blind) for listed, _ in batch])
            self.changed.emit()

    def _finish(self, scan: Scan, reads: StoredReads) -> None:
        if scan not in self.scans:
            return
        self.scans.remove(scan)
        self.passed_over = scan.passed_over if scan.named else self.passed_over + scan.passed_over
        self._unlisted |= {} if scan.stop.is_set() else reads
        if not self.scans:
            for key, (label, read) in self._unlisted.items():
                if read.state != "unread":
                    self.groups.add_missing(key, (label, read), scan.session.blind)
            self._unlisted = {}
        self.finished.emit(scan)
        self.changed.emit()
