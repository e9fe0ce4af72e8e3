"""What the reader decides about a study as a whole: which images it has, and whether its read stays blind."""

import secrets
from collections.abc import Callable
from functools import partial

from cxrviewer.errors import UserError
from cxrviewer.review.grouping import joined_reads, split_reads, why_not_joinable
from cxrviewer.review.session_reads import give_up_blind_read
from cxrviewer.review.state.background_store import BackgroundStore
from cxrviewer.review.state.read_editor import ReadEditor
from cxrviewer.review.state.selection import Selection
from cxrviewer.review.state.sessions import Sessions
from cxrviewer.review.state.study_index import StudyIndex
from cxrviewer.review.storage.store import StoredReads
from cxrviewer.review.worklist import Film, Study


class StudyEditor:
    """Lives on the UI thread. The worklist changes once the store has."""

    def __init__(
        self, storage: BackgroundStore, sessions: Sessions, index: StudyIndex, selection: Selection, editor: ReadEditor
    ) -> None:
        self._storage, self._sessions, self._index = storage, sessions, index
        self._selection, self._editor = selection, editor

    def split_off(self) -> None:
        """Make the image on screen a study of its own."""
        study, shown = self._selection.study, self._selection.shown
        if study is None or shown is None or shown.picture is None or len(study.films) < 2:
            raise UserError("This study has only one image.")
        part = Study(secrets.token_hex(16), [shown.film], study.blind)
        rest = Study(study.key, [film for film in study.films if film is not shown.film]).label
        target = Study(part.key, [], study.blind)
        self._regroup([study], partial(split_reads, study.key, rest, part), [shown.film], target)

    def joinable(self) -> list[Study]:
        """The studies that the one on screen could be joined with, the nearest on the worklist first."""
        study, studies = self._selection.study, list(self._index.studies.values())
        if study is None:
            return []
        here = studies.index(study)
        nearest = sorted(enumerate(studies), key=lambda numbered: abs(numbered[0] - here))[1:100]
        return [other for _, other in nearest if not why_not_joinable(study, other)]

    def join(self, other: Study) -> None:
        if study := self._selection.study:
            if why := why_not_joinable(study, other):
                raise UserError(why)
            target, source = (study, other) if other.read.state == "unread" else (other, study)
            label = Study(target.key, [*target.films, *source.films]).label
            self._regroup([target, source], partial(joined_reads, target.key, label), list(source.films), target)

    def give_up_blind_read(self) -> None:
        """Show the model's answer now. Each read that is known to be due blind records that it was not."""
        study, store, current = self._selection.study, self._storage.store, self._sessions.current
        if study is None or not study.concealed:
            return
        label, sessions = study.label, [current] if study.blind else list(study.awaited_by.values())

        def give_up() -> None:
            for session in sessions:
                give_up_blind_read(store, session, study.key, label)

        def given_up(nothing: None) -> None:
            study.awaited_by, study.may_be_awaited = {}, False
            self._editor.reload()
            self._selection.refresh()
            self._index.changed.emit()

        self._storage.run(give_up, given_up)

    def _regroup(
        self, studies: list[Study], change: Callable[[StoredReads], StoredReads], films: list[Film], target: Study
    ) -> None:
        if self._index.scans:
            raise UserError("The worklist is still being filled. Try again in a moment.")
        store, session, groups = self._storage.store, self._sessions.current.id, self._index.groups

        def regroup() -> StoredReads:
            store.database.check_lasting()
            return store.regroup(session, [study.key for study in studies], change)

        def regrouped(stored: StoredReads) -> None:
            if groups is not self._index.groups:
                return
            for film in films:
                groups.move(film, target)
            for key, (label, read) in stored.items():
                groups.studies[key].take_over(key, label, read)
            self._selection.select(target)
            self._editor.reload()
            self._index.changed.emit()

        self._editor.save_text()
        self._storage.run(regroup, regrouped)
