"""The main window: it lays out the panels and keeps them in step with the workstation."""

from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QByteArray, QEvent, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QImage, QTextCursor
from PySide6.QtWidgets import QMainWindow, QSplitter, QStackedWidget

from cxrviewer import INTENDED_USE
from cxrviewer.analysis.maps.methods import METHODS, OWN_METHOD
from cxrviewer.analysis.runtimes.torch_process import INSTALL, has_torch
from cxrviewer.review.reads.read import Undecided
from cxrviewer.review.state.read_editor import ReadEditor
from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.review.storage.database import StorageError
from cxrviewer.review.worklist import Study
from cxrviewer.ui import theme
from cxrviewer.ui.actions import Actions
from cxrviewer.ui.display import REMEMBERED, Display
from cxrviewer.ui.panels.findings_panel import FindingsPanel
from cxrviewer.ui.panels.welcome import Welcome
from cxrviewer.ui.panels.worklist_panel import WorklistPanel
from cxrviewer.ui.viewport.view_transform import presets_of
from cxrviewer.ui.viewport.viewport_grid import ViewportGrid
from cxrviewer.ui.widgets import Toast, ask, plain_label

if TYPE_CHECKING:
    from cxrviewer.ui.dialogs.dialog_controller import Dialogs
    from cxrviewer.ui.dialogs.export_controller import ExportController

TOOL_HINTS = {
    "angle": "Click one end, the vertex, then the other end.",
    "arrow": "Drag from the arrow's tip to its tail.",
    "ctr": "Click the heart's two borders, then the two inner borders of the ribs.",
}


class MainWindow(QMainWindow):
    # What the action table reaches for.
    station: ViewerModel
    desk: ReadEditor
    display: Display
    stage: ViewportGrid
    worklist: WorklistPanel
    findings: FindingsPanel

    def __init__(self, station: ViewerModel) -> None:
        super().__init__()
        self.station, self.desk = station, ReadEditor(station)
        kept = station.preferences.get("display", {})
        self.display = Display(**{name: kept[name] for name in REMEMBERED if name in kept})
        self.stage = ViewportGrid(station, self.desk, self.display)
        self.worklist = WorklistPanel(station, self.display, self.stage)
        self.findings = FindingsPanel(station, self.desk, self.display, self.stage)
        self.commands = Actions(self)
        self.welcome = Welcome(station, self.commands.trigger)
        self.model_status, self.session_status = (
            plain_label(role="dim", wrap=False),
            plain_label(role="dim", wrap=False),
        )
        self.intended_use = plain_label(INTENDED_USE, wrap=False)
        self._answered: tuple[object, object] = None, None
        self._wanted_finding: str | None = None
        self._closing = False
        self._lay_out()
        self.toast = Toast(self.pages)
        self._connect()
        QTimer.singleShot(0, self, self.activateWindow)
        self.refresh()
        station.stored(station.store.sessions, self.welcome.offer)

    def _lay_out(self) -> None:
        self.setStyleSheet(theme.STYLE)
        self.setWindowTitle("cxrviewer")
        self.setAcceptDrops(True)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.splitter = QSplitter(childrenCollapsible=False)
        for part in (self.worklist, self.stage, self.findings):
            self.splitter.addWidget(part)
        self.splitter.setStretchFactor(1, 1)
        self.splitter.setSizes([250, 780, 330])
        self.pages = QStackedWidget()
        self.pages.addWidget(self.welcome)
        self.pages.addWidget(self.splitter)
        self.setCentralWidget(self.pages)
        self.addToolBar(self.commands.toolbar)
        self._presets = self.commands.menus["&View"].addMenu("Window presets")
        self._presets.aboutToShow.connect(self._list_presets)
        self.statusBar().addPermanentWidget(self.session_status)
        self.statusBar().addPermanentWidget(self.model_status, stretch=1)
        self.statusBar().addPermanentWidget(self.intended_use)
        self.statusBar().setSizeGripEnabled(False)
        self.resize(self.screen().availableSize() * 0.9)
        layout = self.station.preferences.get("layout", {})
        if not self.restoreGeometry(QByteArray.fromHex(layout.get("window", "").encode())):
            self.setWindowState(Qt.WindowState.WindowMaximized)
        self.splitter.restoreState(QByteArray.fromHex(layout.get("panels", "").encode()))
        self.worklist.setVisible(layout.get("worklist", True))

    def _connect(self) -> None:
        self.station.shown_changed.connect(self.refresh)
        self.station.list_changed.connect(self.worklist.refresh_soon)
        self.station.leaving.connect(self._leave_study)
        self.station.trouble.connect(lambda error: self.toast.say(str(error), alarm=True))
        self.display.changed.connect(self.refresh)
        self.display.changed.connect(self.worklist.table.viewport().update)
        self.desk.saved.connect(self.toast.hide)
        self.desk.refused.connect(self._refused)
        self.desk.all_signed.connect(self._finished)

    @cached_property
    def dialogs(self) -> Dialogs:
        from cxrviewer.ui.dialogs.dialog_controller import Dialogs

        return Dialogs(self, self.station, self.display)

    @cached_property
    def exchange(self) -> ExportController:
        from cxrviewer.ui.dialogs.export_controller import ExportController

        return ExportController(self, self.station, self.desk)

    @property
    def hide_identity(self) -> bool:
        return self.display.hide_identity

    def refresh(self) -> None:
        """Bring image and findings up to date in one go, so that no frame shows one without the other."""
        station = self.station
        self._choose_first_flag()
        is_open = bool(station.catalogue.studies or station.catalogue.scans)
        if is_open and self.pages.currentWidget() is self.welcome:
            self.pages.setCurrentWidget(self.splitter)
            self.stage.setFocus()
        elif not is_open and self.pages.currentWidget() is self.splitter:
            self.pages.setCurrentWidget(self.welcome)
            station.stored(station.store.sessions, self.welcome.offer)
        self.stage.refresh()
        self.findings.refresh()
        self.worklist.follow()
        self.commands.refresh()
        session = station.session
        self.session_status.setText(f"{session.name[:40]}{' (blind)' * session.blind}, {session.reader[:40]}")
        examined = station.shown.examined if station.shown else None
        took = f"{1000 * examined.seconds:.0f} ms" if examined and examined.seconds else "kept result"
        self.model_status.setText(f"Model {examined.pack.id[:40]}, {examined.device}, {took}" if examined else "")

    def _choose_first_flag(self) -> None:
        """When a film's answer first shows, start at the flag that most needs a verdict."""
        shown = self.station.shown
        analysis = shown.analysis if shown else None
        if (shown, analysis) != self._answered:
            if shown and analysis and (analysis.flags or self._wanted_finding):
                flags = sorted(analysis.flags, key=lambda flag: flag.label in shown.study.read.verdicts)
                self.display.chosen, self._wanted_finding = self._wanted_finding or flags[0].label, None
            elif shown is not self._answered[0]:
                self.display.chosen = None
            self._answered = shown, analysis

    def say(self, text: str) -> None:
        self.toast.say(text)

    def grab_view(self, identity: bool) -> QImage:
        hidden, self.display.hide_identity = self.display.hide_identity, not identity
        image = self.stage.grab().toImage()
        self.display.hide_identity = hidden
        return image

    def mark(self, present: bool | None) -> None:
        if self.display.chosen:
            self.findings.mark(present)
        else:
            self.say("Choose a finding first, with Up and Down.")

    def sign(self) -> None:
        self.stage.setFocus()
        self.desk.sign()

    def write_note(self) -> None:
        if self.findings.note.isReadOnly():
            self.say("This read is signed. Press E to amend it.")
        else:
            self.findings.note.setFocus()
            self.findings.note.moveCursor(QTextCursor.MoveOperation.End)

    def search(self) -> None:
        self.worklist.show()
        self.worklist.search.setFocus()
        self.worklist.search.selectAll()

    def step_prior(self) -> None:
        if not self.station.step_prior():
            self.say("The worklist has no earlier film that is certainly this patient's.")

    def take_tool(self, kind: Any) -> None:
        self.stage.main.sketch = None
        self.display.set(tool=None if kind == self.display.tool else kind)
        if self.display.tool in TOOL_HINTS:
            self.say(TOOL_HINTS[self.display.tool])

    def measure_ratio(self) -> None:
        if any(measurement.kind == "ctr" for measurement in self.desk.measurements()):
            self.say("Drag the ratio's handles to correct it.")
        elif not self.desk.place_ratio():
            self.take_tool("ctr")

    def use_method(self, method: str) -> None:
        if method == OWN_METHOD or has_torch():
            self.display.set(method=method, overlays=True)
        else:
            self.say(f"{method} needs torch. {INSTALL}")

    def next_method(self) -> None:
        self.use_method(METHODS[(METHODS.index(self.display.method) + 1) % len(METHODS)])

    def toggle_worklist(self) -> None:
        self.worklist.setVisible(self.worklist.isHidden())

    def toggle_full_screen(self) -> None:
        self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen)

    def _list_presets(self) -> None:
        self._presets.clear()
        for number, preset in enumerate(presets_of(self.stage.film) if self.stage.film else (), start=1):
            text = (preset.name or f"From the file, {number}").replace("&", "&&")
            self._presets.addAction(text, partial(self.stage.use_preset, preset))

    def _leave_study(self) -> None:
        self.display.tool = self._wanted_finding = None
        if self.findings.note.hasFocus():
            self.stage.setFocus()
        if not self.toast.property("alarm"):
            self.toast.hide()

    def _refused(self, error: Exception, study: Study) -> None:
        failed = isinstance(error, StorageError)
        self.toast.say(f"Not saved. {error}" if failed else str(error), alarm=failed)
        if isinstance(error, Undecided) and study is self.station.study and self.station.shown:
            flagging = [film for film in study.films if film.glimpse and error.label in film.glimpse.opinion.flagged]
            if flagging and self.station.shown.film not in flagging:
                self._wanted_finding = error.label
                self.station.select(study, flagging[0])
            self.display.set(chosen=error.label)

    def _finished(self) -> None:
        if len(self.station.rows) > 1:
            self.dialogs.summary()
        else:
            self.say("Signed.")

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        # Never a move, after which a file manager may delete the film.
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        self.station.open([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow() and not self.station.closed:
            self.station.look_again()
        super().changeEvent(event)

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.station.closed:
            return
        if not self._closing:
            self.desk.save_notes()
        # Wait, without stalling, to learn whether the last edits reached the disk.
        self._closing = self.desk.pending > 0
        if self._closing:
            QTimer.singleShot(20, self, self.close)
            return event.ignore()
        if self.desk.drafts and not ask(self, "A note could not be saved, and will be lost.", "Quit anyway"):
            return event.ignore()
        self.desk.drafts.clear()
        layout = {
            "window": self.saveGeometry().toHex().toStdString(),
            "panels": self.splitter.saveState().toHex().toStdString(),
            "worklist": not self.worklist.isHidden(),
        }
        self.station.prefer(layout=layout, display=self.display.remembered(), order=self.station.view.order)
        for part in ("exchange", "dialogs"):
            with suppress(KeyError):
                vars(self)[part].close()
        self.station.close()
