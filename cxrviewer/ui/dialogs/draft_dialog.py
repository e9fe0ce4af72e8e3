"""The text draft, to edit and copy."""

from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QPlainTextEdit, QWidget

from cxrviewer.exchange.report.content import Report
from cxrviewer.exchange.report.draft import draft, heading
from cxrviewer.ui.dialogs.fields import check_box
from cxrviewer.ui.widgets import Sheet, plain_label


class DraftDialog(Sheet):
    """The line that names the patient is kept out of the editor, so that switching it never undoes an edit."""

    def __init__(self, parent: QWidget, report: Report, hide_identity: bool) -> None:
        who, editor = plain_label(role="dim"), QPlainTextEdit(draft(report), tabChangesFocus=True)
        anonymous = check_box("Leave out the patient's &identity", hide_identity)
        super().__init__(parent, "Text draft", (640, 380), who, editor, anonymous)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._report, self.who, self.editor, self.anonymous = report, who, editor, anonymous
        self.offer("C&opy", self.copy).setDefault(True)
        anonymous.toggled.connect(self._name_patient)
        self._name_patient()

    def copy(self) -> None:
        QApplication.clipboard().setText(f"{self.who.text()}\n\n{self.editor.toPlainText()}")
        self.accept()

    def _name_patient(self) -> None:
        self.who.setText(heading(replace(self._report, identity=not self.anonymous.isChecked())))
