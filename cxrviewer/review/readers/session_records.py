"""What a session keeps besides its own reads: others' reads, a meeting's decisions, and teaching cases."""

import secrets
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from cxrviewer.review.readers.readings import CaseReading
from cxrviewer.review.storage.records import RecordKind
from cxrviewer.review.storage.store import Store

type Grade = Literal["", "1", "2a", "2b", "3a", "3b"]
GRADES: dict[Grade, str] = {
    "": "Not graded",
    "1": "1: no error, or a matter of opinion",
    "2a": "2a: understandable, and unlikely to matter",
    "2b": "2b: understandable, and likely to matter",
    "3a": "3a: should have been seen, and unlikely to matter",
    "3b": "3b: should have been seen, and likely to matter",
}


class SessionLink(Struct, frozen=True):
    exchange: str
    """The same in every copy of the session, so that a file finds the one that it belongs to."""
    origin: str
    """This copy's own."""
    received: bool = False


class Decision(Struct, frozen=True):
    """What a meeting settled about one case."""

    consensus: dict[str, bool] = {}
    grade: Grade = ""
    learning_point: str = ""


class TeachingCase(Struct, frozen=True):
    collection: str
    files: tuple[bytes, ...]
    """As `os.fsencode` gives them: a path need not be text."""
    aliases: dict[str, str]
    reference: CaseReading


LINKS = RecordKind("link", SessionLink)
ALIASES = RecordKind("alias", str)
READINGS = RecordKind("reading", CaseReading)
DECISIONS = RecordKind("decision", Decision)
TEACHING_CASES = RecordKind("teaching case", TeachingCase)


def new_token() -> str:
    return secrets.token_hex(16)


def link_of(store: Store, session: int) -> SessionLink:
    """Made when it is first asked for."""
    if found := LINKS.of(store.database, session).get(""):
        return found
    with store.database.writing() as connection:
        LINKS.put(connection, session, {"": SessionLink(new_token(), new_token())}, replace=False)
    return LINKS.of(store.database, session)[""]


def by_key(readings: Iterable[CaseReading]) -> dict[str, CaseReading]:
    return {reading.key: reading for reading in readings}
