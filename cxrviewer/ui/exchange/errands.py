"""Slow work for the exchange dialogs, whose failures are messages rather than crashes."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, TypeVar
from weakref import WeakSet

from cxrviewer.exchange.files import ExportError
from cxrviewer.review.lanes import Lane, Post

if TYPE_CHECKING:
    from cxrviewer.exchange.pacs.link import Link

Answer = TypeVar("Answer")


class Errands:
    """Lives on the UI thread, where `done` and `failed` run too."""

    def __init__(self, name: str, post: Post, threads: int = 1) -> None:
        self._lane = Lane(name, post, threads)
        self._links: WeakSet[Link] = WeakSet()

    def adopt(self, link: Link) -> Link:
        """Have `close` cancel it."""
        self._links.add(link)
        return link

    def run(
        self, work: Callable[[], Answer], done: Callable[[Answer], object], failed: Callable[[Exception], object]
    ) -> None:
        def attempt() -> Callable[[], object]:
            try:
                return partial(done, work())
            except ExportError as error:
                return partial(failed, error)

        self._lane.run(attempt, lambda respond: respond(), failed)

    def close(self, finish: bool = False) -> None:
        for link in list(self._links):
            link.cancel()
        self._lane.close(finish)
