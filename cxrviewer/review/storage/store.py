"""Sessions, reads and preferences on disk."""

import json
import math
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
import platformdirs

from cxrviewer.errors import UserError
from cxrviewer.review.reads.read import Edit, Read, apply_edit
from cxrviewer.review.reads.study_design import StudyDesign
from cxrviewer.review.storage import read_index
from cxrviewer.review.storage.database import Database, StorageError

EVERYDAY = "Everyday reading"
PLAIN_DESIGN = StudyDesign()
_TOP_ROW = "top"
"""The place of a shuffled session that has not begun. No study has this key, so the whole list is awaited."""


def default_path() -> Path:
    return platformdirs.user_data_path("cxrviewer", appauthor=False) / "reviews.sqlite"


@dataclass(frozen=True)
class Session:
    id: int
    name: str
    reader: str
    blind: bool
    sources: tuple[Path, ...]
    place: str
    """The key of the study that was last on screen."""
    design: StudyDesign = PLAIN_DESIGN


@dataclass(frozen=True)
class StudyLabel:
    """What a read keeps of its study, to be listed and exported when the films have moved."""

    patient: str
    patient_id: str
    patient_key: str
    """A digest that is equal for one patient's studies; the study's own key where the patient is unknown."""
    date: str
    paths: dict[str, str]
    """Where each film was, with the digest of its pixels if it had been opened."""
    links: tuple[str, ...] = ()
    """The `Film.links` of its films, by which they find this read. Empty until a read of release 0.1.0 meets them."""

    def updating(self, older: StudyLabel) -> StudyLabel:
        """With what the older label knows of films that are not listed now."""
        here = set(self.paths.values())
        elsewhere = {path: digest for path, digest in older.paths.items() if digest and digest not in here}
        paths = {path: digest or older.paths.get(path, "") for path, digest in self.paths.items()}
        paths |= {path: digest for path, digest in elsewhere.items() if path not in paths}
        return replace(self, paths=paths, links=tuple(dict.fromkeys(older.links + self.links)))


type StoredRead = tuple[StudyLabel, Read]
type StoredReads = dict[str, StoredRead]
"""By the study's key."""


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._seen: dict[tuple[int, str], Read] = {}
        self._backed_up_at, self._is_backed_up = -math.inf, True

    def sessions(self) -> list[Session]:
        """The most recently used first."""
        query = "SELECT id, name, reader, blind, sources, place, design FROM sessions ORDER BY used DESC"
        with self.database.explained():
            return [
                Session(id, name, reader, bool(blind), tuple(map(Path, json.loads(sources))), place, _design_from(text))
                for id, name, reader, blind, sources, place, text in self.database.rows(query)
            ]

    def create_session(self, name: str, reader: str, blind: bool, design: StudyDesign = PLAIN_DESIGN) -> Session:
        with self.database.writing() as connection:
            session = self.insert_session(connection, name, reader, blind, design)
        self._is_backed_up = False
        return session

    @staticmethod
    def insert_session(
        connection: sqlite3.Connection, name: str, reader: str, blind: bool, design: StudyDesign
    ) -> Session:
        if connection.execute("SELECT 1 FROM sessions WHERE name = ?", [name]).fetchone():
            raise UserError(f"There is already a session called {name}.")
        place = "" if design.seed is None else _TOP_ROW
        query = "INSERT INTO sessions VALUES (NULL, ?, ?, ?, '[]', ?, ?, ?) RETURNING id"
        values = [name, reader, blind, place, _now(), msgspec.json.encode(design).decode()]
        ((id,),) = connection.execute(query, values).fetchall()
        return Session(id, name, reader, blind, (), place, design)

    def free_name(self, wanted: str) -> str:
        """For a new session: with a number, if it is taken."""
        taken = {EVERYDAY, *(session.name for session in self.sessions())}
        return next(name for n in range(len(taken) + 1) if (name := wanted + f" ({n + 1})" * bool(n)) not in taken)

    @contextmanager
    def changing(self) -> Iterator[sqlite3.Connection]:
        """One transaction on what must last, and be backed up."""
        self.database.check_lasting()
        with self.database.writing() as connection:
            yield connection
        self._is_backed_up = False

    def everyday_session(self, reader: str) -> Session:
        """The session that holds the reads made outside a named one."""
        with self.database.writing() as connection:
            if not connection.execute("SELECT 1 FROM sessions WHERE name = ?", [EVERYDAY]).fetchone():
                query = "INSERT INTO sessions VALUES (NULL, ?, ?, 0, '[]', '', '', '{}')"
                connection.execute(query, [EVERYDAY, reader])
        return next(session for session in self.sessions() if session.name == EVERYDAY)

    def save_session(self, session: Session) -> None:
        with self.database.writing(durable=False) as connection:
            self.update_session(connection, session)

    @staticmethod
    def update_session(connection: sqlite3.Connection, session: Session) -> None:
        connection.execute(
            "UPDATE sessions SET reader = ?, sources = ?, place = ?, used = ? WHERE id = ?",
            [session.reader, json.dumps(list(map(str, session.sources))), session.place, _now(), session.id],
        )

    def delete_session(self, id: int) -> None:
        """With its reads, its paths, the thumbnails and results that it made, and the films that it received."""
        if (inbox := self.inbox(id)).exists():
            try:
                shutil.rmtree(inbox)
            except OSError as error:
                raise StorageError(f"The films in {inbox} cannot be deleted: {error.strerror}.") from error
        self.database.delete_session(id)

    def inbox(self, session: int) -> Path:
        """Where films that a session receives from a PACS or a colleague belong. It may not exist yet."""
        return self.database.check_lasting().with_name("received") / str(session)

    def reads(self, session: int) -> StoredReads:
        return self._select("session = ? ORDER BY rowid", session)

    def reads_under(self, session: int, path: Path) -> StoredReads:
        """Those with a film that was last seen at or under this path."""
        return self._select(f"{read_index.HAS_ENTRY} ORDER BY rowid", session, *read_index.entries_under(path))

    def reads_linked_to(self, session: int, link: str | None) -> StoredReads:
        """The oldest first. None gives the reads of release 0.1.0 that have not met their films."""
        entry = read_index.UNLINKED if link is None else read_index.link_entry(link)
        return self._select(f"{read_index.HAS_ENTRY} ORDER BY rowid", session, entry, entry)

    def look(self, session: int, study: str, label: StudyLabel | None = None) -> Read:
        """The stored read, for the reader's eyes: later edits are judged against it. `label` is noted too."""
        stored = self.stored(session, study)
        if stored and label and label.updating(stored[0]) != stored[0]:
            self.regroup(session, [study], lambda now: {key: (label.updating(x[0]), x[1]) for key, x in now.items()})
        read = self._seen[session, study] = stored[1] if stored else Read()
        return read

    def edit(self, session: int, study: str, label: StudyLabel, edit: Edit) -> Read:
        """Apply an edit in one transaction, and return the read once it is on disk."""
        self.database.check_lasting()

        def change(stored: StoredReads) -> StoredReads:
            older, read = stored.get(study, (label, Read()))
            return {study: (label.updating(older), apply_edit(edit, self._seen.get((session, study), Read()), read))}

        read = self._seen[session, study] = self.regroup(session, [study], change)[study][1]
        return read

    def regroup(self, session: int, keys: Iterable[str], change: Callable[[StoredReads], StoredReads]) -> StoredReads:
        """In one transaction, replace the reads of these keys by what `change` makes of them."""
        with self.database.writing() as connection:
            if not _has_session(connection, session):
                raise StorageError("Another window has deleted this session.")
            before = {key: stored for key in keys if (stored := self.stored(session, key))}
            after = change(before)
            for key in before.keys() - after.keys():
                connection.execute("DELETE FROM reads WHERE session = ? AND study = ?", [session, key])
            connection.executemany(
                "INSERT INTO reads VALUES (?, ?, ?, ?) "
                "ON CONFLICT (session, study) DO UPDATE SET label = excluded.label, read = excluded.read",
                [(session, key, json.dumps(asdict(label)), read.to_json()) for key, (label, read) in after.items()],
            )
            for key, (label, _) in after.items():
                read_index.index_read(connection, session, key, label.links, label.paths)
        self._is_backed_up = False
        return after

    def blind_films(self, session: int) -> set[str]:
        """The links of every film that a blind session has listed."""
        return {link for (link,) in self.database.rows("SELECT link FROM blind_films WHERE session = ?", session)}

    def note_blind_films(self, session: int, links: Iterable[str]) -> None:
        with self.database.writing(durable=False) as connection:
            rows = [(session, link) for link in links] if _has_session(connection, session) else []
            connection.executemany("INSERT OR IGNORE INTO blind_films VALUES (?, ?)", rows)

    def back_up(self, unless_within_seconds: float = 0) -> None:
        """Renew today's backup, if a read or session has changed since the last. Edits may go on meanwhile."""
        if not self._is_backed_up and time.monotonic() - self._backed_up_at >= unless_within_seconds:
            # First, so that an edit made during this backup calls for the next.
            self._is_backed_up = True
            try:
                self.database.back_up()
            except UserError:
                self._is_backed_up = False
                raise
            self._backed_up_at = time.monotonic()

    def stored(self, session: int, study: str) -> StoredRead | None:
        return self._select("session = ? AND study = ?", session, study).get(study)

    def _select(self, condition: str, *values: object) -> StoredReads:
        rows = self.database.rows(f"SELECT study, label, read FROM reads WHERE {condition}", *values)
        with self.database.explained():
            return {study: (_label_from(label), Read.from_json(read)) for study, label, read in rows}

    def preferences(self) -> dict[str, Any]:
        return {name: json.loads(value) for name, value in self.database.rows("SELECT name, value FROM preferences")}

    def prefer(self, **preferences: Any) -> None:
        with self.database.writing() as connection:
            rows = [(name, json.dumps(value)) for name, value in preferences.items()]
            connection.executemany("INSERT OR REPLACE INTO preferences VALUES (?, ?)", rows)


def _label_from(text: str) -> StudyLabel:
    """Not by msgspec, which refuses the stand-ins for a path's bytes that are no text."""
    fields = json.loads(text)
    return StudyLabel(**fields | {"links": tuple(fields.get("links", ()))})


def _design_from(text: str) -> StudyDesign:
    return msgspec.json.decode(text, type=StudyDesign)


def _has_session(connection: sqlite3.Connection, session: int) -> bool:
    return bool(connection.execute("SELECT 1 FROM sessions WHERE id = ?", [session]).fetchone())


def _now() -> str:
    return datetime.now(UTC).isoformat()
