"""Analysing the worklist's films behind the reader."""

from collections import deque
from collections.abc import Iterable
from functools import partial
from itertools import chain

from cxrviewer.analysis.packs.loading import ModelError
from cxrviewer.analysis.runtimes.devices import GPU_BATCH
from cxrviewer.review.cached_analyser import CachedAnalyser
from cxrviewer.review.storage.result_cache import FilmSummary
from cxrviewer.review.worker import Event, Post, Worker
from cxrviewer.review.worklist import Film


class AnalysisQueue:
    """Lives on the UI thread."""

    def __init__(self, post: Post, engine: CachedAnalyser) -> None:
        self.changed = Event()
        self.paused = False
        self.problem: str | None = None
        self.total = 0
        self._engine = engine
        self._lane = Worker("backlog", post, threads=GPU_BATCH)
        self._waiting: deque[Film] = deque()
        self._urgent: list[Film] = []
        self._busy: set[Film] = set()

    @property
    def left(self) -> int:
        return len(self._waiting)

    def add(self, films: Iterable[Film]) -> None:
        waiting = list(filter(_is_due, films))
        self.total = len(waiting) + (self.total if self._waiting else 0)
        self._waiting.extend(waiting)
        self._next()

    def hurry(self, films: Iterable[Film]) -> None:
        """These go first, even while paused: a study is signed on all of its films."""
        self._urgent = list(films)
        self._next()

    def pause(self, paused: bool) -> None:
        self.paused = paused
        self._next()
        self.changed()

    def use(self, engine: CachedAnalyser) -> None:
        self._engine, self.problem, self._urgent = engine, None, []
        self._waiting.clear()

    def close(self) -> None:
        self._lane.close()

    def _next(self) -> None:
        while self._waiting and not _is_due(self._waiting[0]):
            self._waiting.popleft()
        # A GPU's batches are made of the films that are under way together.
        while not self.problem and len(self._busy) < (GPU_BATCH if self._engine.device.gpu else 1):
            candidates = chain(self._urgent, () if self.paused else self._waiting)
            film = next((film for film in candidates if _is_due(film) and film not in self._busy), None)
            if film is None:
                return
            self._busy.add(film)
            answer = partial(self._answered, film, self._engine)
            self._lane.run(partial(self._engine.glimpse, film), answer, answer)

    def _answered(self, film: Film, engine: CachedAnalyser, answer: FilmSummary | Exception) -> None:
        self._busy.discard(film)
        if engine is self._engine:
            if isinstance(answer, FilmSummary):
                film.glimpse = answer
            elif isinstance(answer, ModelError):
                self.problem = str(answer)
            else:
                film.error = str(answer) or "The file cannot be opened."
        self._next()
        self.changed()


def _is_due(film: Film) -> bool:
    return not (film.glimpse or film.error)
