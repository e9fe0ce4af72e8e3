"""Analysing the worklist's films one after another, behind the reader."""

from collections import deque
from collections.abc import Iterable
from functools import partial

from cxrviewer.analysis.packs import ModelError
from cxrviewer.review.cache import Glimpse
from cxrviewer.review.engine import Engine
from cxrviewer.review.lanes import Event, Lane, Post
from cxrviewer.review.worklist import Film


class Backlog:
    """Lives on the UI thread."""

    def __init__(self, post: Post, engine: Engine) -> None:
        self.changed = Event()
        self.paused = False
        self.problem: str | None = None
        self.total = 0
        self._engine = engine
        self._lane = Lane("backlog", post)
        self._waiting: deque[Film] = deque()
        self._urgent: list[Film] = []
        self._busy = False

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

    def use(self, engine: Engine) -> None:
        self._engine, self.problem, self._urgent = engine, None, []
        self._waiting.clear()

    def close(self) -> None:
        self._lane.close()

    def _next(self) -> None:
        while self._waiting and not _is_due(self._waiting[0]):
            self._waiting.popleft()
        film = next(filter(_is_due, self._urgent), None)
        if film is None and self._waiting and not self.paused:
            film = self._waiting[0]
        if film and not self._busy and not self.problem:
            self._busy = True
            answer = partial(self._answered, film, self._engine)
            self._lane.run(partial(self._engine.glimpse, film), answer, answer)

    def _answered(self, film: Film, engine: Engine, answer: Glimpse | Exception) -> None:
        self._busy = False
        if engine is self._engine:
            if isinstance(answer, Glimpse):
                film.glimpse = answer
            elif isinstance(answer, ModelError):
                self.problem = str(answer)
            else:
                film.error = str(answer) or "The file cannot be opened."
        self._next()
        self.changed()


def _is_due(film: Film) -> bool:
    return not (film.glimpse or film.error)
