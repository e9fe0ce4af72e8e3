"""The films on screen and those likely to be next: opened and analysed ahead of the reader."""

import time
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from psygnal import Signal

from cxrviewer.analysis.burned_in import Box, find_text
from cxrviewer.analysis.results import Analysis, Finding
from cxrviewer.review.cached_analyser import CachedAnalyser, Examined
from cxrviewer.review.reads.measurements import Measurement
from cxrviewer.review.rendered_film import Picture, open_picture
from cxrviewer.review.state.active_analyser import ActiveAnalyser
from cxrviewer.review.state.display_options import DisplayOptions
from cxrviewer.review.worker import Post, Worker
from cxrviewer.review.worklist import Film, Study

AHEAD_PAUSE_SECONDS = 0.1
"""A new study is drawn first: opening the next one takes every core of a small computer."""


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
    text_boxes: list[Box] | None = None
    """Where text is burned in. It is looked for only while identity is hidden."""
    passing_marks: dict[str, Measurement] = field(default_factory=dict)
    """By id, what the reader has measured on it as a prior. These are no part of any read."""
    _is_seeking_text: bool = False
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

    def drawable(self, hide_identity: bool) -> Picture | None:
        """Without identity, no pixel shows until the text among them has been found."""
        return None if self.film.error or (hide_identity and self.text_boxes is None) else self.picture

    def explained(self, finding: Finding, method: str) -> Finding | None:
        return self._explained.get((finding, method))

    def awaits(self, finding: Finding, method: str) -> bool:
        return (finding, method) not in self._explained


class FilmLoader:
    """Lives on the UI thread. `changed` is called with a LoadedFilm that has more to show."""

    changed = Signal(LoadedFilm)
    failed = Signal(Exception)

    def __init__(self, post: Post, analyser: ActiveAnalyser, display: DisplayOptions) -> None:
        self._analyser, self._display = analyser, display
        self._wanted: dict[Film, LoadedFilm] = {}
        self._ahead: set[Film] = set()
        self._opening = Worker("open", post, threads=2)
        self._analysing = Worker("analyse", post)
        self._explaining = Worker("explain", post)
        self._seeking_text = Worker("text", post)
        self._pausing = Worker("pause", post)
        self._is_explaining = self._is_pausing = self._has_opened = False
        analyser.changed.connect(self._analyse_all_again)
        display.changed.connect(self._hide_text)

    def want(self, films: list[tuple[Study, Film]], ahead: Sequence[tuple[Study, Film]] = ()) -> None:
        """Hold these films ready, the first first, and let go of all others. Those `ahead` are not on screen yet."""
        before = self._wanted
        self._wanted, self._ahead = {}, {film for _, film in ahead} - {film for _, film in films}
        for study, film in dict.fromkeys([*films, *ahead]):
            kept = before.get(film)
            self._wanted[film] = kept if kept and kept.study is study else LoadedFilm(study, film)
        for loaded in before.values():
            if loaded._request and loaded._request.cancel():
                loaded._request = None
        for _, film in films:
            self._advance(self._wanted[film])
        self._hide_text()
        self._pause()

    def _pause(self) -> None:
        if self._ahead and not self._is_pausing:
            self._is_pausing = True
            self._pausing.run(partial(time.sleep, AHEAD_PAUSE_SECONDS), self._advance_all, self._advance_all)

    def _advance_all(self, nothing: object) -> None:
        """Not while the models load, or are about to for the first films: that takes twice their usual memory."""
        self._is_pausing = False
        on_screen = (loaded for film, loaded in self._wanted.items() if film not in self._ahead)
        self._has_opened = self._has_opened or all(each.picture or each.film.error for each in on_screen)
        if self._analyser.current.is_loading or not self._has_opened:
            return self._pause()
        for loaded in self._wanted.values():
            self._advance(loaded)

    def loaded(self, film: Film) -> LoadedFilm:
        return self._wanted[film]

    def _analyse_all_again(self) -> None:
        for loaded in self._wanted.values():
            self._analyse_again(loaded)

    def force(self, loaded: LoadedFilm) -> None:
        loaded.forced = True
        self._analyse_again(loaded)

    def explain(self, loaded: LoadedFilm, finding: Finding, method: str) -> None:
        """One at a time, and none queued: when `changed` comes, ask again for whatever is on screen then."""
        analyser, picture = self._analyser.current, loaded.picture
        if self._is_explaining or not (picture and loaded.awaits(finding, method)):
            return

        def answered(answer: Finding | Exception) -> None:
            self._is_explaining = False
            loaded._explained[finding, method] = answer if isinstance(answer, Finding) else None
            if isinstance(answer, Exception):
                self.failed.emit(answer)
            for each in self._wanted.values():
                self.changed.emit(each)

        self._is_explaining = True
        self._explaining.run(lambda: analyser.load().explain(picture.rendering, finding, method), answered, answered)

    def find_text(self, loaded: LoadedFilm) -> None:
        picture = loaded.picture
        if picture is None or loaded.text_boxes is not None or loaded._is_seeking_text:
            return

        def seek() -> list[Box] | None:
            return find_text(picture.rendering) if self._wanted.get(loaded.film) is loaded else None

        def answered(answer: list[Box] | Exception | None) -> None:
            loaded._is_seeking_text = False
            if isinstance(answer, Exception):
                self.failed.emit(answer)
                answer = [(0, 0, picture.radiograph.width, picture.radiograph.height)]
            loaded.text_boxes = answer
            self.changed.emit(loaded)

        loaded._is_seeking_text = True
        self._seeking_text.run(seek, answered, answered)

    def _hide_text(self) -> None:
        for loaded in self._wanted.values() if self._display.hide_identity else ():
            self.find_text(loaded)

    def close(self) -> None:
        for worker in (self._opening, self._analysing, self._explaining, self._seeking_text, self._pausing):
            worker.close()

    def _analyse_again(self, loaded: LoadedFilm) -> None:
        loaded._examined = loaded.problem = None
        self._advance(loaded)

    def _advance(self, loaded: LoadedFilm) -> None:
        film = loaded.film
        if loaded._request or film.error or self._wanted.get(film) is not loaded:
            return
        if loaded.picture is None:
            done, failed = partial(self._opened, loaded), partial(self._unreadable, loaded)
            # Packing takes a moment, which the film that the reader is waiting for is spared.
            work = partial(open_picture, film, packed=film is not next(iter(self._wanted)))
            loaded._request = self._opening.run(work, done, failed)
        elif loaded._examined is None and loaded.problem is None:
            answer = partial(self._answered, loaded, self._analyser.current, loaded.forced)
            examine = partial(self._analyser.current.examine, film, loaded.picture, loaded.forced)
            loaded._request = self._analysing.run(examine, answer, answer)

    def _opened(self, loaded: LoadedFilm, picture: Picture) -> None:
        loaded.picture = picture
        self._hide_text()
        self._finish_step(loaded)

    def _unreadable(self, loaded: LoadedFilm, error: Exception) -> None:
        loaded.film.error = str(error) or "The file cannot be opened."
        self._finish_step(loaded)

    def _answered(
        self, loaded: LoadedFilm, analyser: CachedAnalyser, forced: bool, answer: Examined | Exception
    ) -> None:
        if analyser is self._analyser.current and forced == loaded.forced:
            if isinstance(answer, Examined):
                loaded._examined = answer
                self._analyser.record(loaded.film, answer.summary, analyser)
            else:
                loaded.problem = str(answer) or "The analysis failed."
        self._finish_step(loaded)

    def _finish_step(self, loaded: LoadedFilm) -> None:
        loaded._request = None
        self._advance(loaded)
        self.changed.emit(loaded)
