"""A folder whose new films join the worklist."""

import threading
from functools import partial
from pathlib import Path

from psygnal import Signal

from cxrviewer.errors import UserError
from cxrviewer.review.arrivals import FolderArrivals
from cxrviewer.review.state.messages import Messages
from cxrviewer.review.state.preferences import Preferences
from cxrviewer.review.state.sessions import Sessions
from cxrviewer.review.worker import Post, Worker

LOOK_SECONDS = 1.5
PREFERENCE = "watched_folders"
"""By the id of the session that watches each."""


class WatchedFolder:
    """Lives on the UI thread. A session goes on watching its folder after a restart."""

    arrived = Signal(list)
    changed = Signal()

    def __init__(self, post: Post, preferences: Preferences, sessions: Sessions, messages: Messages) -> None:
        self._preferences, self._sessions, self._messages = preferences, sessions, messages
        self._worker, self._closed = Worker("watch", post), threading.Event()
        self._arrivals: FolderArrivals | None = None
        sessions.changed.connect(self._begin)
        self._begin()

    @property
    def folder(self) -> Path | None:
        return self._arrivals.folder if self._arrivals else None

    def watch(self, folder: Path | None) -> None:
        """None stops watching."""
        self.forget(self._sessions.current.id)
        if folder:
            folders = self._preferences.get(PREFERENCE, {}) | {str(self._sessions.current.id): str(folder.absolute())}
            self._preferences.update(**{PREFERENCE: folders})
        self._begin()

    def forget(self, session: int) -> None:
        if str(session) in (folders := dict(self._preferences.get(PREFERENCE, {}))):
            del folders[str(session)]
            self._preferences.update(**{PREFERENCE: folders})

    def close(self) -> None:
        self._closed.set()
        self._worker.close()

    def _begin(self) -> None:
        name = self._preferences.get(PREFERENCE, {}).get(str(self._sessions.current.id))
        self._arrivals = FolderArrivals(Path(name)) if name else None
        self._messages.clear(PREFERENCE)
        if self._arrivals:
            self._look(self._arrivals, 0)
        self.changed.emit()

    def _look(self, arrivals: FolderArrivals, delay: float, has_failed: bool = False) -> None:
        def look() -> list[Path]:
            try:
                return [] if self._closed.wait(delay) else arrivals.look()
            except OSError as error:
                raise UserError(f"The watched folder cannot be read: {error.strerror}.") from error

        answer = partial(self._looked, arrivals, has_failed)
        self._worker.run(look, answer, answer)

    def _looked(self, arrivals: FolderArrivals, had_failed: bool, answer: list[Path] | Exception) -> None:
        if arrivals is not self._arrivals:
            return
        if not isinstance(answer, Exception):
            self._messages.clear(PREFERENCE)
            if answer:
                self.arrived.emit(answer)
        elif not had_failed:
            self._messages.alarm(answer, PREFERENCE)
        self._look(arrivals, LOOK_SECONDS, isinstance(answer, Exception))
