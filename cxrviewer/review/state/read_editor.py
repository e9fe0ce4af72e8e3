"""The reader's edits to the study on screen. Each shows only after the store has it."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

from psygnal import Signal

from cxrviewer.analysis.results import Point
from cxrviewer.review.reads.measurements import Kind, Measurement, reading
from cxrviewer.review.reads.read import Edit, Read, ReviewError, Undecided
from cxrviewer.review.rendered_film import Picture
from cxrviewer.review.state.analysis_queue import AnalysisQueue
from cxrviewer.review.state.background_store import BackgroundStore
from cxrviewer.review.state.messages import Messages
from cxrviewer.review.state.selection import Selection
from cxrviewer.review.state.sessions import Sessions
from cxrviewer.review.storage.database import StorageError
from cxrviewer.review.worklist import Study

NOT_SAVED = "not saved"


@dataclass(frozen=True)
class Stroke:
    """An undoable change to one measurement."""

    id: str
    before: Measurement | None
    after: Measurement | None


class ReadEditor:
    """Lives on the UI thread."""

    changed = Signal()
    signed = Signal(Study, object)
    """With its LoadedFilm, if it is still on screen, once the signature is on disk."""
    finished = Signal(Study)
    """The reader is done with this study, and wants the next."""
    flag_unanswered = Signal(str)

    def __init__(
        self,
        storage: BackgroundStore,
        sessions: Sessions,
        selection: Selection,
        queue: AnalysisQueue,
        messages: Messages,
    ) -> None:
        self._storage, self._sessions, self._selection = storage, sessions, selection
        self._queue, self._messages = queue, messages
        self.pending = 0
        self.drafts: dict[Study, tuple[int, str]] = {}
        """Notes that have been typed but are not on disk yet, each with its session."""
        self._undo: list[Stroke] = []
        self._redo: list[Stroke] = []
        selection.leaving.connect(self._leave)
        selection.entered.connect(self.reload)

    @property
    def picture(self) -> Picture | None:
        return self._selection.shown.picture if self._selection.shown else None

    def mark(self, label: str, present: bool | None) -> None:
        self.save_notes()
        self._edit(lambda read: read.mark(label, present))

    def note(self) -> str:
        study = self._selection.study
        return "" if study is None else self.drafts[study][1] if study in self.drafts else study.read.note

    def type_note(self, text: str) -> None:
        if self._selection.study:
            self.drafts[self._selection.study] = self._sessions.current.id, text

    def save_notes(self) -> None:
        for study, draft in list(self.drafts.items()):
            self._store(study, draft[0], partial(Read.write, note=draft[1]), partial(self._noted, study, draft))

    def sign(self) -> None:
        """Record the blind read if one is due; otherwise sign, and go on to the next study."""
        study = self._selection.study
        if study is None:
            return
        if study.state == "signed":
            self.finished.emit(study)
        elif study.awaits_analysis and not study.concealed and not self._queue.problem:
            self._refused(ReviewError("The model has not answered yet. Sign again in a moment."), study)
        else:
            note, reader, opinion = self.note(), self._sessions.reader, study.true_opinion()
            summaries = (film.summary for film in study.films if not film.error)
            films = {each.digest: bool(each.opinion.probabilities) for each in summaries if each and opinion}
            blind = study.concealed
            self.save_notes()

            def record(read: Read) -> Read:
                if blind and read.history:
                    return read
                return read.write(note).record("blind" if blind else "signed", reader, opinion, films)

            self._edit(record, None if blind else partial(self._signed, study))

    def amend(self) -> None:
        self._edit(Read.amend)

    def measurements(self) -> list[Measurement]:
        study, picture = self._selection.study, self.picture
        return [each for each in study.read.measurements if each.film == picture.digest] if study and picture else []

    def draft(self, kind: Kind, points: tuple[Point, ...], text: str = "") -> Measurement:
        """A new measurement on the film on screen, not yet kept."""
        assert self.picture is not None
        axis = int(kind == "ctr" and abs(points[1][1] - points[0][1]) > abs(points[1][0] - points[0][0]))
        return Measurement(secrets.token_hex(8), self.picture.digest, kind, points, text, axis)

    def draw(self, measurement: Measurement) -> None:
        """Keep a new or moved measurement."""
        picture = self.picture
        if picture and measurement.film == picture.digest:
            # Read off the UI thread: a large ellipse has millions of pixels.
            self._stroke(
                measurement.id, cache(lambda: replace(measurement, text=reading(measurement, picture.radiograph)))
            )

    def erase(self, id: str) -> None:
        if any(each.id == id for each in self.measurements()):
            self._stroke(id, lambda: None)

    def place_ratio(self) -> bool:
        """Put the model's cardiothoracic ratio on the film, for the reader to correct. False if it has none."""
        analysis = self._selection.shown.analysis if self._selection.shown else None
        if analysis is None or analysis.ctr is None:
            return False
        self.draw(replace(self.draft("ctr", analysis.ctr_points), axis=analysis.turns % 2))
        return True

    def undo(self) -> None:
        self._reverse(self._undo, self._redo)

    def redo(self) -> None:
        self._reverse(self._redo, self._undo)

    def _stroke(self, id: str, after: Callable[[], Measurement | None]) -> None:
        before = next((each for each in self.measurements() if each.id == id), None)
        undo, redo = self._undo, self._redo

        def remember() -> None:
            undo.append(Stroke(id, before, after()))
            redo.clear()

        self._edit(lambda read: read.draw(id, after()), remember)

    def _reverse(self, source: list[Stroke], target: list[Stroke]) -> None:
        if source:
            stroke = source.pop()
            self._edit(
                lambda read: read.draw(stroke.id, stroke.before),
                lambda: target.append(Stroke(stroke.id, stroke.after, stroke.before)),
                lambda: source.append(stroke),
            )

    def _edit(
        self, edit: Edit, then: Callable[[], object] | None = None, otherwise: Callable[[], object] | None = None
    ) -> None:
        study = self._selection.study
        if study and self.picture:
            self._store(study, self._sessions.current.id, edit, then, otherwise)
        elif study:
            self._refused(ReviewError("A read can be changed only while its film is on screen."), study)

    def _store(
        self,
        study: Study,
        session: int,
        edit: Edit,
        then: Callable[[], object] | None,
        otherwise: Callable[[], object] | None = None,
    ) -> None:
        def done(read: Read) -> None:
            self.pending -= 1
            self._accept(study, read)
            if not self.drafts:
                self._messages.clear(NOT_SAVED)
            if then:
                then()

        def failed(error: Exception) -> None:
            self.pending -= 1
            if otherwise:
                otherwise()
            self.reload()
            self._refused(error, study)

        self.pending += 1
        self._storage.run(partial(self._storage.store.edit, session, study.key, study.label, edit), done, failed)

    def _noted(self, study: Study, draft: tuple[int, str]) -> None:
        if self.drafts.get(study) == draft:
            del self.drafts[study]
            if not self.drafts:
                self._messages.clear(NOT_SAVED)
            self.changed.emit()

    def _signed(self, study: Study) -> None:
        self.signed.emit(study, self._selection.shown if study is self._selection.study else None)
        self.finished.emit(study)

    def reload(self) -> None:
        """Fetch the read on screen from the store, where another window may have changed it."""
        if (study := self._selection.study) is None:
            return
        session, label, store = self._sessions.current.id, study.label, self._storage.store

        def look() -> Read:
            read = store.look(session, study.key)
            if study.last_label and label.paths.keys() != study.last_label.paths.keys():
                store.relabel(session, study.key, label)
            return read

        self._storage.run(look, partial(self._accept, study))

    def _accept(self, study: Study, read: Read) -> None:
        if read != study.read:
            study.read = read
            self.changed.emit()

    def _refused(self, error: Exception, study: Study) -> None:
        if isinstance(error, StorageError):
            self._messages.alarm(f"Not saved. {error}", NOT_SAVED)
        else:
            self._messages.say(str(error))
        if isinstance(error, Undecided) and study is self._selection.study:
            self.flag_unanswered.emit(error.label)

    def _leave(self) -> None:
        self.save_notes()
        self._undo, self._redo = [], []
