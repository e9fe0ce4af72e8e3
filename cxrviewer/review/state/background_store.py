"""The store, used off the UI thread."""

from collections.abc import Callable

from cxrviewer.review.state.messages import Messages
from cxrviewer.review.storage.store import Store
from cxrviewer.review.worker import Post, Worker


class BackgroundStore:
    """Requests are served in order. A failure that the caller does not take becomes an alarm."""

    def __init__(self, store: Store, post: Post, messages: Messages) -> None:
        self.store = store
        self._worker = Worker("store", post)
        self._messages = messages

    def run[Answer](
        self,
        work: Callable[[], Answer],
        done: Callable[[Answer], object] = lambda answer: None,
        failed: Callable[[Exception], object] | None = None,
    ) -> None:
        self._worker.run(work, done, failed or self._messages.alarm)

    def close(self) -> None:
        self._worker.close(finish=True)
        self.store.database.close()
