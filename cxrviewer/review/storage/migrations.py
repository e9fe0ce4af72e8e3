"""The store's tables, as the steps that made them. A released step is never changed."""

import getpass
import json
import sqlite3
from collections.abc import Callable
from typing import Any

import msgspec

from cxrviewer.review.reads.read import Read
from cxrviewer.review.reads.reader_report import ReaderReport
from cxrviewer.review.storage import read_index

LASTING_TABLES = ("sessions", "reads", "preferences")
RECOMPUTABLE_TABLES = ("results", "files")
_SESSION = "session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE"


def _to_schema_1(connection: sqlite3.Connection) -> None:
    for table in (
        """sessions (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, reader TEXT NOT NULL,
           blind INTEGER NOT NULL, sources TEXT NOT NULL, place TEXT NOT NULL, used TEXT NOT NULL)""",
        f"""reads ({_SESSION}, study TEXT NOT NULL, label TEXT NOT NULL, read TEXT NOT NULL,
            PRIMARY KEY (session, study))""",
        f"""results ({_SESSION}, content TEXT NOT NULL, models TEXT NOT NULL, analysis TEXT NOT NULL,
            PRIMARY KEY (content, models, session))""",
        f"""files ({_SESSION}, stamp TEXT NOT NULL, models TEXT NOT NULL, digest TEXT NOT NULL, opinion TEXT NOT NULL,
            thumbnail BLOB NOT NULL, PRIMARY KEY (stamp, models, session))""",
        "preferences (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    ):
        connection.execute(f"CREATE TABLE {table}")


def _to_schema_2(connection: sqlite3.Connection) -> None:
    """Verdicts and a note become a report. `old_reads` links each read to its films when they are first met."""
    connection.execute(f"CREATE TABLE blind_films ({_SESSION}, link TEXT NOT NULL, PRIMARY KEY (session, link))")
    connection.execute(
        f"""CREATE TABLE records ({_SESSION}, kind TEXT NOT NULL, key TEXT NOT NULL, record BLOB NOT NULL,
            PRIMARY KEY (kind, session, key))"""
    )
    connection.execute("ALTER TABLE sessions ADD COLUMN design TEXT NOT NULL DEFAULT '{}'")
    for table in RECOMPUTABLE_TABLES:
        connection.execute(f"DELETE FROM {table}")
    for row, text in connection.execute("SELECT rowid, read FROM reads").fetchall():
        connection.execute("UPDATE reads SET read = ? WHERE rowid = ?", [_with_reports(json.loads(text)), row])
    connection.execute(f"CREATE TABLE {read_index.TABLE}")
    for session, study, label in connection.execute("SELECT session, study, label FROM reads").fetchall():
        read_index.index_read(connection, session, study, (), json.loads(label)["paths"])
    for id, reader in connection.execute("SELECT id, reader FROM sessions WHERE name = 'Everyday reading'").fetchall():
        if reader == getpass.getuser():  # filled in without asking anyone
            connection.execute("UPDATE sessions SET reader = '' WHERE id = ?", [id])


def _with_reports(read: dict[str, Any]) -> str:
    """What was changed after the first signature becomes an addendum."""
    signed: dict[str, Any] | None = None
    for version in (*read["history"], read):
        if signed is None:
            version["report"] = ReaderReport.from_verdicts(version["verdicts"], version["note"], version is not read)
        elif version is read and read["signed"]:
            version["report"] = signed["report"]
        else:
            note = None if version["note"] == signed["note"] else version["note"]
            version["report"] = signed["report"].amended_by_verdicts(version["verdicts"], note, version is not read)
        if version.get("kind") == "signed":
            signed = version
    return msgspec.convert(msgspec.to_builtins(read), Read).to_json()


MIGRATIONS: list[Callable[[sqlite3.Connection], None]] = [_to_schema_1, _to_schema_2]
"""Entry n takes the schema from version n to n + 1."""
