"""Starting the window."""

import gc
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

from cxrviewer.review.freed_memory import map_large_blocks
from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.review.storage.database import Database, StorageError
from cxrviewer.review.storage.store import Store, default_path
from cxrviewer.ui.crashes import report_crashes
from cxrviewer.ui.single_instance import Arrivals, Channel, NamedAtStart, channel_address
from cxrviewer.ui.theme import apply_theme
from cxrviewer.ui.window import MainWindow


class Application(QApplication):
    """macOS starts no second process for a double-clicked file: it sends the first one an event."""

    asked_to_open = Signal(object)

    def __init__(self, paths: Sequence[Path]) -> None:
        super().__init__(["cxrviewer"])
        self._named = NamedAtStart(paths)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent) and event.file():
            if not self._named.is_echo(path := Path(event.file())):
                self.asked_to_open.emit([path])
            return True
        return super().event(event)


class UiThread(QObject):
    """Qt's side of `worker.Post`: it runs on the UI thread what any thread posts."""

    _posted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._posted.connect(self._run, Qt.ConnectionType.QueuedConnection)

    def post(self, call: Callable[[], object]) -> None:
        self._posted.emit(call)

    def _run(self, call: Callable[[], object]) -> None:
        call()


def open_window(paths: Sequence[Path]) -> MainWindow:
    """With a store that cannot be opened, films can still be seen; the window says that reads cannot be kept."""
    post = UiThread().post
    try:
        viewer = ViewerModel(Store(Database(default_path())), post)
    except StorageError as error:
        viewer = ViewerModel(Store(Database(None)), post)
        if not viewer.storage.notice_damage(error):
            viewer.messages.alarm(f"{error} You can look at films, but reads cannot be saved.")
    window = MainWindow(viewer)
    if paths:
        viewer.open(paths)
    window.show()
    if pacs := viewer.preferences.get("pacs"):
        delay = 0 if pacs.get("send_on_signing") else 1000  # no signature may come before the sender listens
        QTimer.singleShot(delay, window, lambda: None if viewer.closed else window.exchange.start())
    return window


def tune_interpreter() -> None:
    """Keep background threads and the collector from holding up the UI thread."""
    sys.setswitchinterval(0.0005)
    gc.freeze()
    # A full collection walks the whole worklist, and pixels are freed without one.
    gc.set_threshold(700, 10, 100_000)
    map_large_blocks()


def run(paths: Sequence[Path]) -> int:
    application = Application(paths)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    channel = Channel(channel_address(default_path()))
    if channel.hand_over(paths):
        return 0
    application.aboutToQuit.connect(channel.close)
    apply_theme(application)
    window = open_window(paths)
    arrivals = Arrivals(window)
    channel.received.connect(arrivals.take)
    application.asked_to_open.connect(arrivals.take)
    report_crashes(window)
    tune_interpreter()
    return application.exec()
