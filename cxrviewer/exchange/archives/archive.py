"""What an archive can do, whichever protocol it speaks."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol

from pydicom import Dataset

from cxrviewer.errors import UserError
from cxrviewer.exchange.archives.retrieval import Retrieval
from cxrviewer.exchange.archives.settings import Node

CANCELLED = "Cancelled."


class ArchiveUnavailable(UserError):
    """The archive is down, busy or out of reach, so the same request may succeed later."""


class Cancellation(threading.Event):
    """Lets any thread end what an archive is doing."""

    def cancel(self) -> None:
        self.set()


class SearchReply(NamedTuple):
    matches: list[Dataset]
    complete: bool = True


type Search = Callable[[Mapping[str, str], int], SearchReply]
"""Takes keys by keyword, empty ones only to be returned, and the number of matches after which to stop.

It looks for series if `SeriesInstanceUID` is among the keys, and else for studies. A search for series that the
archive refuses has no matches, and is not complete.
"""


class Archive(Protocol):
    """Every method blocks, and raises a UserError that names no patient."""

    node: Node

    def echo(self) -> None:
        """Check that the archive answers this computer."""

    def searching(self) -> AbstractContextManager[Search]:
        """One connection for several searches."""

    def fetch(self, retrieval: Retrieval) -> None:
        """Hand the retrieval each object of its studies, and each study's outcome."""

    def store(self, objects: Sequence[Dataset]) -> Iterator[UserError | None]:
        """For each object in turn, None once the archive has it, or why the archive did not take it."""
