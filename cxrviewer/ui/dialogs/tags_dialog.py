"""The searchable DICOM tag browser."""

from functools import partial

from PySide6.QtWidgets import QLineEdit, QWidget

from cxrviewer.imaging import Location, TagRow, read_tags
from cxrviewer.review.worker import Worker
from cxrviewer.ui.widgets import Sheet, TextTable, plain_label


class TagsDialog(Sheet):
    def __init__(self, parent: QWidget, location: Location, worker: Worker) -> None:
        search, table = QLineEdit(placeholderText="Search tag, name or value"), TextTable(["Tag", "Name", "Value"])
        place = plain_label(str(location), "dim")
        super().__init__(parent, "DICOM tags", (820, 600), place, search, table)
        self.search, self.table, self._place = search, table, place
        self._rows: list[TagRow] = []
        search.textChanged.connect(self._filter)
        worker.run(partial(read_tags, location), self._show, lambda error: place.setText(str(error)))

    def _show(self, rows: list[TagRow]) -> None:
        self._rows = rows
        if not rows:
            self._place.setText("This is not a DICOM file, so it has no tags.")
        self._filter()

    def _filter(self) -> None:
        words = self.search.text().casefold().split()
        cells = (("    " * row.depth + row.tag, row.name, row.value) for row in self._rows)
        self.table.fill(row for row in cells if all(word in " ".join(row).casefold() for word in words))
