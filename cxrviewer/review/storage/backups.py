"""Copies of the store, without what can be computed again, in a folder beside it."""

import os
import sqlite3
from contextlib import closing
from datetime import date, datetime
from pathlib import Path

from cxrviewer.errors import UserError
from cxrviewer.files import write_whole
from cxrviewer.review.storage.migrations import RECOMPUTABLE_TABLES

DAYS_KEPT = 7


def list_backups(store: Path) -> list[Path]:
    """The newest first."""
    return sorted(_folder(store).glob("*.sqlite"), key=lambda path: path.stat().st_mtime_ns, reverse=True)


def taken_at(backup: Path) -> datetime:
    return datetime.fromtimestamp(backup.stat().st_mtime)


def take_daily(source: sqlite3.Connection, store: Path) -> None:
    _write(source, _folder(store) / f"daily-{date.today()}.sqlite")
    for old in sorted(_folder(store).glob("daily-*.sqlite"))[:-DAYS_KEPT]:
        old.unlink(missing_ok=True)


def take_before_migration(source: sqlite3.Connection, store: Path) -> None:
    (version,) = source.execute("PRAGMA user_version").fetchone()
    _write(source, _folder(store) / f"schema-{version}.sqlite")


def restore(backup: Path, store: Path) -> None:
    """The damaged file is renamed, with its journal, in case anything can be saved from it."""
    content, aside = backup.read_bytes(), store.with_stem(f"damaged-{datetime.now():%Y%m%d-%H%M%S-%f}")
    for suffix in ("", "-wal", "-shm"):
        if (part := Path(f"{store}{suffix}")).exists():
            part.rename(f"{aside}{suffix}")
    write_whole(store, content)


def delete_session(store: Path, session: int) -> None:
    """A deleted session must not live on in a backup."""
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


def _write(source: sqlite3.Connection, backup: Path) -> None:
    with closing(sqlite3.connect(":memory:")) as copy:
        source.execute("BEGIN")
        try:
            copy.execute(f"PRAGMA user_version = {source.execute('PRAGMA user_version').fetchone()[0]}")
            tables = source.execute("SELECT name, sql FROM sqlite_schema WHERE type = 'table'").fetchall()
            for name, definition in tables:
                # SQLite makes its own table of the ids that were used, which must not be given out again.
                copy.execute(f"DELETE FROM {name}" if name == "sqlite_sequence" else definition)
                if name not in RECOMPUTABLE_TABLES:
                    rows = source.execute(f"SELECT * FROM {name} ORDER BY rowid")
                    copy.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(rows.description))})", rows)
        finally:
            source.rollback()
        copy.commit()
        content = copy.serialize()
    backup.parent.mkdir(mode=0o700, exist_ok=True)
    write_whole(backup, content, overwrite=True)
    backup.chmod(0o600)
