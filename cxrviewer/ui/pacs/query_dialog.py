"""Finding studies in a PACS and fetching them. A retrieval goes on when the dialog is closed."""

from collections.abc import Callable
from datetime import date
from functools import partial

from PySide6.QtCore import QDate
from PySide6.QtWidgets import QCheckBox, QComboBox, QDateEdit, QLineEdit, QWidget

from cxrviewer.exchange.archives.association import Association
from cxrviewer.exchange.archives.query import COLUMNS, RADIOGRAPHS, Matches, Query, columns, find
from cxrviewer.exchange.archives.settings import PacsError, Settings
from cxrviewer.review.worker import Worker
from cxrviewer.ui.dialogs.fields import list_nodes, row
from cxrviewer.ui.pacs.received_studies import ReceivedStudies
from cxrviewer.ui.widgets import Sheet, TextTable, button, plain_label

ISO_DATE = "yyyy-MM-dd"
MODALITIES = {"CR and DX": RADIOGRAPHS, "CR": ("CR",), "DX": ("DX",), "Any modality": ()}


class QueryDialog(Sheet):
    def __init__(
        self,
        parent: QWidget,
        worker: Worker,
        intake: ReceivedStudies,
        say: Callable[[str], object],
        alarm: Callable[[Exception], object],
    ) -> None:
        self._worker, self._intake, self._say, self._alarm = worker, intake, say, alarm
        self._settings, self._hide_identity, self._matches = Settings(), False, Matches([])
        self._link: Association | None = None
        self.node, self.modality = QComboBox(), QComboBox()
        self.modality.addItems(list(MODALITIES))
        self.name, self.patient_id = QLineEdit(placeholderText="Name"), QLineEdit(placeholderText="Patient ID")
        self.dated = QCheckBox("&Taken from")
        self.since, self.until = _date_field(), _date_field()
        self.finder = button("&Find", self.search)
        self.table, self.status = TextTable(COLUMNS), plain_label()
        self.table.setSelectionMode(TextTable.SelectionMode.ExtendedSelection)
        who = row(self.name, self.patient_id, self.finder)
        dates = (self.dated, self.since, plain_label("to", wrap=False), self.until)
        what = row(*dates, self.modality, plain_label("in", wrap=False), self.node)
        what.layout().addStretch()  # type: ignore[union-attr]
        super().__init__(parent, "Find studies", (900, 520), who, what, self.table, self.status)
        self.fetcher, self.stopper = self.offer("&Retrieve", self.fetch), self.offer("&Stop", self.stop)
        self.finder.setDefault(True)
        self.table.doubleClicked.connect(self.fetch)
        self.table.itemSelectionChanged.connect(self._refresh)
        self.dated.toggled.connect(self._refresh)
        self.node.currentTextChanged.connect(lambda: self._show(Matches([])))

    def present(self, settings: Settings, hide_identity: bool) -> None:
        if settings != self._settings:
            self._settings = settings
            list_nodes(self.node, settings)
        self._hide_identity = hide_identity
        for field in (self.name, self.patient_id):
            field.setEchoMode(QLineEdit.EchoMode.Password if hide_identity else QLineEdit.EchoMode.Normal)
        self._show(self._matches)
        self.name.setFocus()
        self.open()

    def search(self) -> None:
        if self._link:
            return
        since, until = (
            date.fromisoformat(field.date().toString(ISO_DATE)) if self.dated.isChecked() else None
            for field in (self.since, self.until)
        )
        self._show(Matches([]))
        try:
            query = Query(
                self.name.text(), self.patient_id.text(), since, until, MODALITIES[self.modality.currentText()]
            )
        except PacsError as error:
            return self._failed(error)
        link = self._worker.cancel_on_close(Association(self._settings, self._settings.node(self.node.currentText())))
        self._set_state(link, "Searching…")
        self._worker.run(partial(find, link, query), self._found, self._failed)

    def fetch(self) -> None:
        rows = sorted(index.row() for index in self.table.selectionModel().selectedRows())
        studies = [self._matches.studies[number].study_uid for number in rows]
        if self._link or not studies:
            return

        def progress(done: int) -> None:
            self.status.setText(f"Retrieving: {done} of {len(studies)}. This goes on if you close the dialog.")

        node, done = self._settings.node(self.node.currentText()), partial(self._fetched, len(studies))
        self._set_state(self._intake.fetch(self._settings, node, studies, done, self._failed, progress), "")
        progress(0)

    def stop(self) -> None:
        if self._link:
            self._link.cancel()

    def _found(self, matches: Matches) -> None:
        self._show(matches)
        self._set_state(None, matches.remark or f"Studies found: {len(matches.studies)}.")

    def _fetched(self, count: int) -> None:
        self._set_state(None, f"Studies retrieved: {count}. Their radiographs are on the worklist.")
        if not self.isVisible():
            self._say(self.status.text())

    def _failed(self, error: Exception) -> None:
        self._set_state(None, str(error))
        if not self.isVisible():
            self._alarm(error)

    def _show(self, matches: Matches) -> None:
        self._matches = matches
        self.table.fill(columns(study, not self._hide_identity) for study in matches.studies)
        self._refresh()

    def _set_state(self, link: Association | None, status: str) -> None:
        self._link = link
        self.status.setText(status)
        self._refresh()

    def _refresh(self) -> None:
        idle = self._link is None
        self.node.setEnabled(idle)
        self.finder.setEnabled(idle)
        self.fetcher.setEnabled(idle and bool(self.table.selectedItems()))
        self.stopper.setEnabled(not idle)
        for field in (self.since, self.until):
            field.setEnabled(self.dated.isChecked())


def _date_field() -> QDateEdit:
    field = QDateEdit(QDate.currentDate())
    field.setCalendarPopup(True)
    field.setDisplayFormat(ISO_DATE)
    return field
