"""Background work as request and response, and events for whoever draws the state."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from cxrviewer.errors import UserError

Post = Callable[[Callable[[], None]], None]
"""From any thread, has a function called on the UI thread. Calls arrive in the order posted."""
Answer = TypeVar("Answer")


class Event:
    def __init__(self) -> None:
        self._listeners: list[Callable[..., object]] = []

    def connect(self, listener: Callable[..., object]) -> None:
        self._listeners.append(listener)

    def __call__(self, *arguments: Any) -> None:
        for listener in self._listeners:
            listener(*arguments)


class Worker:
    """Threads for one kind of work. `done` and `failed` run on the UI thread, and never after `close`."""

    def __init__(self, name: str, post: Post, threads: int = 1) -> None:
        self._pool = ThreadPoolExecutor(threads, f"cxrviewer-{name}")
        self._post = post
        self._closed = False

    def run(
        self, work: Callable[[], Answer], done: Callable[[Answer], object], failed: Callable[[Exception], object]
    ) -> Future[Answer]:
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

    def close(self, finish: bool = False) -> None:
        self._closed = True
        self._pool.shutdown(cancel_futures=not finish)
