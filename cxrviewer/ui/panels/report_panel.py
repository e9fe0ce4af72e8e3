"""The report as it would be signed, and the button that signs it."""

from collections.abc import Callable

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from cxrviewer.review.reads.reader_report import ReaderReport
from cxrviewer.review.reads.sentences import SectionName
from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.ui.panels.report_editor import ReportEditor
from cxrviewer.ui.widgets import button, plain_label

TYPING_PAUSE_MILLISECONDS = 400


class ReportPanel(QWidget):
    def __init__(self, viewer: ViewerModel, act: Callable[[str], None]) -> None:
        """`act` runs an action by its id."""
        super().__init__()
        self._viewer = viewer
        self.editor = ReportEditor(viewer.sessions.phrasebook)
        self.editor.typed.connect(self._typed)
        self.editor.wording_kept.connect(lambda: viewer.editor.edit_report(ReaderReport.keep_wording))
        self.status = plain_label(role="note")
        self.sign = button("", lambda: act("amend" if viewer.editor.read().signed else "sign"), main=True)
        self._shortcuts = [
            button("Finding (V)", lambda: act("add_finding")),
            button("Normal (Space)", lambda: act("normal")),
            button("Type (T)", lambda: act("write")),
        ]
        self._pause = QTimer(self, singleShot=True, interval=TYPING_PAUSE_MILLISECONDS)
        self._pause.timeout.connect(viewer.editor.save_text)
        viewer.selection.leaving.connect(self._scroll_to_top)
        layout, buttons = QVBoxLayout(self), QHBoxLayout()
        layout.setContentsMargins(8, 2, 8, 4)
        layout.setSpacing(3)
        for shortcut in self._shortcuts:
            buttons.addWidget(shortcut)
        layout.addLayout(buttons)
        layout.addWidget(self.editor)
        layout.addWidget(self.status)
        layout.addWidget(self.sign)

    def refresh(self) -> None:
        viewer = self._viewer
        read, on_screen = viewer.editor.preview(), viewer.selection.picture is not None
        editable = on_screen and not read.signed
        self.editor.show_report(read.report, editable, viewer.redact if viewer.display.hide_identity else None)
        for shortcut in self._shortcuts:
            shortcut.setEnabled(editable)
        self._shortcuts[1].setText("Rest normal (Space)" if read.report.observations else "Normal (Space)")
        self.sign.setEnabled(on_screen)
        self.sign.setText(viewer.signing.button_text())
        self.status.setText(viewer.signing.status(viewer.display.hide_identity))

    def stop(self) -> None:
        self._pause.stop()

    def _scroll_to_top(self) -> None:
        self.editor.verticalScrollBar().setValue(0)

    def _typed(self, name: SectionName, text: str) -> None:
        self._viewer.editor.type_text(name, text)
        self._pause.start()
