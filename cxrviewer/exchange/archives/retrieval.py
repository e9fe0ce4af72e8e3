"""The account of one fetch: which studies were asked for, what has come of them, and what went wrong."""

import math
import re
import threading
from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack

from cxrviewer.errors import UserError
from cxrviewer.exchange.archives.inbox import Inbox, ReceivedObject

_STUDIES_WORTH_A_CONNECTION = 3
_LARGE_BLOCK_BYTES = 30 * 2**20

type Request = Callable[[str], object]
"""Fetches one study, by its UID."""


class Retrieval:
    """Network threads fill it in. Objects that are not `wanted` count as arrived, but are never written."""

    def __init__(
        self,
        studies: Sequence[str],
        inbox: Inbox,
        progress: Callable[[int], object] = lambda done: None,
        wanted: Callable[[ReceivedObject], bool] = lambda received: True,
    ) -> None:
        # An empty UID would match the whole archive, and one of dots alone would climb a URL's path.
        if not all(re.fullmatch(r"\w[\w.-]*", study, re.ASCII) for study in studies):
            raise UserError("A study UID is made of digits and dots.")
        self.studies, self.inbox = list(dict.fromkeys(studies)), inbox
        self.arrived: Counter[str] = Counter()
        """Objects by study."""
        self.is_repeat = False
        """Set when studies are asked for again: an object that has come already is then passed over."""
        self._progress, self._wanted = progress, wanted
        self._instances: set[tuple[str, str]] = set()
        self._errors: dict[str, str | None] = {}
        self._lock = threading.Lock()

    @property
    def is_answered(self) -> bool:
        """Whether the archive has given an outcome for every study, good or bad."""
        return len(self._errors) == len(self.studies)

    def keep(self, received: ReceivedObject) -> None:
        instance = study, _ = received.metadata.study_uid, received.metadata.instance_uid
        if self.is_repeat and instance in self._instances:
            return
        if self._wanted(received):
            self.inbox.keep(received)
        with self._lock:
            self._instances.add(instance)
            self.arrived[study] += 1

    def finish(self, study: str, error: str | None = None) -> None:
        """Record a study's outcome, in place of any earlier one."""
        with self._lock:
            self._errors[study] = error
            self._progress(len(self._errors))

    def run(self, fetch: Callable[[Retrieval], None]) -> None:
        """Fetch with `Archive.fetch`. A study that fails does not stop the rest; an error then says how many came."""
        # Once glibc has freed a block this large, it reuses smaller ones rather than map fresh pages for each film.
        bytes(_LARGE_BLOCK_BYTES)
        try:
            if self.studies:
                fetch(self)
            problem = next(filter(None, self._errors.values()), None)
        except UserError as error:
            problem = str(error)
        if problem:
            whole = sum(error is None for error in self._errors.values())
            raise UserError(
                f"{problem} {whole} of {len(self.studies)} studies came in full; every whole image is kept."
            )


def request_each(studies: Sequence[str], connect: Callable[[], AbstractContextManager[Request]], most: int) -> None:
    """Share the studies among up to `most` connections. An archive that allows fewer is served by those it allows."""
    pending = deque(studies)

    def drain(request: Request) -> None:
        while True:
            try:
                study = pending.popleft()
            except IndexError:
                return
            request(study)

    def further_connection() -> None:
        with ExitStack() as stack:
            try:
                request = stack.enter_context(connect())
            except UserError:
                return
            drain(request)

    count = min(most, math.ceil(len(studies) / _STUDIES_WORTH_A_CONNECTION))
    with ThreadPoolExecutor(most, "cxrviewer-fetch") as pool, connect() as first:
        others = [pool.submit(further_connection) for _ in range(count - 1)]
        try:
            drain(first)
        finally:
            pending.clear()
    for other in others:
        other.result()
