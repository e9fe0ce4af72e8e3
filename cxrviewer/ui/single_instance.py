"""A second launch hands its paths to the window that is already open."""

import hashlib
import json
import os
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QDeadlineTimer, QLockFile, QObject, QStandardPaths, Qt, QTimer, Signal
from PySide6.QtNetwork import QLocalServer, QLocalSocket
from PySide6.QtWidgets import QApplication

from cxrviewer.ui.window import MainWindow

PATIENCE_MS = 10_000
_RETRY_MS = 50
_RECEIVED = b"\n"


def channel_address(store: Path) -> str:
    """One for each store and screen, in a folder that is this user's alone. On Windows it names a pipe."""
    identity = repr((store.resolve(), os.environ.get("DISPLAY"), os.environ.get("WAYLAND_DISPLAY")))
    folder = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.RuntimeLocation)
    return f"{folder}/.cxrviewer-{hashlib.sha256(identity.encode()).hexdigest()[:16]}"


class Channel(QObject):
    """The launch that holds the lock listens. Each later one sends a line of JSON and waits for a receipt."""

    received = Signal(object)

    def __init__(self, address: str) -> None:
        super().__init__()
        self._address = address
        self._lock = QLockFile(f"{address}.lock")
        self._lock.setStaleLockTime(0)  # stale when its owner has died, never by age
        self._server = QLocalServer(self)
        self._server.setSocketOptions(QLocalServer.SocketOption.UserAccessOption)
        self._server.newConnection.connect(self._accept)

    def hand_over(self, paths: Sequence[Path]) -> bool:
        """Whether another window took the paths. If none is open, later launches come here."""
        deadline = QDeadlineTimer(PATIENCE_MS)
        while not self._lock.tryLock(0):
            if self._lock.error() != QLockFile.LockError.LockFailedError or deadline.hasExpired():
                return False
            if self._send(paths, deadline):
                return True
            time.sleep(_RETRY_MS / 1000)  # the lock's owner is starting or quitting
        QLocalServer.removeServer(self._address)
        self._server.listen(self._address)
        return False

    def close(self) -> None:
        self._server.close()
        self._lock.unlock()

    def _send(self, paths: Sequence[Path], deadline: QDeadlineTimer) -> bool:
        socket = QLocalSocket()
        socket.connectToServer(self._address)
        if not socket.waitForConnected(deadline.remainingTime()):
            return False
        socket.write(json.dumps([str(path.absolute()) for path in paths]).encode() + b"\n")
        return socket.waitForReadyRead(deadline.remainingTime())

    def _accept(self) -> None:
        while socket := self._server.nextPendingConnection():
            socket.disconnected.connect(socket.deleteLater)
            socket.readyRead.connect(partial(self._read, socket))
            self._read(socket)

    def _read(self, socket: QLocalSocket) -> None:
        if not socket.canReadLine():
            return
        try:
            paths = [Path(name) for name in json.loads(bytes(socket.readLine().data()))]
        except ValueError, TypeError:
            return socket.abort()
        socket.write(_RECEIVED)
        socket.disconnectFromServer()
        self.received.emit(paths)


class NamedAtStart:
    """macOS also sends an event for each file on the command line, as soon as the application runs."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = set(map(os.path.realpath, paths))
        self._deadline = QDeadlineTimer(PATIENCE_MS)

    def is_echo(self, path: Path) -> bool:
        is_named = (name := os.path.realpath(path)) in self._paths
        self._paths.discard(name)
        return is_named and not self._deadline.hasExpired()


class Arrivals(QObject):
    """Opens paths that come from outside, but not under a dialog or menu, which is about the film on screen."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._waiting: list[Path] = []
        self._timer = QTimer(self, interval=_RETRY_MS)
        self._timer.timeout.connect(self._open_if_free)

    def take(self, paths: Sequence[Path]) -> None:
        self._waiting += paths
        self._timer.start()
        self._window.setWindowState(self._window.windowState() & ~Qt.WindowState.WindowMinimized)
        front = QApplication.activeModalWidget() or self._window
        front.raise_()
        front.activateWindow()

    def _open_if_free(self) -> None:
        if QApplication.activeModalWidget() or QApplication.activePopupWidget():
            return
        self._timer.stop()
        paths, self._waiting = self._waiting, []
        if paths and not self._window.viewer.closed:
            self._window.viewer.open(paths)
