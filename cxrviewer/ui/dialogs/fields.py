"""Fields that several exchange dialogs have."""

from PySide6.QtWidgets import QCheckBox, QComboBox, QFileDialog, QHBoxLayout, QLineEdit, QWidget

from cxrviewer.exchange.archives.settings import Settings
from cxrviewer.ui.widgets import button


def row(*parts: QWidget) -> QWidget:
    holder = QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    for part in parts:
        layout.addWidget(part)
    holder.setFocusProxy(parts[0])
    return holder


def check_box(text: str, checked: bool) -> QCheckBox:
    box = QCheckBox(text)
    box.setChecked(checked)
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
