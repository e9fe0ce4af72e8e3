"""Choosing what to export, with or without identity, and where to."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QLineEdit,
    QRadioButton,
    QWidget,
)

from cxrviewer.exchange.archives.settings import Settings
from cxrviewer.exchange.exporting import DICOM_KINDS
from cxrviewer.exchange.report.wording import WHAT_STAYS
from cxrviewer.ui.dialogs.fields import check_box, list_nodes, with_browser
from cxrviewer.ui.widgets import plain_label, show_text

KINDS = {
    "pdf": "&PDF report",
    "sr": "DICOM Structured &Report: findings and measurements as data",
    "sc": "DICOM Secondary &Capture: a picture of the overlay",
    "gsps": "DICOM Presentation &State: marks that a viewer can switch off",
}


@dataclass(frozen=True)
class Choice:
    kinds: list[str]
    identity: bool
    folder: Path
    node: str | None = None
    """Set if the results go to this PACS instead of the folder."""


class ExportDialog(QDialog):
    """For one thing that goes to a folder."""

    def __init__(
        self, parent: QWidget, title: str, folder: str, hide_identity: bool, chosen: Callable[[Choice], object]
    ) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(title)
        self._chosen = chosen
        self.folder = QLineEdit(folder)
        self.folder.setMinimumWidth(360)
        self.anonymous = check_box("Leave out the patient's &identity", hide_identity)
        self.warning = plain_label(WHAT_STAYS, "caution")
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.go = buttons.addButton("Export", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.form = QFormLayout(self)
        self.form.setSizeConstraint(QFormLayout.SizeConstraint.SetFixedSize)
        self._lay_out()
        for part in (self.anonymous, self.warning, buttons):
            self.form.addRow(part)
        self.anonymous.toggled.connect(self.refresh)
        self.folder.textChanged.connect(self.refresh)
        self.refresh()

    def _lay_out(self) -> None:
        self.form.addRow("&Folder", with_browser(self.folder, folder=True))

    def choice(self) -> Choice:
        return Choice([], not self.anonymous.isChecked(), Path(self.folder.text()).expanduser())

    def refresh(self) -> None:
        show_text(self.warning, "" if self.choice().identity else WHAT_STAYS)
        self.go.setEnabled(bool(self.folder.text().strip()))

    def accept(self) -> None:
        choice = self.choice()
        super().accept()
        self._chosen(choice)


class FilmExportDialog(ExportDialog):
    """For a film's results, in any of their formats, to a folder or a PACS."""

    def __init__(
        self,
        parent: QWidget,
        about: list[str],
        folder: str,
        hide_identity: bool,
        settings: Settings,
        chosen: Callable[[Choice], object],
    ) -> None:
        self._about, self._settings = about, settings
        super().__init__(parent, "Report or DICOM", folder, hide_identity, chosen)

    def _lay_out(self) -> None:
        self.kinds = {kind: check_box(text, kind == "pdf") for kind, text in KINDS.items()}
        self.to_folder, self.to_pacs = QRadioButton("To a &folder"), QRadioButton("&Back to the PACS")
        self.node = QComboBox(placeholderText="" if self._settings.nodes else "None is set up")
        list_nodes(self.node, self._settings)
        self.to_folder.setChecked(True)
        self.to_pacs.setEnabled(bool(self._settings.nodes))
        self._browser = with_browser(self.folder, folder=True)
        self.form.addRow(plain_label(self._about[0], "heading"))
        self.form.addRow(plain_label("\n".join(self._about[1:]), "dim"))
        for box in self.kinds.values():
            self.form.addRow(box)
            box.toggled.connect(self.refresh)
        self.form.addRow(self.to_folder, self._browser)
        self.form.addRow(self.to_pacs, self.node)
        self.to_pacs.toggled.connect(self._change_destination)

    def choice(self) -> Choice:
        kinds = [kind for kind, box in self.kinds.items() if box.isChecked()]
        if self.to_pacs.isChecked():
            return Choice([kind for kind in kinds if kind in DICOM_KINDS], True, Path(), self.node.currentText())
        return replace(super().choice(), kinds=kinds)

    def refresh(self) -> None:
        super().refresh()
        sending = self.to_pacs.isChecked()
        for part in (self.kinds["pdf"], self.anonymous, self._browser):
            part.setEnabled(not sending)
        self.anonymous.setVisible(not sending)
        self.node.setEnabled(sending)
        self.go.setText("Send" if sending else "Export")
        self.go.setEnabled(bool(self.choice().kinds) and (sending or self.go.isEnabled()))

    def _change_destination(self, sending: bool) -> None:
        for kind, box in self.kinds.items():
            box.setChecked((kind in DICOM_KINDS) == sending)
        self.refresh()
