"""Typed records that belong to a session and go with it."""

import sqlite3
from collections.abc import Iterable, Mapping

import msgspec

from cxrviewer.review.storage.database import Database


class RecordKind[Record]:
    """The methods that take a connection are steps in the caller's transaction."""

    def __init__(self, name: str, kind: type[Record]) -> None:
        self._name, self._decode = name, msgspec.json.Decoder(kind).decode

    def of(self, database: Database, session: int) -> dict[str, Record]:
        """By key, the oldest first."""
        query = "SELECT key, record FROM records WHERE session = ? AND kind = ? ORDER BY rowid"
        with database.explained():
            return {key: self._decode(record) for key, record in database.rows(query, session, self._name)}

    def everywhere(self, database: Database) -> list[tuple[int, Record]]:
        """Each with its session's id."""
        query = "SELECT session, record FROM records WHERE kind = ? ORDER BY rowid"
        with database.explained():
            return [(session, self._decode(record)) for session, record in database.rows(query, self._name)]

    def put(
        self, connection: sqlite3.Connection, session: int, records: Mapping[str, Record], replace: bool = True
    ) -> None:
        rows = [(session, self._name, key, msgspec.json.encode(record)) for key, record in records.items()]
        conflict = "UPDATE SET record = excluded.record" if replace else "NOTHING"
        connection.executemany(f"INSERT INTO records VALUES (?, ?, ?, ?) ON CONFLICT DO {conflict}", rows)

    def remove(self, connection: sqlite3.Connection, session: int, keys: Iterable[str]) -> None:
        rows = [(session, self._name, key) for key in keys]
        connection.executemany("DELETE FROM records WHERE session = ? AND kind = ? AND key = ?", rows)
