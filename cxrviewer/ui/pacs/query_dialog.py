"""Finding studies in a PACS and fetching them. A retrieval goes on when the dialog is closed."""

from datetime import date
from functools import partial

from PySide6.QtCore import QDate
from PySide6.QtWidgets import QCheckBox, QComboBox, QDateEdit, QLineEdit, QWidget

from cxrviewer.errors import UserError
from cxrviewer.exchange.archives.archive import Archive, Cancellation
from cxrviewer.exchange.archives.connecting import open_archive
from cxrviewer.exchange.archives.query import CHEST_LISTS, COLUMNS, RADIOGRAPHS, Matches, Query, columns, find
from cxrviewer.exchange.archives.retrieval import Retrieval
from cxrviewer.exchange.archives.settings import Node, Settings
from cxrviewer.review.state.messages import Messages
from cxrviewer.review.worker import Worker
from cxrviewer.ui.fields import list_nodes, row
from cxrviewer.ui.pacs.received_studies import ReceivedStudies
from cxrviewer.ui.widgets import Sheet, TextTable, button, plain_label

ISO_DATE = "yyyy-MM-dd"
MODALITIES = {"CR and DX": RADIOGRAPHS, "CR": ("CR",), "DX": ("DX",), "Any modality": ()}


class QueryDialog(Sheet):
    """One search or retrieval at a time."""

    def __init__(self, parent: QWidget, worker: Worker, received: ReceivedStudies, messages: Messages) -> None:
        self._worker, self._received, self._messages = worker, received, messages
        self._settings, self._hide_identity, self._matches = Settings(), False, Matches([])
        self._running: Cancellation | None = None
        self.node, self.modality = QComboBox(), QComboBox()
        self.modality.addItems(list(MODALITIES))
        self.name, self.patient_id, self.accession = (
            QLineEdit(placeholderText=text) for text in ("Name", "Patient ID", "Accession number")
        )
        self.dated = QCheckBox("&Taken from")
        self.since, self.until = _date_field(), _date_field()
        self.find_button = button("&Find", self.search)
        self.lists = {name: button(title, partial(self.show_list, name)) for name, (title, *_) in CHEST_LISTS.items()}
        self.table, self.status = TextTable(COLUMNS), plain_label()
        self.table.setSelectionMode(TextTable.SelectionMode.ExtendedSelection)
        lists = row(*self.lists.values(), None, plain_label("Archive", wrap=False), self.node)
        who = row(self.name, self.patient_id, self.accession)
        dates = (self.dated, self.since, plain_label("to", wrap=False), self.until)
        what = row(*dates, self.modality, None, self.find_button)
        super().__init__(parent, "Find studies", (900, 520), lists, who, what, self.table, self.status)
        self.retrieve_button, self.stop_button = self.offer("&Retrieve", self.fetch), self.offer("&Stop", self.stop)
        self.find_button.setDefault(True)
        self.table.doubleClicked.connect(self.fetch)
        self.table.itemSelectionChanged.connect(self._refresh)
        self.dated.toggled.connect(self._refresh)
        self.node.currentTextChanged.connect(lambda: self._show(Matches([])))

    def present(self, settings: Settings, hide_identity: bool) -> None:
        if settings != self._settings:
            self._settings = settings
            list_nodes(self.node, settings)
        self._hide_identity = hide_identity
        for field in (self.name, self.patient_id, self.accession):
            field.setEchoMode(QLineEdit.EchoMode.Password if hide_identity else QLineEdit.EchoMode.Normal)
        self._show(self._matches)
        self.name.setFocus()
        self.open()

    def search(self) -> None:
        since, until = (
            date.fromisoformat(field.date().toString(ISO_DATE)) if self.dated.isChecked() else None
            for field in (self.since, self.until)
        )
        modalities = MODALITIES[self.modality.currentText()]
        try:
            self._find(Query(self.name.text(), self.patient_id.text(), since, until, modalities, self.accession.text()))
        except UserError as error:
            self._show(Matches([]))
            self._failed(error)

    def show_list(self, name: str) -> None:
        """One of the CHEST_LISTS, of all patients."""
        for field in (self.name, self.patient_id, self.accession):
            field.clear()
        self.dated.setChecked(False)
        self._find(Query().within_list(name, date.today()))

    def fetch(self) -> None:
        rows = sorted(index.row() for index in self.table.selectionModel().selectedRows())
        studies = [self._matches.studies[number].study_uid for number in rows]
        if self._running or not studies:
            return

        def progress(done: int) -> None:
            self.status.setText(f"Retrieving: {done} of {len(studies)}. This goes on if you close the dialog.")

        def work(archive: Archive) -> int:
            retrieval = Retrieval(studies, self._received.inbox, lambda n: self._received.post(partial(progress, n)))
            retrieval.run(archive.fetch)
            return len(retrieval.studies)

        self._set_state(self._received.fetch(self._settings, self._node(), work, self._fetched, self._failed), "")
        progress(0)

    def stop(self) -> None:
        if self._running:
            self._running.cancel()

    def _node(self) -> Node:
        return self._settings.node(self.node.currentText())

    def _find(self, query: Query) -> None:
        if self._running:
            return
        settings, node, cancelled = self._settings, self._node(), self._worker.cancel_on_close(Cancellation())
        self._show(Matches([]))
        self._set_state(cancelled, "Searching…")
        self._worker.run(lambda: find(open_archive(settings, node, cancelled), query), self._found, self._failed)

    def _found(self, matches: Matches) -> None:
        self._show(matches)
        self._set_state(None, f"Studies found: {len(matches.studies)}. {matches.remark}".strip())

    def _fetched(self, count: int) -> None:
        self._set_state(None, f"Studies retrieved: {count}. Their radiographs are on the worklist.")
        if not self.isVisible():
            self._messages.say(self.status.text())

    def _failed(self, error: Exception) -> None:
        self._set_state(None, str(error))
        if not self.isVisible():
            self._messages.alarm(error)

    def _show(self, matches: Matches) -> None:
        self._matches = matches
        self.table.fill(columns(study, not self._hide_identity) for study in matches.studies)
        self._refresh()

    def _set_state(self, running: Cancellation | None, status: str) -> None:
        self._running = running
        self.status.setText(status)
        self._refresh()

    def _refresh(self) -> None:
        is_idle = self._running is None
        for part in (self.node, self.find_button, *self.lists.values()):
            part.setEnabled(is_idle)
        self.retrieve_button.setEnabled(is_idle and bool(self.table.selectedItems()))
        self.stop_button.setEnabled(not is_idle)
        for field in (self.since, self.until):
            field.setEnabled(self.dated.isChecked())


def _date_field() -> QDateEdit:
    field = QDateEdit(QDate.currentDate())
    field.setCalendarPopup(True)
    field.setDisplayFormat(ISO_DATE)
    return field
