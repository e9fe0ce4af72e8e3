"""Films on their way from a PACS to the worklist, fetched or pushed."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer

from cxrviewer.exchange.archives.association import Association
from cxrviewer.exchange.archives.inbox import Inbox
from cxrviewer.exchange.archives.receiver import Receiver
from cxrviewer.exchange.archives.retrieve import retrieve
from cxrviewer.exchange.archives.settings import Node, Settings
from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.review.worker import Worker

GATHER_MILLISECONDS = 300


class ReceivedStudies(QObject):
    """Lives on the UI thread. Retrievals and the receiver share one lane, since a C-MOVE needs the receiver's port."""

    def __init__(self, parent: QObject, viewer: ViewerModel) -> None:
        super().__init__(parent)
        self._viewer = viewer
        self._worker = Worker("intake", viewer.post)
        self._receiver: Receiver | None = None
        self._arrivals: dict[Path, None] = {}
        self._closed = False
        self._gathering = QTimer(self, singleShot=True, interval=GATHER_MILLISECONDS)
        self._gathering.timeout.connect(self._list)
        self._inbox = Inbox(
            lambda: viewer.storage.store.inbox(viewer.sessions.current.id),
            lambda folder: viewer.post(partial(self._arrived, folder)),
            lambda message: viewer.post(partial(viewer.messages.alarm, message)),
        )

    def listen(self, settings: Settings) -> None:
        """Start, restart or stop the receiver, as the settings say."""

        def restart() -> None:
            self._stop_receiver()
            if settings.receive:
                self._receiver = Receiver(settings, self._inbox)

        self._worker.run(restart, lambda nothing: None, self._viewer.messages.alarm)

    def fetch(
        self,
        settings: Settings,
        node: Node,
        studies: Sequence[str],
        done: Callable[[], object],
        failed: Callable[[Exception], object],
        progress: Callable[[int], None] = lambda count: None,
    ) -> Association:
        link = self._worker.cancel_on_close(Association(settings, node))

        def work() -> None:
            retrieve(link, studies, self._inbox, self._receiver, lambda n: self._viewer.post(partial(progress, n)))

        def finished(nothing: None) -> None:
            self._list()
            done()

        self._worker.run(work, finished, failed)
        return link

    def close(self) -> None:
        self._worker.close()
        self._stop_receiver()
        self._list()
        self._closed = True

    def _stop_receiver(self) -> None:
        receiver, self._receiver = self._receiver, None
        if receiver:
            receiver.close()

    def _arrived(self, folder: Path) -> None:
        self._arrivals[folder] = None
        if not self._gathering.isActive():
            self._gathering.start()

    def _list(self) -> None:
        """Folders are opened, not files, so that reports and our own overlays among them are passed over."""
        folders, self._arrivals = list(self._arrivals), {}
        if folders and not self._closed:
            self._viewer.open(folders, show=False)
