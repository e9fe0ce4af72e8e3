"""What the set-up's two dialogs have in common."""

from collections.abc import Sequence

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QWidget

from cxrviewer.errors import UserError
from cxrviewer.ui.widgets import plain_label, show_text


class FormDialog(QDialog):
    """Labelled fields. It stays open, with the reason, if `submit` refuses what was entered."""

    def lay_out(
        self, title: str, rows: Sequence[tuple[str, QWidget]], confirm: QDialogButtonBox.StandardButton
    ) -> None:
        self.setWindowTitle(title)
        self.status = plain_label(role="caution")
        self.buttons = QDialogButtonBox(confirm | QDialogButtonBox.StandardButton.Cancel)
        self.buttons.accepted.connect(self.confirm)
        self.buttons.rejected.connect(self.reject)
        self.form = QFormLayout(self)
        for label, part in [*rows, ("", self.status), ("", self.buttons)]:
            self.form.addRow(label, part) if label else self.form.addRow(part)
        self.status.hide()

    def submit(self) -> None:
        """Take what was entered, and call `accept` once it is kept."""
        raise NotImplementedError

    def confirm(self) -> None:
        try:
            self.submit()
        except UserError as error:
            self.report(error)

    def report(self, outcome: object) -> None:
        show_text(self.status, str(outcome))
