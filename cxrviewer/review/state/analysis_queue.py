"""Analysing the worklist's films behind the reader."""

from collections import deque
from collections.abc import Iterable
from functools import partial
from itertools import chain

from psygnal import Signal

from cxrviewer.analysis.packs.loading import ModelError
from cxrviewer.analysis.runtimes.devices import GPU_BATCH
from cxrviewer.review.cached_analyser import CachedAnalyser
from cxrviewer.review.state.active_analyser import ActiveAnalyser
from cxrviewer.review.state.study_index import Scan, StudyIndex
from cxrviewer.review.storage.result_cache import FilmSummary
from cxrviewer.review.worker import Post, Worker
from cxrviewer.review.worklist import Film, Study


class AnalysisQueue:
    """Lives on the UI thread."""

    changed = Signal()

    def __init__(self, post: Post, analyser: ActiveAnalyser, index: StudyIndex) -> None:
        self.paused = False
        self.problem: str | None = None
        self.total = 0
        self._post = post
        self._closed = False
        self._analyser, self._index = analyser, index
        self._worker = Worker("queue", post, threads=GPU_BATCH)
        self._waiting: deque[Film] = deque()
        self._urgent: list[Film] = []
        self._busy: set[Film] = set()
        analyser.changed.connect(self.restart)
        index.listed.connect(self._listed)

    @property
    def left(self) -> int:
        return len(self._waiting)

    def _add(self, films: Iterable[Film]) -> None:
        waiting = [film for film in films if _is_due(film) and not film.is_reference]
        self.total = len(waiting) + (self.total if self._waiting else 0)
        self._waiting.extend(waiting)
        # Later, so that the film on screen is opened first.
        self._post(self._next)

    def prioritise(self, films: Iterable[Film]) -> None:
        """These go first, even while paused: a study is signed on all of its films."""
        self._urgent = list(films)
        self._next()

    def pause(self, paused: bool) -> None:
        self.paused = paused
        self._next()
        self.changed.emit()

    @property
    def is_working(self) -> bool:
        """Whether films are still being listed, or remain to be analysed."""
        return bool(self._index.scans or (self.left and not self.problem))

    @property
    def is_stopped(self) -> bool:
        return self.paused and not self._index.scans

    def stop_or_resume(self) -> None:
        """Stopping also ends the scans."""
        self.pause(not self.is_stopped)
        self._index.stop()

    def restart(self) -> None:
        self.problem, self._urgent = None, []
        self._waiting.clear()
        self._add(film for study in self._index.studies.values() for film in study.films)

    def close(self) -> None:
        self._closed = True
        self._worker.close()

    def _listed(self, scan: Scan, placed: list[tuple[Study, Film]]) -> None:
        self._add(film for _, film in placed)

    def _next(self) -> None:
        while self._waiting and not _is_due(self._waiting[0]):
            self._waiting.popleft()
        # A GPU's batches are made of the films that are under way together.
        while not (self.problem or self._closed) and len(self._busy) < (GPU_BATCH if self._analyser.device.gpu else 1):
            candidates = chain(self._urgent, () if self.paused else self._waiting)
            film = next((film for film in candidates if _is_due(film) and film not in self._busy), None)
            if film is None:
                return
            self._busy.add(film)
            answer = partial(self._answered, film, self._analyser.current)
            self._worker.run(partial(self._analyser.current.summarise, film), answer, answer)

    def _answered(self, film: Film, analyser: CachedAnalyser, answer: FilmSummary | Exception) -> None:
        self._busy.discard(film)
        if analyser is self._analyser.current:
            if isinstance(answer, FilmSummary):
                self._analyser.record(film, answer, analyser)
            elif isinstance(answer, ModelError):
                self.problem = str(answer)
            else:
                film.error = str(answer) or "The file cannot be opened."
        self._next()
        self.changed.emit()


def _is_due(film: Film) -> bool:
    return not (film.summary or film.error)
