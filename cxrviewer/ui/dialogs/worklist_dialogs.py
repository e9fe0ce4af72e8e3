"""Pairing two studies by hand, and changing the site's urgency table."""

from collections.abc import Callable
from itertools import islice

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QDialogButtonBox, QLineEdit, QPlainTextEdit, QWidget

from cxrviewer.errors import UserError
from cxrviewer.review.state.site_urgency import SiteUrgency
from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.review.urgency import table_text
from cxrviewer.review.worklist import Study
from cxrviewer.ui.widgets import Sheet, TextTable, plain_label, show_text

MOST_ROWS = 200


class PairingDialog(Sheet):
    def __init__(self, parent: QWidget, viewer: ViewerModel, describe: Callable[[Study], str]) -> None:
        search, table = QLineEdit(placeholderText="Search name, ID, date or file"), TextTable(["Study"])
        super().__init__(parent, "Compare with another study", (640, 420), search, table)
        self.search, self.table, self._viewer, self._describe = search, table, viewer, describe
        self._study = viewer.selection.study
        self._listed: list[Study] = []
        self.offer("&Show beside this study", self.pair)
        search.textChanged.connect(self._list)
        search.returnPressed.connect(self.pair)
        table.activated.connect(self.pair)
        self._list()

    def pair(self) -> None:
        if self.table.current_row() >= 0 and self._study is self._viewer.selection.study:
            self._viewer.selection.pair_by_hand(self._listed[self.table.current_row()])
            self.accept()

    def _list(self) -> None:
        self._listed = list(islice(self._viewer.selection.pairable(self.search.text()), MOST_ROWS))
        self.table.fill([self._describe(study) or f"Study {n}"] for n, study in enumerate(self._listed, 1))
        self.table.setCurrentIndex(self.table.model().index(0, 0))


class UrgencyDialog(Sheet):
    def __init__(self, parent: QWidget, urgency: SiteUrgency) -> None:
        text, problem = QPlainTextEdit(urgency.text), plain_label(role="caution")
        place = plain_label(f"It is kept in {urgency.path}. Copy that file to the site's other computers.", "dim")
        super().__init__(parent, "What is most urgent", (900, 460), text, place, problem)
        self.text, self.problem, self._urgency = text, problem, urgency
        text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        problem.hide()
        self.buttons.setStandardButtons(QDialogButtonBox.StandardButton.Save | QDialogButtonBox.StandardButton.Cancel)
        self.buttons.accepted.connect(self.save)
        self.offer("The &usual table", lambda: text.setPlainText(table_text(None)))

    def save(self) -> None:
        try:
            self._urgency.save(self.text.toPlainText())
        except UserError as error:
            return show_text(self.problem, str(error))
        self.accept()
