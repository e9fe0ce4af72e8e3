"""The films on screen and those likely to be next: opened and analysed ahead of the reader."""

from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from cxrviewer.analysis.results import Analysis, Finding
from cxrviewer.review.cached_analyser import CachedAnalyser, Examined
from cxrviewer.review.rendered_film import Picture, open_picture
from cxrviewer.review.worker import Event, Post, Worker
from cxrviewer.review.worklist import Film, Study


@dataclass(eq=False)
class LoadedFilm:
    """A film with its own picture and its own result.

    A result is only ever stored on the LoadedFilm whose picture it was computed from, and the window draws image and
    result from one LoadedFilm. That is why a late answer cannot meet another film.
    """

    study: Study
    film: Film
    picture: Picture | None = None
    forced: bool = False
    problem: str | None = None
    _examined: Examined | None = None
    _explained: dict[tuple[Finding, str], Finding | None] = field(default_factory=dict)
    """By the finding itself, so that no other analysis can meet one. None if it could not be had."""
    _request: Future[Any] | None = None

    @property
    def examined(self) -> Examined | None:
        return None if self.study.concealed else self._examined

    @property
    def analysis(self) -> Analysis | None:
        return self.examined.analysis if self.examined else None

    def explained(self, finding: Finding, method: str) -> Finding | None:
        return self._explained.get((finding, method))

    def awaits(self, finding: Finding, method: str) -> bool:
        return (finding, method) not in self._explained


class FilmLoader:
    """Lives on the UI thread. `changed` is called with a LoadedFilm that has more to show."""

    def __init__(self, post: Post, engine: CachedAnalyser) -> None:
        self.changed, self.failed = Event(), Event()
        self._engine = engine
        self._wanted: dict[Film, LoadedFilm] = {}
        self._opening = Worker("open", post, threads=2)
        self._analysing = Worker("analyse", post)
        self._explaining = Worker("explain", post)
        self._is_explaining = False

    def want(self, films: list[tuple[Study, Film]]) -> None:
        """Hold these films ready, the first first, and let go of all others."""
        before = self._wanted
        self._wanted = {film: before.get(film) or LoadedFilm(study, film) for study, film in films}
        for shown in before.values():
            if shown._request and shown._request.cancel():
                shown._request = None
        for shown in self._wanted.values():
            self._advance(shown)

    def shown(self, film: Film) -> LoadedFilm:
        return self._wanted[film]

    def use(self, engine: CachedAnalyser) -> None:
        self._engine = engine
        for shown in self._wanted.values():
            self._analyse_again(shown)

    def force(self, shown: LoadedFilm) -> None:
        shown.forced = True
        self._analyse_again(shown)

    def explain(self, shown: LoadedFilm, label: str, method: str) -> None:
        """One at a time, and none queued: when `changed` comes, ask again for whatever is on screen then."""
        finding = shown.analysis.finding(label) if shown.analysis else None
        engine, picture = self._engine, shown.picture
        if self._is_explaining or not (finding and picture and shown.awaits(finding, method)):
            return

        def answered(answer: Finding | Exception) -> None:
            self._is_explaining = False
            shown._explained[finding, method] = answer if isinstance(answer, Finding) else None
            if isinstance(answer, Exception):
                self.failed(answer)
            for each in self._wanted.values():
                self.changed(each)

        self._is_explaining = True
        self._explaining.run(lambda: engine.load().explain(picture.rendering, finding, method), answered, answered)

    def close(self) -> None:
        for lane in (self._opening, self._analysing, self._explaining):
            lane.close()

    def _analyse_again(self, shown: LoadedFilm) -> None:
        shown._examined = shown.problem = None
        self._advance(shown)

    def _advance(self, shown: LoadedFilm) -> None:
        film = shown.film
        if shown._request or film.error or self._wanted.get(film) is not shown:
            return
        if shown.picture is None:
            done, failed = partial(self._opened, shown), partial(self._unreadable, shown)
            shown._request = self._opening.run(partial(open_picture, film), done, failed)
        elif shown._examined is None and shown.problem is None:
            answer = partial(self._answered, shown, self._engine, shown.forced)
            work = partial(self._engine.examine, film, shown.picture, shown.forced)
            shown._request = self._analysing.run(work, answer, answer)

    def _opened(self, shown: LoadedFilm, picture: Picture) -> None:
        shown.picture = picture
        self._settle(shown)

    def _unreadable(self, shown: LoadedFilm, error: Exception) -> None:
        shown.film.error = str(error) or "The file cannot be opened."
        self._settle(shown)

    def _answered(self, shown: LoadedFilm, engine: CachedAnalyser, forced: bool, answer: Examined | Exception) -> None:
        if engine is self._engine and forced == shown.forced:
            if isinstance(answer, Examined):
                shown._examined, shown.film.glimpse = answer, answer.glimpse
            else:
                shown.problem = str(answer) or "The analysis failed."
        self._settle(shown)

    def _settle(self, shown: LoadedFilm) -> None:
        shown._request = None
        self._advance(shown)
        self.changed(shown)
