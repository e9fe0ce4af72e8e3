"""The session that reads go into."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from psygnal import Signal

from cxrviewer.review.reads.templates import Phrasebook, ReportingSettings
from cxrviewer.review.state.background_store import BackgroundStore
from cxrviewer.review.state.preferences import Preferences
from cxrviewer.review.storage.store import Session
from cxrviewer.review.worklist import Study, digest_of

SESSION_SUFFIX = ".cxrsession"
EARLIER_SOURCES = 50


class Sessions:
    """`changed` comes when another session takes over, or the same one starts again."""

    changed = Signal()
    renamed = Signal()
    file_opened = Signal(Path)
    """The user has opened a session file as they would a film."""

    def __init__(self, storage: BackgroundStore, preferences: Preferences) -> None:
        self._storage, self._preferences = storage, preferences
        everyday = storage.store.everyday_session(preferences.get("reader", ""))
        self.current = replace(everyday, sources=())
        self._earlier = everyday.sources
        """What the session had open before, and has not now. Resuming it brings them back."""

    @property
    def reader(self) -> str:
        """Empty until someone has given a name."""
        return self.current.reader or str(self._preferences.get("reader", ""))

    def phrasebook(self) -> Phrasebook:
        """The reader's templates and macros."""
        return ReportingSettings.among(self._preferences.values).phrasebook(self.reader)

    @property
    def title(self) -> str:
        name = self.current.name[:40] + " (blind)" * self.current.blind
        return ", ".join(filter(None, [name, self.reader[:40]]))

    def shuffled(self, studies: list[Study]) -> list[Study]:
        """In the order of the session's seed, if it has one. The same files and seed give the same order anywhere."""
        if (seed := self.current.design.seed) is None:
            return studies
        return sorted(studies, key=lambda x: digest_of(seed, x.films[0].links[:1] if x.films else x.key))

    def take_session_files(self, paths: Sequence[Path]) -> list[Path]:
        """Announces the session files among the paths, and returns the rest."""
        files = [path for path in paths if path.suffix.lower() == SESSION_SUFFIX]
        for file in files:
            self.file_opened.emit(file)
        return [path for path in paths if path not in files]

    def use(self, session: Session, earlier: tuple[Path, ...] | None = None) -> None:
        if earlier is not None or session.id != self.current.id:
            self._earlier = earlier or ()
        self.current = session
        self.changed.emit()

    def save(self, **changes: Any) -> None:
        self.current = replace(self.current, **changes)
        session, earlier = self.current, self._earlier[-EARLIER_SOURCES:]

        def save() -> None:
            still_there = (path for path in earlier if path not in session.sources and path.exists())
            self._storage.store.save_session(replace(session, sources=(*still_there, *session.sources)))

        self._storage.run(save)

    def rename_reader(self, reader: str) -> None:
        self.save(reader=reader)
        self._preferences.update(reader=reader)
        self.renamed.emit()

    def inbox(self) -> Path:
        """Where this session's films from a PACS belong. Any thread may ask."""
        return self._storage.store.inbox(self.current.id)

    def lasting_sources(self) -> tuple[Path, ...]:
        """The open paths, less the films received from a PACS, which go when this session is deleted."""
        inbox = self.inbox() if self._storage.store.database.path else None
        return tuple(path for path in self.current.sources if not (inbox and path.is_relative_to(inbox)))
