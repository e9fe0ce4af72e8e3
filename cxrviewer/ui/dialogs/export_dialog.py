"""Choosing what to export, with or without identity, and where to."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QImage
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QPlainTextEdit,
    QRadioButton,
    QVBoxLayout,
    QWidget,
)

from cxrviewer.analysis.burned_in import Box
from cxrviewer.exchange.archives.settings import Settings
from cxrviewer.exchange.exporting import DICOM_KINDS
from cxrviewer.exchange.report import wording
from cxrviewer.exchange.report.content import Report
from cxrviewer.ui.dialogs.blackout_preview import BlackoutPreview
from cxrviewer.ui.fields import check_box, list_nodes, row, with_browser
from cxrviewer.ui.widgets import button, plain_label, show_text

ANONYMOUS, APPENDIX = "Leave out the patient's &identity", "Add the model's flags as an &appendix"
KINDS = {
    "pdf": "&PDF report",
    "epdf": "DICOM &Encapsulated PDF: the same, for an archive",
    "sr": "DICOM Structured &Report: text, findings and measurements as data",
    "sc": "DICOM Secondary &Capture: a picture of the marks",
    "gsps": "DICOM Presentation &State: marks that a viewer can switch off",
}


@dataclass(frozen=True)
class ExportChoice:
    identity: bool
    folder: Path
    added_boxes: dict[str, tuple[Box, ...]] = field(default_factory=dict)
    kinds: list[str] = field(default_factory=list)
    appendix: bool = False
    node: str | None = None
    """Set if the results go to this PACS instead of the folder."""


class ExportDialog(QDialog):
    """For one thing that goes to a folder. With `previewed`, nothing goes without identity before it has been shown."""

    preview_wanted = Signal()

    def __init__(
        self, parent: QWidget, title: str, folder: str, chosen: Callable[[ExportChoice], object], previewed: bool
    ) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(title)
        self._chosen, self._previewed, self._preview_asked = chosen, previewed, False
        self.folder = QLineEdit(folder)
        self.folder.setMinimumWidth(300)
        self.anonymous = check_box(ANONYMOUS, False)
        self.remark = plain_label(role="caution")
        self.words = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.go = buttons.addButton("Export", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.form = QFormLayout()
        self._lay_out()
        for part in (self.anonymous, self.remark, self.words, buttons):
            self.form.addRow(part)
        columns = QHBoxLayout(self)
        columns.setSizeConstraint(QHBoxLayout.SizeConstraint.SetFixedSize)
        columns.addLayout(self.form)
        columns.addWidget(self._preview_column())
        self.anonymous.toggled.connect(self.refresh)
        self.folder.textChanged.connect(self.refresh)
        self.refresh()

    def show_preview(self, pictures: dict[str, QImage], words: str = "") -> None:
        """The result without identity. Boxes that are added come back under each picture's key."""
        self.preview.pictures = pictures
        for number, key in enumerate(pictures, 1):
            self.which.addItem(f"Image {number} of {len(pictures)}", key)
        self.words.setPlainText(words)
        self.refresh()

    def choice(self) -> ExportChoice:
        return ExportChoice(not self.anonymous.isChecked(), Path(self.folder.text()).expanduser(), self.preview.boxes())

    def refresh(self) -> None:
        previewing = self._previewed and not self.choice().identity
        waiting = previewing and not self.preview.pictures
        self._preview_holder.setVisible(previewing)
        self.which.setVisible(self.which.count() > 1)
        self.words.setVisible(previewing and bool(self.words.toPlainText()))
        show_text(self.remark, "Looking for text in the images…" if waiting else wording.WHAT_GOES * previewing)
        self.go.setEnabled(bool(self.folder.text().strip()) and not waiting)
        if waiting and not self._preview_asked:
            self._preview_asked = True
            self.preview_wanted.emit()

    def accept(self) -> None:
        choice = self.choice()
        super().accept()
        self._chosen(choice)

    def _lay_out(self) -> None:
        self.form.addRow("&Folder", with_browser(self.folder, folder=True))

    def _preview_column(self) -> QWidget:
        self.preview, self.which, self._preview_holder = BlackoutPreview(560), QComboBox(), QWidget()
        self.which.currentIndexChanged.connect(lambda: self.preview.show_picture(self.which.currentData()))
        hint = plain_label("Drag over anything else that should go.", "dim", wrap=False)
        column = QVBoxLayout(self._preview_holder)
        column.addWidget(self.preview)
        column.addWidget(row(hint, self.which, button("&Undo box", self.preview.undo)))
        return self._preview_holder


class ReportExportDialog(ExportDialog):
    """For a report, in any of its formats, to a folder or a PACS."""

    def __init__(
        self, parent: QWidget, report: Report, folder: str, settings: Settings, chosen: Callable[[ExportChoice], object]
    ) -> None:
        self._report, self._settings = report, settings
        super().__init__(parent, "Report or DICOM", folder, chosen, previewed=True)

    def choice(self) -> ExportChoice:
        kinds, appendix = [kind for kind, box in self.kinds.items() if box.isChecked()], self.appendix.isChecked()
        if self.to_pacs.isChecked():
            sent = [kind for kind in kinds if kind in DICOM_KINDS]
            return ExportChoice(True, Path(), kinds=sent, appendix=appendix, node=self.node.currentText())
        return replace(super().choice(), kinds=kinds, appendix=appendix)

    def refresh(self) -> None:
        super().refresh()
        sending = self.to_pacs.isChecked()
        for part in (self.kinds["pdf"], self.anonymous, self._browser):
            part.setEnabled(not sending)
        self.anonymous.setVisible(not sending)
        self.node.setEnabled(sending)
        self.go.setText("Send" if sending else "Export")
        self.go.setEnabled(bool(self.choice().kinds) and (sending or self.go.isEnabled()))

    def _lay_out(self) -> None:
        self.kinds = {kind: check_box(text, kind == "pdf") for kind, text in KINDS.items()}
        self.appendix = check_box(APPENDIX, False)
        self.to_folder, self.to_pacs = QRadioButton("To a &folder"), QRadioButton("&Back to the PACS")
        self.node = QComboBox(placeholderText="" if self._settings.nodes else "None is set up")
        list_nodes(self.node, self._settings)
        self.to_folder.setChecked(True)
        self.to_pacs.setEnabled(bool(self._settings.nodes))
        self._browser = with_browser(self.folder, folder=True)
        self.form.addRow(plain_label(wording.patient(self._report), "heading"))
        self.form.addRow(plain_label("\n".join([wording.title(self._report), *wording.caption(self._report)]), "dim"))
        for box in (*self.kinds.values(), self.appendix):
            self.form.addRow(box)
            box.toggled.connect(self.refresh)
        self.appendix.setVisible(self._report.by_reader)
        self.form.addRow(self.to_folder, self._browser)
        self.form.addRow(self.to_pacs, self.node)
        self.to_pacs.toggled.connect(self._change_destination)

    def _change_destination(self, sending: bool) -> None:
        for kind, box in self.kinds.items():
            box.setChecked(kind in (("epdf", "sr") if sending else ("pdf",)))
        self.refresh()
