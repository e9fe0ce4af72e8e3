"""Slow work for the exchange dialogs, whose failures are messages rather than crashes."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, TypeVar
from weakref import WeakSet

from cxrviewer.errors import UserError
from cxrviewer.review.worker import Post, Worker

if TYPE_CHECKING:
    from cxrviewer.exchange.archives.association import Association

Answer = TypeVar("Answer")


class Errands:
    """Lives on the UI thread, where `done` and `failed` run too."""

    def __init__(self, name: str, post: Post, threads: int = 1) -> None:
        self._lane = Worker(name, post, threads)
        self._links: WeakSet[Association] = WeakSet()

    def adopt(self, link: Association) -> Association:
        """Have `close` cancel it."""
        self._links.add(link)
        return link

    def run(
        self, work: Callable[[], Answer], done: Callable[[Answer], object], failed: Callable[[Exception], object]
    ) -> None:
        def attempt() -> Callable[[], object]:
            try:
                return partial(done, work())
            except UserError as error:
                return partial(failed, error)

        self._lane.run(attempt, lambda respond: respond(), failed)

    def close(self, finish: bool = False) -> None:
        for link in list(self._links):
            link.cancel()
        self._lane.close(finish)
