"""Copies of the store, without what can be computed again, in a folder beside it."""

import math
import os
import secrets
import sqlite3
import time
from contextlib import closing, suppress
from datetime import date, datetime
from pathlib import Path

from cxrviewer.errors import UserError
from cxrviewer.files import write_whole
from cxrviewer.review.storage.migrations import RECOMPUTABLE_TABLES

DAYS_KEPT = 7
_UNFINISHED = ".unfinished"
_ABANDONED_SECONDS = 600


def list_backups(store: Path) -> list[Path]:
    """The newest first."""
    return sorted(_folder(store).glob("*.sqlite"), key=lambda path: path.stat().st_mtime_ns, reverse=True)


def taken_at(backup: Path) -> datetime:
    return datetime.fromtimestamp(backup.stat().st_mtime)


def take_daily(store: Path) -> None:
    _remove_unfinished(store, untouched_for=_ABANDONED_SECONDS)
    _write(store, _folder(store) / f"daily-{date.today()}.sqlite")
    for old in sorted(_folder(store).glob("daily-*.sqlite"))[:-DAYS_KEPT]:
        old.unlink(missing_ok=True)


def take_before_migration(store: Path, version: int) -> None:
    _write(store, _folder(store) / f"schema-{version}.sqlite")


def restore(backup: Path, store: Path) -> None:
    """The damaged file is renamed, with its journal, in case anything can be saved from it."""
    content, aside = backup.read_bytes(), store.with_stem(f"damaged-{datetime.now():%Y%m%d-%H%M%S-%f}")
    for suffix in ("", "-wal", "-shm"):
        if (part := Path(f"{store}{suffix}")).exists():
            part.rename(f"{aside}{suffix}")
    write_whole(store, content)


def delete_session(store: Path, session: int) -> None:
    """A deleted session must not live on in a backup."""
    _remove_unfinished(store, untouched_for=-math.inf)
    for backup in list_backups(store):
        try:
            status = backup.stat()
            with closing(sqlite3.connect(backup, isolation_level=None)) as connection:
                connection.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
                connection.execute("DELETE FROM sessions WHERE id = ?", [session])
            os.utime(backup, ns=(status.st_atime_ns, status.st_mtime_ns))
        except (sqlite3.Error, OSError) as error:
            raise UserError(f"The session is deleted, but not from the backup {backup}: {error}.") from error


def _folder(store: Path) -> Path:
    return store.with_name("backups")


def _remove_unfinished(store: Path, untouched_for: float) -> None:
    """What a killed program left behind. A recent one may be another window's, which is still at work."""
    for file in _folder(store).glob(f"*{_UNFINISHED}"):
        with suppress(OSError):
            if time.time() - file.stat().st_mtime > untouched_for:
                file.unlink()


def _write(store: Path, backup: Path) -> None:
    """Whole or not at all, and straight to disk: a store may be larger than the memory that the window should take."""
    backup.parent.mkdir(mode=0o700, exist_ok=True)
    unfinished = backup.with_name(secrets.token_hex(6) + _UNFINISHED)
    try:
        unfinished.touch(mode=0o600)
        with closing(sqlite3.connect(unfinished.absolute().as_uri(), uri=True, isolation_level=None)) as copy:
            copy.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = FULL; PRAGMA cache_size = -16000")
            copy.execute("ATTACH ? AS store", [f"{store.absolute().as_uri()}?mode=ro"])
            _copy_tables(copy)
        unfinished.replace(backup)
    finally:
        unfinished.unlink(missing_ok=True)


def _copy_tables(copy: sqlite3.Connection) -> None:
    """One transaction sees the store as it stood at its start, and the write-ahead log lets edits go on meanwhile."""
    copy.execute("BEGIN")
    copy.execute(f"PRAGMA main.user_version = {copy.execute('PRAGMA store.user_version').fetchone()[0]}")
    for name, definition in copy.execute("SELECT name, sql FROM store.sqlite_schema WHERE type = 'table'").fetchall():
        # SQLite makes its own table of the ids that were used, which must not be given out again.
        copy.execute(f"DELETE FROM main.{name}" if name == "sqlite_sequence" else definition)
        if name not in RECOMPUTABLE_TABLES:
            # With an order, SQLite builds each index anew, and does not copy what may be damaged.
            copy.execute(f"INSERT INTO main.{name} SELECT * FROM store.{name} ORDER BY rowid")
    copy.execute("COMMIT")
