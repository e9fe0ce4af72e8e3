"""What the actions work on: the models, the window's parts, and the steps that need both."""

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QTextCursor
from PySide6.QtWidgets import QMainWindow

from cxrviewer.errors import UserError
from cxrviewer.review.reads.measurements import Kind
from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.ui.panels.findings_panel import FindingsPanel
from cxrviewer.ui.panels.worklist_panel import WorklistPanel
from cxrviewer.ui.viewport.viewport_grid import ViewportGrid

if TYPE_CHECKING:
    from cxrviewer.ui.dialogs.dialog_controller import DialogController
    from cxrviewer.ui.dialogs.export_controller import ExportController

TOOL_HINTS = {
    "angle": "Click one end, the vertex, then the other end.",
    "arrow": "Drag from the arrow's tip to its tail.",
    "ctr": "Click the heart's two borders, then the two inner borders of the ribs.",
}


class Controls:
    """Dialogs and exports are imported on first use, to keep start-up short."""

    def __init__(self, window: QMainWindow, viewer: ViewerModel) -> None:
        self.window, self.viewer = window, viewer
        self.viewports = ViewportGrid(viewer)
        self.worklist = WorklistPanel(viewer, self.viewports)
        self.findings = FindingsPanel(viewer, self.viewports)

    @cached_property
    def dialogs(self) -> DialogController:
        from cxrviewer.ui.dialogs.dialog_controller import DialogController

        return DialogController(self.window, self.viewer)

    @cached_property
    def exchange(self) -> ExportController:
        from cxrviewer.ui.dialogs.export_controller import ExportController

        return ExportController(self.window, self.viewer, self.grab_view)

    def close(self) -> None:
        for part in ("exchange", "dialogs"):
            with suppress(KeyError):
                vars(self)[part].close()

    def grab_view(self, identity: bool) -> QImage:
        display = self.viewer.display
        hidden = display.hide_identity
        display.set(hide_identity=not identity)
        image = self.viewports.grab().toImage()
        display.set(hide_identity=hidden)
        return image

    def sign(self) -> None:
        self.viewports.setFocus()
        self.viewer.editor.sign()

    def write_note(self) -> None:
        if self.findings.note.isReadOnly():
            raise UserError("This read is signed. Press E to amend it.")
        self.findings.note.setFocus()
        self.findings.note.moveCursor(QTextCursor.MoveOperation.End)

    def search(self) -> None:
        self.worklist.show()
        self.worklist.search.setFocus()
        self.worklist.search.selectAll()

    def step_prior(self) -> None:
        self.viewer.selection.compare_with(self.viewer.selection.next_prior())

    def take_tool(self, kind: Kind | None) -> None:
        display = self.viewer.display
        self.viewports.main.sketch = None
        display.set(tool=None if kind == display.tool else kind)
        if display.tool in TOOL_HINTS:
            self.viewer.messages.say(TOOL_HINTS[display.tool])

    def measure_ratio(self) -> None:
        editor = self.viewer.editor
        if any(measurement.kind == "ctr" for measurement in editor.measurements()):
            self.viewer.messages.say("Drag the ratio's handles to correct it.")
        elif not editor.place_ratio():
            self.take_tool("ctr")

    def toggle_worklist(self) -> None:
        self.worklist.setVisible(self.worklist.isHidden())

    def toggle_full_screen(self) -> None:
        self.window.setWindowState(self.window.windowState() ^ Qt.WindowState.WindowFullScreen)
