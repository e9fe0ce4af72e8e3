"""Films on their way from a PACS to the worklist, fetched or pushed."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer

from cxrviewer.exchange.archives.archive import Archive, Cancellation
from cxrviewer.exchange.archives.connecting import open_archive
from cxrviewer.exchange.archives.inbox import Inbox
from cxrviewer.exchange.archives.settings import Node, Settings
from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.review.worker import Worker

if TYPE_CHECKING:
    from cxrviewer.exchange.archives.dimse.receiver import Receiver

GATHER_MILLISECONDS = 300


class ReceivedStudies(QObject):
    """Lives on the UI thread. Retrievals and the receiver share a thread, since a C-MOVE needs the receiver's port."""

    def __init__(self, parent: QObject, viewer: ViewerModel) -> None:
        super().__init__(parent)
        self._viewer = viewer
        self._worker = Worker("retrieve", viewer.post)
        self._receiver: Receiver | None = None
        self._arrivals: dict[Path, None] = {}
        self._closed = False
        self._gathering = QTimer(self, singleShot=True, interval=GATHER_MILLISECONDS)
        self._gathering.timeout.connect(self._list)
        self.inbox = Inbox(
            viewer.sessions.inbox,
            lambda folder: viewer.post(partial(self._arrived, folder)),
            lambda message: viewer.post(partial(viewer.messages.alarm, message)),
        )

    def listen(self, settings: Settings) -> None:
        """Start, restart or stop the receiver, as the settings say."""

        def restart() -> None:
            self._stop_receiver()
            if settings.receive:
                from cxrviewer.exchange.archives.dimse.receiver import Receiver

                self._receiver = Receiver(settings, self.inbox)

        self._worker.run(restart, lambda nothing: None, self._viewer.messages.alarm)

    def list_earlier(self) -> None:
        """The sender was told that these had arrived, so a restart must not drop them from the worklist."""
        if (folder := self._viewer.sessions.inbox()).is_dir():
            self._viewer.open([folder], show=False)

    def fetch[Answer](
        self,
        settings: Settings,
        node: Node,
        work: Callable[[Archive], Answer],
        done: Callable[[Answer], object],
        failed: Callable[[Exception], object],
    ) -> Cancellation:
        """Run `work`, which fetches into `inbox`, in its turn."""
        cancelled = self._worker.cancel_on_close(Cancellation())

        def finished(answer: Answer) -> None:
            self._list()
            done(answer)

        self._worker.run(lambda: work(open_archive(settings, node, cancelled, self._receiver)), finished, failed)
        return cancelled

    def post(self, call: Callable[[], object]) -> None:
        """For a retrieval's progress, from any thread."""
        self._viewer.post(lambda: self._closed or call())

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
