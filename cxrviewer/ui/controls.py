"""What the actions work on: the models, the window's parts, and the steps that need both."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from importlib import import_module
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QMainWindow

from cxrviewer.review.reads.checklist import checklist
from cxrviewer.review.reads.measurements import Kind
from cxrviewer.review.state.panes import AUTOMATIC_RATIO
from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.review.worker import Worker
from cxrviewer.ui.panels.context_panel import ContextPanel
from cxrviewer.ui.panels.findings_panel import FindingsPanel
from cxrviewer.ui.panels.report_panel import ReportPanel
from cxrviewer.ui.panels.worklist_panel import WorklistPanel
from cxrviewer.ui.readers.reader_tools import ReaderTools
from cxrviewer.ui.report_controls import ReportControls
from cxrviewer.ui.viewport.viewport_grid import ViewportGrid

if TYPE_CHECKING:
    from cxrviewer.ui.dialogs.dialog_controller import DialogController
    from cxrviewer.ui.dialogs.export_controller import ExportController

DIALOG_MODULES = (
    "dialogs.dialog_controller", "dialogs.export_controller", "readers.readers_controller", "pacs.pacs_controller",
)  # fmt: skip
IMPORT_DELAY_MILLISECONDS = 1000
TOOL_HINTS = {
    "angle": "Click one end, the vertex, then the other end.",
    "arrow": "Drag from the arrow's tip to its tail.",
    "ctr": "Click the heart's two borders, then the two inner borders of the ribs.",
}


class Controls:
    """Dialogs are imported in the background, so that neither start-up nor their first use waits for them."""

    def __init__(self, window: QMainWindow, viewer: ViewerModel, act: Callable[[str], None]) -> None:
        """`act` runs an action by its id."""
        self.window, self.viewer = window, viewer
        self.viewports = ViewportGrid(viewer)
        self.worklist = WorklistPanel(viewer, self.viewports)
        self.context = ContextPanel(viewer, self.viewports)
        self.findings = FindingsPanel(viewer)
        self.report = ReportPanel(viewer, act)
        self.reporting = ReportControls(window, viewer, self.viewports, self.report)
        self.readers = ReaderTools(window, viewer)
        self.worklist.refreshed.connect(self.context.refresh)
        self.findings.list.chose.connect(self.viewports.deselect)
        self.findings.list.acted.connect(act)
        self._importer = Worker("import", viewer.post)
        QTimer.singleShot(IMPORT_DELAY_MILLISECONDS, window, self._import_dialogs)

    def _import_dialogs(self) -> None:
        loads: list[Callable[[], object]] = [partial(import_module, f"cxrviewer.ui.{x}") for x in DIALOG_MODULES]
        loads.append(checklist)
        for load in () if self.viewer.closed else loads:
            self._importer.run(load, lambda loaded: None, lambda error: None)

    @cached_property
    def dialogs(self) -> DialogController:
        from cxrviewer.ui.dialogs.dialog_controller import DialogController

        return DialogController(self.window, self.viewer)

    @cached_property
    def exchange(self) -> ExportController:
        from cxrviewer.ui.dialogs.export_controller import ExportController

        return ExportController(self.window, self.viewer, self.grab_view)

    def close(self) -> None:
        self.report.stop()
        self._importer.close()
        self.viewports.image_window.hide()
        for part in ("readers", "exchange", "dialogs"):
            with suppress(KeyError):
                vars(self)[part].close()

    def grab_view(self, identity: bool) -> QImage:
        """Without identity, a film whose `text_boxes` are not known yet is left blank."""
        display = self.viewer.display
        if must_change := display.hide_identity == identity:
            display.toggle("hide_identity")
        elif not identity:
            self.viewports.redraw()
        image = self.viewports.canvas.grab().toImage()
        if must_change:
            display.toggle("hide_identity")
        return image

    def summary(self) -> None:
        if self.viewer.sessions.current.design.teaching:
            self.readers.controller.show_score()
        else:
            self.dialogs.summary(lambda: self.readers.controller.compare())

    def step_finding(self, step: int) -> None:
        self.viewports.deselect()
        self.viewer.findings.step(step)

    def search(self) -> None:
        self.worklist.show()
        self.worklist.search.setFocus()
        self.worklist.search.selectAll()

    def step_prior(self) -> None:
        selection = self.viewer.selection
        study, prior = selection.study, selection.next_prior()
        while study and prior and selection.needs_accepting(prior) and not self.dialogs.accept_prior(study, prior):
            prior = selection.next_prior(after=prior)
        if study is selection.study:
            selection.compare_with(prior)

    def take_tool(self, kind: Kind | None) -> None:
        display = self.viewer.display
        self.viewports.deselect()
        display.set(tool=None if kind == display.tool else kind)
        if display.tool in TOOL_HINTS:
            self.viewer.messages.say(TOOL_HINTS[display.tool])

    def measure_ratio(self) -> None:
        viewer, view = self.viewer, self.viewports.active
        analysis = view.shown.analysis if view.shown and not view.pane.is_bare else None
        if any(each.kind == "ctr" and each.id != AUTOMATIC_RATIO for each in view.measurements()):
            viewer.messages.say("Drag the ratio's handles to correct it.")
        elif analysis is None or analysis.ctr is None:
            self.take_tool("ctr")
        else:
            viewer.display.toggle("automatic_ratio")
            if viewer.display.automatic_ratio:
                viewer.messages.say("This ratio is the model's. Drag a handle to make it your own.")

    def toggle_watching(self) -> None:
        if self.viewer.watched.folder:
            self.viewer.watched.watch(None)
            self.viewer.messages.say("The folder is no longer watched.")
        else:
            self.dialogs.watch_folder()

    def toggle_worklist(self) -> None:
        self.worklist.setVisible(self.worklist.isHidden())

    def toggle_full_screen(self) -> None:
        self.window.setWindowState(self.window.windowState() ^ Qt.WindowState.WindowFullScreen)
