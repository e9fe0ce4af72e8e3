"""The SQLite file: its schema, its privacy and its transactions."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cxrviewer.review.reads.read import ReviewError

# Entry n takes the schema from version n to n + 1. A released entry is never changed.
MIGRATIONS = [
    [
        """CREATE TABLE sessions (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, reader TEXT NOT NULL,
           blind INTEGER NOT NULL, sources TEXT NOT NULL, place TEXT NOT NULL, used TEXT NOT NULL)""",
        """CREATE TABLE reads (session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE, study TEXT NOT NULL,
           label TEXT NOT NULL, read TEXT NOT NULL, PRIMARY KEY (session, study))""",
        """CREATE TABLE results (session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE, content TEXT NOT NULL,
           models TEXT NOT NULL, analysis TEXT NOT NULL, PRIMARY KEY (content, models, session))""",
        """CREATE TABLE files (session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE, stamp TEXT NOT NULL,
           models TEXT NOT NULL, digest TEXT NOT NULL, opinion TEXT NOT NULL, thumbnail BLOB NOT NULL,
           PRIMARY KEY (stamp, models, session))""",
        "CREATE TABLE preferences (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    ]
]
BUSY_SECONDS = 10


class StorageError(ReviewError):
    """The store could not be read or written."""


class Database:
    """Any thread may use it; they take turns."""

    def __init__(self, path: Path | None) -> None:
        """Without a path nothing can be kept, and `Store` refuses reads rather than pretend to keep them."""
        self.path = path
        self._lock = threading.RLock()
        with self._explained():
            if path:
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                # SQLite gives its journal files the same mode. Touching an open database would drop its locks.
                if not path.exists():
                    path.touch(mode=0o600)
                path.chmod(0o600)
            self._connection = sqlite3.connect(
                path or ":memory:", timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            self._version()
            self._use_write_ahead_log()
            self._connection.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA fullfsync = ON")
        if self._version() < len(MIGRATIONS):
            with self.writing() as connection:
                for migration in MIGRATIONS[self._version() :]:
                    for statement in migration:
                        connection.execute(statement)
                connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _use_write_ahead_log(self) -> None:
        """SQLite's busy timeout does not cover this switch, which two first starts can make at the same moment."""
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                self._connection.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def _version(self) -> int:
        (version,) = self._connection.execute("PRAGMA user_version").fetchone()
        if version > len(MIGRATIONS):
            raise StorageError(f"The reviews in {self.path} were saved by a newer release of cxrviewer.")
        return version

    def rows(self, query: str, *values: object) -> list[tuple]:  # type: ignore[type-arg]
        with self._lock, self._explained():
            return self._connection.execute(query, values).fetchall()

    @contextmanager
    def writing(self, durable: bool = True) -> Iterator[sqlite3.Connection]:
        """One transaction. A durable one is on disk when the block ends; others may be lost to a power cut."""
        with self._lock, self._explained():
            self._connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield self._connection

    def scrub(self) -> None:
        """Deleted rows are zeroed in the file, but linger in the write-ahead log until it is emptied."""
        self.rows("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise StorageError(f"The review store {self.path} cannot be used: {error}.") from error
