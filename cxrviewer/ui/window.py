"""The main window: it lays out the panels, and redraws them when the models change."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, QEvent, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QMainWindow, QStackedWidget

from cxrviewer import INTENDED_USE
from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.ui import theme
from cxrviewer.ui.actions import Actions
from cxrviewer.ui.controls import Controls
from cxrviewer.ui.message_area import MessageArea
from cxrviewer.ui.panels.welcome import Welcome
from cxrviewer.ui.viewport.view_transform import presets_of
from cxrviewer.ui.widgets import ask, plain_label
from cxrviewer.ui.window_layout import WindowLayout

if TYPE_CHECKING:
    from cxrviewer.ui.dialogs.export_controller import ExportController


class MainWindow(QMainWindow):
    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__()
        self.viewer = viewer
        self.controls = controls = Controls(self, viewer, lambda id: self.commands.trigger(id))
        self.viewports, self.worklist, self.findings = controls.viewports, controls.worklist, controls.findings
        self.report = controls.report
        self.commands: Actions = Actions(controls)
        self.welcome = Welcome(viewer, self.commands.trigger)
        self.model_status = plain_label(role="dim", wrap=False)
        self.session_status = plain_label(role="dim", wrap=False)
        self.intended_use = plain_label(INTENDED_USE, wrap=False)
        self._closing = False
        self._lay_out()
        self.message_area = MessageArea(self.pages, viewer.messages)
        viewer.changed.connect(self.refresh)
        viewer.finished.connect(self._finished)
        QTimer.singleShot(0, self, self.activateWindow)
        self.refresh()
        viewer.storage.run(viewer.storage.store.sessions, self.welcome.offer)

    @property
    def exchange(self) -> ExportController:
        return self.controls.exchange

    def _lay_out(self) -> None:
        self.setStyleSheet(theme.STYLE)
        self.setWindowTitle("cxrviewer")
        self.setAcceptDrops(True)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.splitter = WindowLayout(self.worklist, self.controls.context, self.findings, self.report)
        self.pages = QStackedWidget()
        self.pages.addWidget(self.welcome)
        self.pages.addWidget(self.splitter)
        self.setCentralWidget(self.pages)
        self.addToolBar(self.commands.toolbar)
        self._presets = self.commands.menus["&View"].addMenu("Window presets")
        self._presets.aboutToShow.connect(self._list_presets)
        for status in (self.session_status, self.model_status):
            status.setMinimumWidth(1)  # a portrait screen is narrow
        self.statusBar().addPermanentWidget(self.session_status)
        self.statusBar().addPermanentWidget(self.model_status, stretch=1)
        self.statusBar().addPermanentWidget(self.intended_use)
        self.statusBar().setSizeGripEnabled(False)
        self.resize(self.screen().availableSize() * 0.9)
        layout = self.viewer.preferences.get("layout", {})
        if not self.restoreGeometry(QByteArray.fromHex(layout.get("window", "").encode())):
            self.setWindowState(Qt.WindowState.WindowMaximized)
        self.splitter.restore(layout)
        self.viewports.image_window.place = layout.get("images", "")
        if layout.get("second_monitor") and len(QApplication.screens()) > 1:
            QTimer.singleShot(0, self, self.viewports.toggle_second_monitor)
        self.worklist.setVisible(layout.get("worklist", True))

    def refresh(self) -> None:
        """Bring image and findings up to date in one go, so that no frame shows one without the other."""
        viewer = self.viewer
        if viewer.is_open and self.pages.currentWidget() is self.welcome:
            self.pages.setCurrentWidget(self.splitter)
            self.viewports.setFocus()
        elif not viewer.is_open and self.pages.currentWidget() is self.splitter:
            self.pages.setCurrentWidget(self.welcome)
            viewer.storage.run(viewer.storage.store.sessions, self.welcome.offer)
        self.controls.context.refresh()
        self.viewports.refresh()
        self.findings.refresh()
        self.report.refresh()
        self.worklist.follow()
        self.commands.refresh()
        self.session_status.setText(viewer.sessions.title + ", watching a folder" * bool(viewer.watched.folder))
        self.model_status.setText(viewer.findings.model_status())

    def _list_presets(self) -> None:
        self._presets.clear()
        for number, preset in enumerate(presets_of(self.viewports.film) if self.viewports.film else (), start=1):
            text = (preset.name or f"From the file, {number}").replace("&", "&&")
            self._presets.addAction(text, partial(self.viewports.use_preset, preset))

    def _finished(self) -> None:
        if len(self.viewer.worklist.rows) > 1:
            self.controls.summary()
        else:
            self.viewer.messages.say("Signed.")

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        # Never a move, after which a file manager may delete the film.
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        self.viewer.open([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow() and not self.viewer.closed:
            self.viewer.editor.reload()
        super().changeEvent(event)

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.viewer.closed:
            return
        if not self._closing:
            self.viewer.editor.save_text()
        # Wait, without stalling, to learn whether the last edits reached the disk.
        self._closing = self.viewer.editor.pending > 0
        if self._closing:
            QTimer.singleShot(20, self, self.close)
            return event.ignore()
        if self.viewer.editor.drafts and not ask(
            self, "Typed text could not be saved, and will be lost.", "Quit anyway"
        ):
            return event.ignore()
        self.viewer.editor.drafts.clear()
        images = self.viewports.image_window
        layout = {
            "window": self.saveGeometry().toHex().toStdString(),
            **self.splitter.saved(),
            "second_monitor": images.isVisible(),
            "images": images.saveGeometry().toHex().toStdString() if images.isVisible() else images.place,
            "worklist": not self.worklist.isHidden(),
        }
        self.viewer.preferences.update(layout=layout)
        self.controls.close()
        self.viewer.close()
