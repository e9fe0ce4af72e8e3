"""The report as text, to copy. It is edited in the window, where it is stored and signed."""

from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QPlainTextEdit, QWidget

from cxrviewer.exchange.report.content import Report
from cxrviewer.exchange.report.plain_text import report_text
from cxrviewer.ui.dialogs.export_dialog import ANONYMOUS, APPENDIX
from cxrviewer.ui.fields import check_box
from cxrviewer.ui.widgets import Sheet


class ReportTextDialog(Sheet):
    """It opens at once, and is given its report when the study's images have been opened."""

    def __init__(self, parent: QWidget, hide_identity: bool) -> None:
        words = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        appendix, anonymous = check_box(APPENDIX, False), check_box(ANONYMOUS, hide_identity)
        super().__init__(parent, "Copy the report", (640, 520), words, appendix, anonymous)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.words, self.appendix, self.anonymous = words, appendix, anonymous
        self.go = self.offer("C&opy", self.copy)
        self.go.setDefault(True)
        for part in (self.go, appendix):
            part.setEnabled(False)

    def show_report(self, report: Report) -> None:
        def refresh() -> None:
            wanted = replace(report, identity=not self.anonymous.isChecked(), appendix=self.appendix.isChecked())
            self.words.setPlainText(report_text(wanted))

        for box in (self.appendix, self.anonymous):
            box.toggled.connect(refresh)
        self.appendix.setEnabled(report.by_reader)
        self.go.setEnabled(True)
        refresh()

    def copy(self) -> None:
        QApplication.clipboard().setText(self.words.toPlainText())
        self.accept()
