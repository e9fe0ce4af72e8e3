"""The store, used off the UI thread."""

from collections.abc import Callable
from functools import partial

from psygnal import Signal

from cxrviewer.review.state.messages import Messages, Remedy
from cxrviewer.review.storage import backups
from cxrviewer.review.storage.database import DamagedStore
from cxrviewer.review.storage.store import Store
from cxrviewer.review.worker import Post, Worker

DAMAGED = "damaged store"
BACKUP_SECONDS = 600


class BackgroundStore:
    """Requests are served in order. A failure that the caller does not take becomes an alarm."""

    restored = Signal()
    """A backup has taken the place of a damaged store."""

    def __init__(self, store: Store, post: Post, messages: Messages) -> None:
        self.store = store
        self._worker = Worker("store", post)
        self._backing_up = Worker("backup", post)
        self._messages = messages

    def run[Answer](
        self,
        work: Callable[[], Answer],
        done: Callable[[Answer], object] = lambda answer: None,
        failed: Callable[[Exception], object] | None = None,
    ) -> None:
        self._worker.run(work, done, failed or self.alarm)

    def alarm(self, error: Exception) -> None:
        if not self.notice_damage(error):
            self._messages.alarm(error)

    def notice_damage(self, error: Exception) -> bool:
        """If that is what the error is, say so and offer the latest backup."""
        if not isinstance(error, DamagedStore):
            return False
        remedy = None
        if backup := next(iter(backups.list_backups(error.path)), None):
            restore = partial(self.store.database.restore, backup, error.path)
            text = f"Restore the backup of {backups.taken_at(backup):%Y-%m-%d %H:%M}"
            remedy = Remedy(text, partial(self.run, restore, self._restored))
        self._messages.alarm(f"{error} You can look at films, but reads cannot be saved.", DAMAGED, remedy)
        return True

    def back_up(self) -> None:
        self._back_up(unless_within_seconds=BACKUP_SECONDS)

    def _back_up(self, unless_within_seconds: float) -> None:
        """On a thread of its own: that of a large store takes seconds, which no edit should wait for."""
        self._backing_up.run(partial(self.store.back_up, unless_within_seconds), lambda nothing: None, self.alarm)

    def close(self) -> None:
        self._worker.close(finish=True)
        self._back_up(unless_within_seconds=0)
        self._backing_up.close(finish=True)
        self.store.database.close()

    def _restored(self, nothing: None) -> None:
        self._messages.clear(DAMAGED)
        self.restored.emit()
