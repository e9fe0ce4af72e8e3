"""Starting, resuming and deleting review sessions."""

from dataclasses import replace
from datetime import date
from functools import partial

from PySide6.QtWidgets import QCheckBox, QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QWidget

from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.review.storage.store import PLAIN_DESIGN, Session
from cxrviewer.ui.readers.design_fields import DesignFields
from cxrviewer.ui.widgets import Sheet, TextTable, ask, plain_label, show_text

DELETION = (
    "Delete “{}” with its reads, notes, measurements, thumbnails, the films that it received, and colleagues' reads, "
    "meetings and teaching cases? "
    "This cannot be undone. Your own image files are not touched."
)


class NewSessionDialog(QDialog):
    def __init__(self, parent: QWidget, viewer: ViewerModel) -> None:
        super().__init__(parent)
        self._viewer = viewer
        self.setWindowTitle("New review session")
        self.name, self.reader = QLineEdit(f"Reading of {date.today()}"), QLineEdit(viewer.sessions.reader)
        self.name.selectAll()
        self.blind = QCheckBox("&Blind: hide the model until I have recorded my own read")
        self.is_study, self.design = QCheckBox("Reader &study: shuffled, timed, with confidences"), DesignFields()
        self.design.hide()
        self.is_study.toggled.connect(self._offer_design)
        self.take_along = QCheckBox("Start with the films that are &open now")
        self.take_along.setChecked(True)
        self.take_along.setVisible(bool(viewer.sessions.current.sources))
        self.problem = plain_label(role="caution")
        self.problem.hide()
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        buttons.accepted.connect(self.create_session)
        buttons.rejected.connect(self.reject)
        form = QFormLayout(self)
        form.addRow("&Name", self.name)
        form.addRow("&Reader", self.reader)
        for part in (self.blind, self.is_study, self.design, self.take_along, self.problem, buttons):
            form.addRow(part)

    def create_session(self) -> None:
        name, reader = self.name.text().strip(), self.reader.text().strip()
        if not (name and reader):
            return show_text(self.problem, "A session needs a name and a reader.")
        design = self.design.design() if self.is_study.isChecked() else PLAIN_DESIGN
        create = partial(self._viewer.storage.store.create_session, name, reader, self.blind.isChecked(), design)
        self._viewer.storage.run(create, self._start, lambda error: show_text(self.problem, str(error)))

    def _offer_design(self, is_study: bool) -> None:
        self.design.setVisible(is_study)
        self.blind.setChecked(is_study or self.blind.isChecked())
        self.blind.setDisabled(is_study)
        self.adjustSize()

    def _start(self, session: Session) -> None:
        sources = self._viewer.sessions.lasting_sources() if self.take_along.isChecked() else ()
        self._viewer.resume(replace(session, sources=sources))
        self._viewer.sessions.rename_reader(session.reader)
        self.accept()


class SessionsDialog(Sheet):
    def __init__(self, parent: QWidget, viewer: ViewerModel) -> None:
        table = TextTable(["Session", "Reader", "Mode"])
        super().__init__(parent, "Sessions", (620, 380), table)
        self.table, self._viewer = table, viewer
        self._sessions: list[Session] = []
        self.offer("&Resume", self.resume)
        self.offer("&Delete…", self.delete)
        table.activated.connect(self.resume)
        self._reload()

    def resume(self) -> None:
        if self.table.current_row() >= 0:
            self._viewer.resume(self._sessions[self.table.current_row()])
            self.accept()

    def delete(self) -> None:
        session = self._sessions[self.table.current_row()] if self.table.current_row() >= 0 else None
        if session and ask(self, DELETION.format(session.name), "Delete"):
            self._viewer.delete_session(session)
            self._reload()

    def _reload(self) -> None:
        self._viewer.storage.run(self._viewer.storage.store.sessions, self._show)

    def _show(self, sessions: list[Session]) -> None:
        self._sessions = sessions
        self.table.fill((each.name, each.reader, "blind" if each.blind else "open") for each in sessions)
        self.table.setCurrentIndex(self.table.model().index(0, 0))
