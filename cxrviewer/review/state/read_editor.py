"""The reader's edits to the study on screen. Each shows only after the store has it; typing shows at once."""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from psygnal import Signal

from cxrviewer.analysis.results import Point
from cxrviewer.errors import UserError
from cxrviewer.review.reads.measurements import Kind, Measurement, reading
from cxrviewer.review.reads.merging import merge
from cxrviewer.review.reads.read import Edit, Read, UnansweredFlag
from cxrviewer.review.reads.reader_report import ReportEdit
from cxrviewer.review.reads.sentences import SectionName, Sentences, StudyFacts
from cxrviewer.review.rendered_film import Picture
from cxrviewer.review.state.background_store import BackgroundStore
from cxrviewer.review.state.messages import Messages
from cxrviewer.review.state.selection import Selection
from cxrviewer.review.state.sessions import Sessions
from cxrviewer.review.state.undo_history import UndoHistory, UndoStep
from cxrviewer.review.storage.database import StorageError
from cxrviewer.review.storage.store import StudyLabel
from cxrviewer.review.worklist import Study

NOT_SAVED = "not saved"


@dataclass(frozen=True)
class TypedText:
    """Sections of a report that have been typed, but are not on disk yet."""

    session: int
    facts: StudyFacts
    sections: dict[SectionName, tuple[str, Sentences]]
    """Each with the composed sentences that it held, which an edit on its way to the store may change."""

    def applied(self, read: Read) -> Read:
        read = read.within(self.facts)
        report = read.report
        for name, (text, composed) in self.sections.items():
            if name in report.editable:
                report = report.write(name, merge(text, composed, report.composed.get(name, {}))[0])
            else:  # another window signed meanwhile
                report = report.write("addendum", f"{report.section('addendum')}\n{text}".strip())
        return read.edit_report(lambda _: report)


class ReadEditor:
    """Lives on the UI thread."""

    changed = Signal()
    signed = Signal(Study, object)
    """With its LoadedFilm, if it is still on screen, once the signature is on disk."""
    flag_unanswered = Signal(str)

    def __init__(self, storage: BackgroundStore, sessions: Sessions, selection: Selection, messages: Messages) -> None:
        self._storage, self._sessions, self._selection, self._messages = storage, sessions, selection, messages
        self.pending = 0
        self.drafts: dict[Study, TypedText] = {}
        self._history = UndoHistory()
        self._looked_up: tuple[Study, StudyLabel] | None = None
        selection.leaving.connect(self._leave)
        selection.changed.connect(self._follow_films)

    @property
    def picture(self) -> Picture | None:
        return self._selection.picture

    def read(self) -> Read:
        """The read on screen, with the text that is still being typed."""
        study = self._selection.study
        if study is None:
            return Read()
        return self.drafts[study].applied(study.read) if study in self.drafts and not study.read.signed else study.read

    def preview(self) -> Read:
        """The read as it would be signed: with what the files and the prior put into its report."""
        return self.read().within(self._selection.facts()) if self.picture else self.read()

    def edit_report(self, edit: ReportEdit, said: str = "") -> None:
        """`said` tells the reader what was done, once it is."""
        self.edit(lambda read: read.edit_report(edit), partial(self._messages.say, said) if said else None)

    def type_text(self, name: SectionName, text: str) -> None:
        if study := self._selection.study:
            earlier = self.drafts[study].sections if study in self.drafts else {}
            sections = earlier | {name: (text, self.preview().report.composed.get(name, {}))}
            self.drafts[study] = TypedText(self._sessions.current.id, self._selection.facts(), sections)

    def save_text(self) -> None:
        for study, typed in list(self.drafts.items()):
            self._submit(study, typed.session, None)

    def amend(self) -> None:
        self.edit(Read.amend)

    def measurements(self) -> list[Measurement]:
        study, picture = self._selection.study, self.picture
        return [each for each in study.read.measurements if each.film == picture.digest] if study and picture else []

    def draft(self, kind: Kind, points: tuple[Point, ...], text: str = "", on: Picture | None = None) -> Measurement:
        """A new measurement, not yet kept, on that picture or else the main one."""
        picture = on or self.picture
        assert picture is not None
        axis = int(kind == "ctr" and abs(points[1][1] - points[0][1]) > abs(points[1][0] - points[0][0]))
        return Measurement(secrets.token_hex(8), picture.digest, kind, points, text, axis)

    def draw(self, measurement: Measurement, then: Callable[[], object] | None = None) -> None:
        """Keep a new or moved measurement."""
        if picture := self._selection.picture_of(measurement.film):
            # Read off the UI thread: a large ellipse has millions of pixels.
            def draw(read: Read) -> Read:
                return read.draw(measurement.id, replace(measurement, text=reading(measurement, picture.radiograph)))

            self.edit(draw, then)

    def erase(self, id: str) -> None:
        self.edit(lambda read: read.draw(id, None))

    def undo(self) -> None:
        self._after_pending(lambda history: self._reverse(history.done, history.undone))

    def redo(self) -> None:
        self._after_pending(lambda history: self._reverse(history.undone, history.done))

    def undo_since(self, moment: float, said: str) -> None:
        """Take back every edit that was asked for since that moment of `time.monotonic`, and say so."""

        def undo(history: UndoHistory) -> None:
            if history.gather_since(moment):
                self._reverse(history.done, [])
            self._messages.say(said)

        self._after_pending(undo)

    def edit(self, edit: Edit, then: Callable[[], object] | None = None) -> None:
        """The report's text is brought up to date with the study before the edit, and after it."""
        study, facts = self._selection.study, self._selection.facts()
        if study and self.picture:
            self._submit(study, self._sessions.current.id, lambda read: edit(read.within(facts)).within(facts), then)
        elif study:
            self._messages.say("A read can be changed only while its film is on screen.")

    def reload(self) -> None:
        """Fetch the read on screen from the store, where another window may have changed it."""
        if study := self._selection.study:
            look = partial(self._storage.store.look, self._sessions.current.id, study.key, study.label)
            self._storage.run(look, partial(self._accept, study))

    def _follow_films(self) -> None:
        """The store learns where the films are once their pixels are known, so that a moved one is not listed twice."""
        study = self._selection.study
        if study and self._looked_up != (now := (study, study.label)):
            self._looked_up = now
            self.reload()

    def _submit(self, study: Study, session: int, edit: Edit | None, then: Callable[[], object] | None = None) -> None:
        """Typed text goes to the store with the edit, so that nothing is signed without it."""
        typed, history, at = self.drafts.get(study), self._history, time.monotonic()
        found: list[Read] = []

        def apply(read: Read) -> Read:
            found.append(read)
            read = typed.applied(read) if typed and not (edit and read.signed) else read
            return edit(read) if edit else read

        def stored(read: Read) -> None:
            if self.drafts.get(study) is typed and not found[0].signed:
                self.drafts.pop(study, None)
            if study is self._selection.study:
                history.add(UndoStep(found[0], read, at, typing=edit is None))

        self._store(study, session, apply, stored, then)

    def _store(
        self,
        study: Study,
        session: int,
        edit: Edit,
        stored: Callable[[Read], object],
        then: Callable[[], object] | None = None,
    ) -> None:
        def done(read: Read) -> None:
            self.pending -= 1
            stored(read)
            study.keyed = True
            self._accept(study, read)
            if not self.drafts:
                self._messages.clear(NOT_SAVED)
            if then:
                then()

        def failed(error: Exception) -> None:
            self.pending -= 1
            self.reload()
            self._refused(error, study)

        self.pending += 1
        self._storage.run(partial(self._storage.store.edit, session, study.key, study.label, edit), done, failed)

    def _after_pending(self, act: Callable[[UndoHistory], object]) -> None:
        history = self._history

        def caught_up(nothing: None) -> None:
            self.pending -= 1
            if history is self._history:
                act(history)

        self.save_text()
        self.pending += 1
        self._storage.run(lambda: None, caught_up)

    def _reverse(self, source: list[UndoStep], target: list[UndoStep]) -> None:
        if source and (study := self._selection.study):
            step = source.pop()
            self._store(study, self._sessions.current.id, step.undone, lambda read: target.append(step.reversed()))

    def _accept(self, study: Study, read: Read) -> None:
        if read != study.read:
            study.read = read
            self.changed.emit()

    def _refused(self, error: Exception, study: Study) -> None:
        if isinstance(error, StorageError):
            self._messages.alarm(f"Not saved. {error}", NOT_SAVED)
            self._storage.notice_damage(error)
        elif isinstance(error, UserError):
            self._messages.say(str(error))
        if isinstance(error, UnansweredFlag) and study is self._selection.study:
            self.flag_unanswered.emit(error.label)

    def _leave(self) -> None:
        self.save_text()
        self._history, self._looked_up = UndoHistory(), None
