"""A session's studies, filled from the disk as a scan goes."""

import threading
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from psygnal import Signal

from cxrviewer.analysis.packs.loading import ModelError
from cxrviewer.imaging import Location, PassedOver
from cxrviewer.review.cached_analyser import CachedAnalyser
from cxrviewer.review.listing import list_films
from cxrviewer.review.reads.read import Read
from cxrviewer.review.state.active_analyser import ActiveAnalyser
from cxrviewer.review.storage.result_cache import FilmSummary
from cxrviewer.review.storage.store import EVERYDAY, Session, Store, StudyLabel
from cxrviewer.review.worker import Post, Worker
from cxrviewer.review.worklist import Film, Study

BATCH_SECONDS = 0.1
Reads = dict[str, tuple[StudyLabel, Read]]


@dataclass(eq=False)
class Scan:
    paths: Sequence[Path]
    analyser: CachedAnalyser
    stop: threading.Event = field(default_factory=threading.Event)
    passed_over: Counter[str] = field(default_factory=Counter)


class StudyIndex:
    """Lives on the UI thread. `listed` is called with a scan and its latest (study, film) pairs, then `finished`."""

    listed = Signal(Scan, list)
    finished = Signal(Scan)
    changed = Signal()
    failed = Signal(Exception)

    def __init__(self, post: Post, store: Store, analyser: ActiveAnalyser) -> None:
        self._analyser = analyser
        self.studies: dict[str, Study] = {}
        self.scans: list[Scan] = []
        self.passed_over: Counter[str] = Counter()
        self._post = post
        self._store = store
        self._worker = Worker("scan", post, threads=2)
        self._places: dict[Location, tuple[Study, Film]] = {}

    def scan(self, paths: Sequence[Path], session: Session) -> Scan:
        scan = Scan(paths, self._analyser.current)
        self.scans.append(scan)
        done = partial(self._finish, scan, session)

        def failed(error: Exception) -> None:
            done({})
            self.failed.emit(error)

        self._worker.run(partial(self._walk, scan, session), done, failed)
        self.changed.emit()
        return scan

    def stop(self) -> None:
        for scan in self.scans:
            scan.stop.set()

    def clear(self) -> None:
        self.stop()
        self.studies, self.scans, self._places, self.passed_over = {}, [], {}, Counter()

    def close(self) -> None:
        self.stop()
        self._worker.close()

    def _walk(self, scan: Scan, session: Session) -> Reads:
        """Runs on a background thread."""
        reads = self._store.reads(session.id)
        batch: list[tuple[str, Film, FilmSummary | None]] = []
        posted_at = 0.0
        for entry in list_films(scan.paths):
            if scan.stop.is_set():
                break
            if isinstance(entry, PassedOver):
                scan.passed_over[entry.reason] += 1
                continue
            # The first film goes to the screen without waiting for the models to be checked.
            summary = None
            if posted_at:
                with suppress(ModelError):
                    summary = scan.analyser.remembered(entry[1])
            batch.append((*entry, summary))
            if time.monotonic() - posted_at > BATCH_SECONDS:
                self._post(partial(self._add, scan, session, batch, reads))
                batch, posted_at = [], time.monotonic()
        self._post(partial(self._add, scan, session, batch, reads))
        return reads

    def _add(
        self, scan: Scan, session: Session, batch: list[tuple[str, Film, FilmSummary | None]], reads: Reads
    ) -> None:
        if scan in self.scans and not scan.stop.is_set() and batch:
            for _, film, summary in batch:
                self._analyser.record(film, summary, scan.analyser)
            self.listed.emit(scan, [self._place(key, film, session, reads) for key, film, _ in batch])
            self.changed.emit()

    def _place(self, key: str, film: Film, session: Session, reads: Reads) -> tuple[Study, Film]:
        if known := self._places.get(film.location):
            study, listed = known
            if listed.stamp == film.stamp and not listed.error:
                return known
            study.last_label = study.label
            study.films.remove(listed)
            if not study.films and study.read.state == "unread":
                del self.studies[study.key]
        if key not in self.studies:
            label, read = reads.get(key, (None, Read()))
            self.studies[key] = Study(key, [], session.blind, read, label)
        study = self.studies[key]
        study.add(film)
        self._places[film.location] = study, film
        return study, film

    def _finish(self, scan: Scan, session: Session, reads: Reads) -> None:
        if scan not in self.scans:
            return
        self.scans.remove(scan)
        self.passed_over = scan.passed_over
        # A read outlives its films. The everyday session holds reads from everywhere, so it lists only this place's.
        roots = tuple(map(str, scan.paths))
        for key, (label, read) in () if scan.stop.is_set() or self.scans else reads.items():
            belongs = session.name != EVERYDAY or any(path.startswith(roots) for path in label.paths)
            if key not in self.studies and belongs and read.state != "unread":
                self.studies[key] = Study(key, [], session.blind, read, label)
        self.finished.emit(scan)
        self.changed.emit()
