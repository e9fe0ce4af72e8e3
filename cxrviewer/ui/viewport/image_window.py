"""A window of the images' own, for a second monitor."""

from PySide6.QtCore import QByteArray, Qt, Signal
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QApplication, QVBoxLayout, QWidget


class ImageWindow(QWidget):
    """It never takes the keyboard, so that every key works as it does with one window."""

    closed = Signal()

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Window | Qt.WindowType.WindowDoesNotAcceptFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating)
        self.setWindowTitle("cxrviewer: images")
        self.place = ""
        """Its geometry when it was last closed."""
        self._box = QVBoxLayout(self)
        self._box.setContentsMargins(0, 0, 0, 0)

    def present(self, images: QWidget, main: QWidget) -> None:
        """Where it last was, or else filling a screen that the main window is not on."""
        self._box.addWidget(images)
        if not self.restoreGeometry(QByteArray.fromHex(self.place.encode())):
            if other := next((screen for screen in QApplication.screens() if screen is not main.screen()), None):
                self.setGeometry(other.availableGeometry())
                self.setWindowState(Qt.WindowState.WindowMaximized)
            else:
                self.resize(main.size() * 0.6)
        self.show()

    def closeEvent(self, event: QCloseEvent) -> None:
        self.place = self.saveGeometry().toHex().toStdString()
        self.closed.emit()
