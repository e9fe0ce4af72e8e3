"""Fields that several exchange dialogs have."""

from PySide6.QtWidgets import QCheckBox, QComboBox, QFileDialog, QHBoxLayout, QLineEdit, QSpinBox, QWidget

from cxrviewer.exchange.archives.settings import Settings
from cxrviewer.ui.widgets import button


def row(*parts: QWidget | None) -> QWidget:
    """Side by side. None is a gap that takes the spare room."""
    holder = QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    for part in parts:
        layout.addWidget(part) if part else layout.addStretch()
    holder.setFocusProxy(next(filter(None, parts)))
    return holder


def check_box(text: str, checked: bool) -> QCheckBox:
    box = QCheckBox(text)
    box.setChecked(checked)
    return box


def number_box(value: int, most: int) -> QSpinBox:
    box = QSpinBox(minimum=1, maximum=most)
    box.setValue(value)
    return box


def with_browser(field: QLineEdit, folder: bool = False) -> QWidget:
    def browse() -> None:
        if folder:
            chosen = QFileDialog.getExistingDirectory(field, "Choose a folder", field.text())
        else:
            chosen, _ = QFileDialog.getOpenFileName(field, "Choose a PEM file", field.text())
        field.setText(chosen or field.text())

    return row(field, button("Choose…", browse))


def list_nodes(box: QComboBox, settings: Settings) -> None:
    chosen = box.currentText()
    box.clear()
    box.addItems([node.name for node in settings.nodes])
    box.setCurrentText(chosen)
