"""Signing, and what makes it deliberate."""

import math
import time
from collections.abc import Iterable
from functools import partial
from weakref import WeakKeyDictionary

from psygnal import Signal

from cxrviewer.errors import UserError
from cxrviewer.review.reads.read import Read
from cxrviewer.review.state.analysis_queue import AnalysisQueue
from cxrviewer.review.state.film_loader import LoadedFilm
from cxrviewer.review.state.read_editor import ReadEditor
from cxrviewer.review.state.selection import Selection
from cxrviewer.review.state.sessions import Sessions
from cxrviewer.review.worklist import Film, Study

PAUSE_SECONDS = 0.4
"""Nothing is signed this soon after Enter was last pressed, or after an image first showed."""


class ReaderUnnamed(UserError):
    """Nobody has said whose signature this would be."""


class Signing:
    """Lives on the UI thread."""

    finished = Signal(Study)
    """The reader is done with this study, and wants the next."""
    confidence_due = Signal()
    """The read is ready to be recorded, once `sign` is given the confidences that the session asks for."""

    def __init__(self, sessions: Sessions, selection: Selection, editor: ReadEditor, queue: AnalysisQueue) -> None:
        self._sessions, self._selection, self._editor, self._queue = sessions, selection, editor, queue
        self._shown_at: dict[Film, float] = {}
        self._pressed_at = self._recorded_at = -math.inf
        self._earlier_visits: WeakKeyDictionary[Study, float] = WeakKeyDictionary()
        selection.leaving.connect(self._leave)

    def note_shown(self, films: Iterable[LoadedFilm]) -> None:
        """These films' pixels are on screen."""
        for loaded in films:
            if loaded.study is self._selection.study:
                self._shown_at.setdefault(loaded.film, time.monotonic())

    def note_press(self) -> None:
        """Enter was pressed for something else, such as to close a dialog."""
        self._pressed_at = time.monotonic()

    def sign(self, confirmed: bool = False, confidence: dict[str, int] | None = None) -> None:
        """Record the blind read if one is due; otherwise sign, and go on to the next study.

        `confirmed` says that the reader has just answered a question about signing, so that no pause is called for.
        """
        study, since = self._selection.study, time.monotonic() - max([self._pressed_at, *self._shown_at.values()])
        self.note_press()
        if study is None:
            return
        if study.state == "signed":
            return self.finished.emit(study)
        if since < PAUSE_SECONDS and not confirmed:
            raise UserError("Not signed: that came too soon. Look over the report, then press Enter.")
        films = [film for film in study.films if not film.error]
        self._check_shown(study, films)
        if study.awaits_analysis and not study.concealed and not self._queue.problem:
            raise UserError("The model has not answered yet. Sign again in a moment.")
        if not (reader := self._sessions.reader):
            self._editor.preview().check_signable(study.opinion)
            raise ReaderUnnamed("Not signed: a signature needs your name.")
        covered = {film.digest: bool(film.summary and film.summary.opinion.probabilities) for film in films}
        design, preview = self._sessions.current.design, self._editor.preview()
        if not study.outgrew(preview.latest("signed")) and preview.without_amendment():
            return self._editor.edit(lambda read: read.without_amendment() or read, partial(self.finished.emit, study))
        if design.rated and confidence is None:
            preview.check_signable(study.opinion)
            return self.confidence_due.emit()
        seconds = round(self._seconds_on(study), 1) if design.timed else None
        record = partial(Read.record, reader=reader, films=covered, confidence=confidence or {}, seconds=seconds)
        if self._is_blind_read_due(study):
            blind = partial(record, kind="blind", opinion=study.true_opinion())
            self._editor.edit(lambda read: read if read.history else blind(read), partial(self._restart_clock, study))
        else:
            sign = partial(record, kind="signed", opinion=study.opinion, withheld=study.blind and study.concealed)
            self._editor.edit(sign, partial(self._signed, study))

    def button_text(self) -> str:
        study = self._selection.study
        if study and study.read.signed:
            return "Amend (E)"
        if study and self._is_blind_read_due(study):
            return "Record my blind read (Enter)"
        return "Sign the addendum (Enter)" if study and study.read.signatures else "Sign, next (Enter)"

    def status(self, hide_identity: bool) -> str:
        """Who signed the read on screen, or who would."""
        read = self._selection.study.read if self._selection.study else Read()
        if signature := read.latest("signed"):
            when = "" if hide_identity else f", {signature.at[:16].replace('T', ' ')}"
            return f"{'Signed' if read.signed else 'Amending the report signed'} by {signature.reader}{when}"
        return f"Not signed. Reader: {self._sessions.reader}" if self._sessions.reader else "Not signed"

    def _is_blind_read_due(self, study: Study) -> bool:
        """Where the model is withheld, the signed read is the blind one."""
        return study.blind and study.concealed and not self._sessions.current.design.withhold

    def _seconds_on(self, study: Study) -> float:
        """On screen since its last revision, over all visits."""
        now = time.monotonic()
        since = max(self._recorded_at, min(self._shown_at.values(), default=now))
        return self._earlier_visits.get(study, 0) + now - since

    def _restart_clock(self, study: Study) -> None:
        self._earlier_visits.pop(study, None)
        if study is self._selection.study:
            self._recorded_at = time.monotonic()

    def _check_shown(self, study: Study, films: list[Film]) -> None:
        if unseen := next((film for film in films if film not in self._shown_at), None):
            self._selection.select(study, unseen)
            raise UserError(f"Not signed: image {study.films.index(unseen) + 1} had not been shown. Here it is.")

    def _signed(self, study: Study) -> None:
        self._restart_clock(study)
        self._editor.signed.emit(study, self._selection.shown if study is self._selection.study else None)
        self.finished.emit(study)

    def _leave(self) -> None:
        if (study := self._selection.study) and not study.read.signed:
            self._earlier_visits[study] = self._seconds_on(study)
        self._shown_at.clear()
