"""What the window says while nothing is open."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QVBoxLayout, QWidget

from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.review.storage.store import EVERYDAY, Session
from cxrviewer.ui.widgets import button, plain_label

ADVICE = "Drop DICOM, PNG, JPEG or TIFF files, a folder or a ZIP here.\nThey are analysed on this computer."


class Welcome(QWidget):
    def __init__(self, viewer: ViewerModel, act: Callable[[str], None]) -> None:
        super().__init__()
        self._viewer = viewer
        self._last: Session | None = None
        self.resume = button("", lambda: viewer.resume(self._last) if self._last else None)
        self.resume.hide()
        self.sample = button("Try the sample film", lambda: act("open_sample"))
        layout = QVBoxLayout(self)
        layout.setSpacing(10)
        layout.addStretch()
        for label in (plain_label("Open a chest radiograph", "title", False), plain_label(ADVICE, "dim", False)):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
            layout.addWidget(label)
        layout.addSpacing(12)
        for choice in (
            button("Open files…", lambda: act("open_files"), main=True),
            button("Open a folder…", lambda: act("open_folder")),
            self.sample,
            button("New review session…", lambda: act("new_session")),
            self.resume,
        ):
            choice.setMinimumSize(300, 32)
            layout.addWidget(choice, alignment=Qt.AlignmentFlag.AlignHCenter)
        layout.addStretch()

    def offer(self, sessions: list[Session]) -> None:
        self._last = next((session for session in sessions if session.sources), None)
        self.resume.setVisible(self._last is not None)
        if self._last:
            name = "where you left off" if self._last.name == EVERYDAY else f"“{self._last.name[:40]}”"
            self.resume.setText(f"Resume {name}".replace("&", "&&"))
