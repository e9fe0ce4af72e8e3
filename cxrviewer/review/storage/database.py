"""The SQLite file: its privacy, its transactions, and what is done when it is damaged or read-only."""

import json
import sqlite3
import stat
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec

from cxrviewer.errors import UserError
from cxrviewer.review.storage import backups
from cxrviewer.review.storage.migrations import LASTING_TABLES, MIGRATIONS

BUSY_SECONDS = 10
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class StorageError(UserError):
    """The store could not be read or written."""


class DamagedStore(StorageError):
    def __init__(self, path: Path, why: object) -> None:
        super().__init__(f"The review store {path} is damaged ({why}), and is left as it is.")
        self.path = path


class Database:
    """Any thread may use it; they take turns."""

    def __init__(self, path: Path | None) -> None:
        """Without a path, or with a read-only file, it lives in memory, and `check_lasting` says so."""
        self._lock = threading.RLock()
        self._backup_lock = threading.Lock()
        self._open(path)

    def _open(self, path: Path | None) -> None:
        self.path = path
        self.is_stand_in = path is None
        """Whether it takes the place of a store that could not be opened, and so knows nothing of its sessions."""
        self._damage: DamagedStore | None = None
        self._why_not_lasting = "The review store could not be opened."
        self._connection = _connect(":memory:")
        try:
            with self.explained():
                if path and path.exists() and not path.stat().st_mode & stat.S_IWUSR:
                    self._copy_read_only(path)
                elif path:
                    self._open_file(path)
                self._connection.executescript(
                    "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA fullfsync = ON"
                )
                self._migrate()
        except StorageError:
            self._connection.close()
            raise

    def _copy_read_only(self, path: Path) -> None:
        # Unless it is told that the file cannot change, SQLite leaves read-only journal files beside it.
        mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)) as source:
            source.backup(self._connection)
        self._check()
        self.path, self._why_not_lasting = None, f"The review store {path} is read-only."

    def _open_file(self, path: Path) -> None:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # SQLite gives its journal files the same mode. Touching an open database would drop its locks.
        if not path.exists():
            path.touch(mode=0o600)
        self._connection.close()
        self._connection = _connect(path)
        self._check()
        path.chmod(0o600)
        self._use_write_ahead_log()

    def _check(self) -> None:
        """Before anything is written. The caches are large, so damage to them is found only when it is met."""
        for table in LASTING_TABLES if self._version() else ():
            (answer,) = self._connection.execute(f"PRAGMA quick_check({table})").fetchone()
            if answer != "ok":
                raise self._damaged(f"its {table} cannot be read")

    def _migrate(self) -> None:
        if (version := self._version()) < len(MIGRATIONS):
            if version and self.path:
                backups.take_before_migration(self.path, version)
            with self.writing() as connection:
                for migration in MIGRATIONS[self._version() :]:
                    migration(connection)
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
        version: int = self._connection.execute("PRAGMA user_version").fetchone()[0]
        if version > len(MIGRATIONS):
            raise StorageError(f"The reviews in {self.path} were saved by a newer release of cxrviewer.")
        return version

    def check_lasting(self) -> Path:
        """The file's path. Raises where what is written would be lost at the end, rather than pretend to keep it."""
        if self.path is None:
            raise StorageError(self._why_not_lasting)
        return self.path

    def rows(self, query: str, *values: object) -> list[tuple[Any, ...]]:
        with self._lock, self.explained():
            return self._connection.execute(query, values).fetchall()

    @contextmanager
    def writing(self, durable: bool = True) -> Iterator[sqlite3.Connection]:
        """One transaction. A durable one is on disk when the block ends; others may be lost to a power cut."""
        with self._lock, self.explained():
            if self._damage:
                raise self._damage
            self._connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield self._connection

    def delete_session(self, id: int) -> None:
        """From the file, its log and its backups. A backup that is under way still holds it, so that ends first."""
        with self._backup_lock:
            with self.writing() as connection:
                connection.execute("DELETE FROM sessions WHERE id = ?", [id])
            # Deleted rows are zeroed in the file, but linger in the write-ahead log until it is emptied.
            self.rows("PRAGMA wal_checkpoint(TRUNCATE)")
            backups.delete_session(self.check_lasting(), id)

    def back_up(self) -> None:
        """On a connection of its own, so that other threads go on reading and writing."""
        with self._backup_lock, self.explained():
            if self.path and not self._damage:
                backups.take_daily(self.path)

    def restore(self, backup: Path, path: Path) -> None:
        """Put a backup in place of the damaged store at `path`, and go on with it."""
        with self._backup_lock, self._lock:
            self._connection.close()
            try:
                with self.explained():
                    backups.restore(backup, path)
                self._open(path)
            except UserError:
                self._open(None)
                raise

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turns what SQLite, the disk or a garbled record raises into a StorageError."""
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE_CODES:
                raise self._damaged(error) from error
            raise StorageError(f"The review store {self.path} cannot be used: {error}.") from error
        except (json.JSONDecodeError, msgspec.DecodeError) as error:
            raise self._damaged("a record is garbled") from error

    def _damaged(self, why: object) -> DamagedStore:
        """From here on nothing is written, not even the log's pages at closing."""
        with self._lock:
            self._connection.setconfig(sqlite3.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE)
            self._damage = DamagedStore(self.path or Path(), why)
            return self._damage


def _connect(place: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(place, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)
