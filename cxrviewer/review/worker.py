"""Background work as request and response."""

import os
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Protocol
from weakref import WeakSet

from cxrviewer.errors import UserError

NICENESS = 10
type Post = Callable[[Callable[[], object]], None]
"""From any thread, has a function called on the UI thread. Calls arrive in the order posted."""


class Cancellable(Protocol):
    def cancel(self) -> object: ...


def _lower_priority() -> None:
    """On a small computer, busy workers would keep the UI thread from a core. Only Linux does this for one thread."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.nice(NICENESS)


class Worker:
    """Threads for one kind of work. `done` and `failed` run on the UI thread, and never after `close`."""

    def __init__(self, name: str, post: Post, threads: int = 1) -> None:
        self._pool = ThreadPoolExecutor(threads, f"cxrviewer-{name}", _lower_priority)
        self._post = post
        self._closed = False
        self._cancellables: WeakSet[Cancellable] = WeakSet()

    def run[Answer](
        self, work: Callable[[], Answer], done: Callable[[Answer], object], failed: Callable[[Exception], object]
    ) -> Future[Answer]:
        """An error that is no UserError is a fault of ours, and is raised on the UI thread after `failed`."""

        def respond(future: Future[Answer]) -> None:
            if self._closed or future.cancelled():
                return
            try:
                answer = future.result()
            except Exception as error:
                failed(error)
                if not isinstance(error, UserError):
                    raise
            else:
                done(answer)

        future = self._pool.submit(work)
        future.add_done_callback(lambda future: self._post(lambda: respond(future)))
        return future

    def cancel_on_close[Job: Cancellable](self, job: Job) -> Job:
        """For what could keep a thread waiting, such as a connection."""
        self._cancellables.add(job)
        return job

    def close(self, finish: bool = False) -> None:
        """Wait for the work under way and, with `finish`, for what is queued."""
        self._closed = True
        for job in list(self._cancellables):
            job.cancel()
        self._pool.shutdown(cancel_futures=not finish)
