"""The steps of reporting that need a dialog or the keyboard's focus."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QDialog, QInputDialog, QWidget

from cxrviewer.errors import UserError
from cxrviewer.review.reads.observation import Observation
from cxrviewer.review.reads.templates import ReportingSettings
from cxrviewer.review.state.signing import ReaderUnnamed
from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.ui.dialogs.finding_dialog import FindingDialog
from cxrviewer.ui.dialogs.reporting_dialogs import ReportingDialog, TemplateChooser
from cxrviewer.ui.panels.report_panel import ReportPanel
from cxrviewer.ui.viewport.viewport_grid import ViewportGrid

_COMMAND_MODIFIERS = (
    Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier | Qt.KeyboardModifier.MetaModifier
)


class ReportControls(QObject):
    def __init__(self, window: QWidget, viewer: ViewerModel, viewports: ViewportGrid, panel: ReportPanel) -> None:
        super().__init__(window)
        self._window, self._viewer, self._viewports, self._panel = window, viewer, viewports, panel
        self._dialog: QDialog | None = None
        window.installEventFilter(self)
        viewports.arrow_drawn.connect(self.add_finding)
        panel.editor.left.connect(viewports.setFocus)
        viewer.selection.leaving.connect(self._leave_study)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Keeps stray typing from the actions. Keys that a text field takes never get here."""
        if event.type() != QEvent.Type.ShortcutOverride or not isinstance(event, QKeyEvent):
            return False
        if not event.text() or event.modifiers() & _COMMAND_MODIFIERS:
            return False
        if ignored := self._viewer.stray_typing.ignores(event.text()):
            event.accept()
            self._viewports.reset()  # the first letters may have turned or inverted the film
        return ignored

    def add_finding(self) -> None:
        self._describe(self._viewer.verdicts.new_finding(self._viewports.active.selected))

    def accept_finding(self) -> None:
        self._describe(self._viewer.verdicts.chosen_finding(self._viewports.active.selected))

    def delete(self) -> None:
        """One key for both, since a Mac's delete key is Backspace."""
        view = self._viewports.active
        if view.shown and view.shown.passing_marks.pop(view.selected or "", None):
            view.update()
        elif view.selected in [each.id for each in self._viewer.editor.read().measurements]:
            self._viewer.editor.erase(view.selected or "")
        elif view.selected is None:
            self._viewer.verdicts.clear()

    def write(self) -> None:
        self._viewer.verdicts.check_unsigned()
        if not self._panel.editor.start_typing():
            raise UserError("That text names the patient. Show identity (Z) to edit it.")

    def sign(self) -> None:
        self._viewports.setFocus()
        if not self._viewer.editor.read().signed and self._panel.editor.scroll_on():
            self._viewer.signing.note_press()
            raise UserError("Not signed: the report goes on below. Read it to its end, then press Enter.")
        try:
            self._viewer.signing.sign()
        except ReaderUnnamed:
            study = self._viewer.selection.study
            if not self.name_reader():
                raise
            if study is self._viewer.selection.study:
                self._viewer.signing.sign(confirmed=True)

    def name_reader(self) -> bool:
        sessions = self._viewer.sessions
        name, agreed = QInputDialog.getText(self._window, "Reader", "Sign reports as:", text=sessions.reader)
        self._window.activateWindow()
        if is_named := bool(agreed and name.strip()):
            sessions.rename_reader(name.strip())
        return is_named

    def choose_template(self) -> None:
        self._viewer.verdicts.check_unsigned()
        self._open(
            TemplateChooser(self._window, self._viewer.sessions.phrasebook(), self._viewer.verdicts.use_template)
        )

    def edit_templates(self) -> None:
        preferences, sessions = self._viewer.preferences, self._viewer.sessions
        if sessions.reader or self.name_reader():
            settings = ReportingSettings.among(preferences.values)
            ReportingDialog(
                self._window, settings, sessions.reader, lambda saved: preferences.update(**saved.as_preference())
            ).open()

    def _describe(self, start: Observation) -> None:
        verdicts = self._viewer.verdicts
        self._open(FindingDialog(self._window, start, verdicts.mark_names(), verdicts.put))

    def _open(self, dialog: QDialog) -> None:
        """Over the report, where it hides none of the film."""
        self._dialog = dialog
        dialog.finished.connect(self._closed)
        dialog.adjustSize()
        corner = self._panel.mapToGlobal(self._panel.rect().bottomRight())
        dialog.move(corner - dialog.rect().bottomRight())
        dialog.open()

    def _closed(self) -> None:
        self._dialog = None
        self._viewports.deselect()
        self._viewer.signing.note_press()
        self._window.activateWindow()

    def _leave_study(self) -> None:
        """What was begun for one study must not land in the next."""
        if self._dialog:
            self._dialog.reject()
        focused = self._window.focusWidget()
        if focused and self._panel.isAncestorOf(focused):
            self._viewports.setFocus()
