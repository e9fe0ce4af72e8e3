"""Finding reads by their films' links and paths, without decoding a session's every read."""

import os
import sqlite3
from collections.abc import Collection, Iterable
from pathlib import Path

UNLINKED = b""
"""The entry of a read of release 0.1.0 that has not met its films yet."""
TABLE = """read_index (session INTEGER NOT NULL, entry BLOB NOT NULL, study TEXT NOT NULL,
    PRIMARY KEY (session, entry, study), UNIQUE (session, study, entry),
    FOREIGN KEY (session, study) REFERENCES reads ON DELETE CASCADE)"""
HAS_ENTRY = "session = ?1 AND study IN (SELECT study FROM read_index WHERE session = ?1 AND entry BETWEEN ?2 AND ?3)"
"""A condition on reads, for a session and the two ends of a range of entries."""


def index_read(
    connection: sqlite3.Connection, session: int, study: str, links: Collection[str], paths: Iterable[str]
) -> None:
    """A step in the transaction that stores the read."""
    entries = {*(map(link_entry, links) if links else [UNLINKED]), *map(_path_entry, paths)}
    connection.execute("DELETE FROM read_index WHERE session = ? AND study = ?", [session, study])
    connection.executemany("INSERT INTO read_index VALUES (?, ?, ?)", [(session, entry, study) for entry in entries])


def link_entry(link: str) -> bytes:
    return b"link " + link.encode()


def entries_under(path: Path) -> tuple[bytes, bytes]:
    """The range that holds a file, or all that lies in a folder or ZIP archive."""
    entry = _path_entry(str(path))
    return entry, entry + b"\xff" * 2


def _path_entry(path: str) -> bytes:
    """It ends in a slash, so that `clinic` is not the start of `clinic2`."""
    return f"path {path.replace(os.sep, '/').rstrip('/')}/".encode(errors="surrogatepass")
