"""Sessions, reads and preferences on disk."""

import json
import shutil
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import platformdirs

from cxrviewer.review.reads.read import Edit, Read, ReviewError, apply_edit
from cxrviewer.review.storage.database import Database, StorageError

EVERYDAY = "Everyday reading"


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


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._seen: dict[tuple[int, str], Read] = {}

    def sessions(self) -> list[Session]:
        """The most recently used first."""
        rows = self.database.rows("SELECT id, name, reader, blind, sources, place FROM sessions ORDER BY used DESC")
        return [
            Session(id, name, reader, bool(blind), tuple(map(Path, json.loads(sources))), place)
            for id, name, reader, blind, sources, place in rows
        ]

    def create_session(self, name: str, reader: str, blind: bool) -> Session:
        with self.database.writing() as connection:
            if connection.execute("SELECT 1 FROM sessions WHERE name = ?", [name]).fetchone():
                raise ReviewError(f"There is already a session called {name}.")
            query = "INSERT INTO sessions VALUES (NULL, ?, ?, ?, '[]', '', ?) RETURNING id"
            ((id,),) = connection.execute(query, [name, reader, blind, _now()]).fetchall()
        return Session(id, name, reader, blind, (), "")

    def everyday_session(self, reader: str) -> Session:
        """The session that holds the reads made outside a named one."""
        with self.database.writing() as connection:
            if not connection.execute("SELECT 1 FROM sessions WHERE name = ?", [EVERYDAY]).fetchone():
                connection.execute("INSERT INTO sessions VALUES (NULL, ?, ?, 0, '[]', '', '')", [EVERYDAY, reader])
        return next(session for session in self.sessions() if session.name == EVERYDAY)

    def save_session(self, session: Session) -> None:
        with self.database.writing(durable=False) as connection:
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
        with self.database.writing() as connection:
            connection.execute("DELETE FROM sessions WHERE id = ?", [id])
        self.database.scrub()

    def inbox(self, session: int) -> Path:
        """Where films that a session receives from a PACS belong. It may not exist yet."""
        if self.database.path is None:
            raise StorageError("The review store could not be opened.")
        return self.database.path.with_name("received") / str(session)

    def reads(self, session: int) -> dict[str, tuple[StudyLabel, Read]]:
        rows = self.database.rows("SELECT study, label, read FROM reads WHERE session = ? ORDER BY rowid", session)
        return {study: (StudyLabel(**json.loads(label)), Read.from_json(read)) for study, label, read in rows}

    def look(self, session: int, study: str) -> Read:
        """The stored read, for the reader's eyes: later edits are judged against it."""
        read = self._seen[session, study] = self._stored(session, study)
        return read

    def edit(self, session: int, study: str, label: StudyLabel, edit: Edit) -> Read:
        """Apply an edit in one transaction, and return the read once it is on disk."""
        if self.database.path is None:
            raise StorageError("The review store could not be opened.")
        with self.database.writing() as connection:
            if not connection.execute("SELECT 1 FROM sessions WHERE id = ?", [session]).fetchone():
                raise StorageError("Another window has deleted this session.")
            read = apply_edit(edit, self._seen.get((session, study), Read()), self._stored(session, study))
            connection.execute(
                "INSERT INTO reads VALUES (?, ?, ?, ?) "
                "ON CONFLICT (session, study) DO UPDATE SET label = excluded.label, read = excluded.read",
                [session, study, json.dumps(asdict(label)), read.to_json()],
            )
        self._seen[session, study] = read
        return read

    def relabel(self, session: int, study: str, label: StudyLabel) -> None:
        """Note where a read study's films are now."""
        with self.database.writing(durable=False) as connection:
            query = "UPDATE reads SET label = ? WHERE session = ? AND study = ?"
            connection.execute(query, [json.dumps(asdict(label)), session, study])

    def _stored(self, session: int, study: str) -> Read:
        rows = self.database.rows("SELECT read FROM reads WHERE session = ? AND study = ?", session, study)
        return Read.from_json(rows[0][0]) if rows else Read()

    def preferences(self) -> dict[str, Any]:
        return {name: json.loads(value) for name, value in self.database.rows("SELECT name, value FROM preferences")}

    def prefer(self, **preferences: Any) -> None:
        with self.database.writing() as connection:
            rows = [(name, json.dumps(value)) for name, value in preferences.items()]
            connection.executemany("INSERT OR REPLACE INTO preferences VALUES (?, ?)", rows)


def _now() -> str:
    return datetime.now(UTC).isoformat()
