"""Small parts that never read text as markup."""

from collections.abc import Callable, Iterable, Sequence

from PySide6.QtCore import QEvent, QModelIndex, QObject, QPersistentModelIndex, QRect, Qt
from PySide6.QtGui import QColor, QKeyEvent, QPainter
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QLabel,
    QMessageBox,
    QPushButton,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

LEFT, RIGHT = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight
Index = QModelIndex | QPersistentModelIndex


def plain_label(text: str = "", role: str = "", wrap: bool = True) -> QLabel:
    """`role` picks a style from the theme: dim, heading, title or caution."""
    label = QLabel(textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    label.setObjectName(role)
    label.setText(text)
    return label


def show_text(label: QLabel, text: str) -> None:
    label.setText(text)
    label.setVisible(bool(text))


def button(text: str, pressed: Callable[[], object], main: bool = False) -> QPushButton:
    made = QPushButton(text, autoDefault=False)
    made.setObjectName("main" if main else "")
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.clicked.connect(lambda: pressed())
    return made


def tell(parent: QWidget | None, text: str) -> None:
    _message(parent, text).open()


def ask(parent: QWidget, question: str, yes: str) -> bool:
    box = _message(parent, question)
    agree = box.addButton(yes, QMessageBox.ButtonRole.DestructiveRole)
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    answers = []
    agree.clicked.connect(lambda: answers.append(True))
    box.exec()
    return bool(answers)


def _message(parent: QWidget | None, text: str) -> QMessageBox:
    box = QMessageBox(parent, textFormat=Qt.TextFormat.PlainText)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setWindowTitle("cxrviewer")
    box.setText(text)
    return box


def draw_line(painter: QPainter, area: QRect, text: str, colour: str, side: Qt.AlignmentFlag = LEFT) -> int:
    """One line of text, shortened to fit. Returns its width."""
    metrics = painter.fontMetrics()
    text = metrics.elidedText(" ".join(text.splitlines()), Qt.TextElideMode.ElideRight, area.width())
    painter.setPen(QColor(colour))
    painter.drawText(area, side | Qt.AlignmentFlag.AlignVCenter, text)
    return metrics.horizontalAdvance(text)


class TextTable(QTreeWidget):
    def __init__(self, headings: Sequence[str]) -> None:
        super().__init__()
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setHeaderLabels(list(headings))

    def fill(self, rows: Iterable[Sequence[object]]) -> None:
        self.clear()
        self.addTopLevelItems([QTreeWidgetItem([str(cell) for cell in row]) for row in rows])
        for column in range(self.columnCount() - 1):
            self.resizeColumnToContents(column)

    def current_row(self) -> int:
        return self.currentIndex().row()


class Sheet(QDialog):
    """A dialog over the window. The film cannot change under it, so what it shows stays that film's."""

    def __init__(self, parent: QWidget, title: str, size: tuple[int, int], *parts: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.resize(*size)
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        self.buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        for part in (*parts, self.buttons):
            layout.addWidget(part)

    def offer(self, text: str, pressed: Callable[[], object]) -> QPushButton:
        made = button(text, pressed)
        self.buttons.addButton(made, QDialogButtonBox.ButtonRole.ActionRole)
        return made


class LeaveKeys(QObject):
    """Makes keys in a text field hand the keyboard back. Unguarded, Enter in the search box would sign."""

    def __init__(self, field: QWidget, leave_on: Sequence[Qt.Key], left: Callable[[Qt.Key], object]) -> None:
        super().__init__(field)
        self._keys, self._left = leave_on, left
        field.installEventFilter(self)

    def eventFilter(self, field: QObject, event: QEvent) -> bool:
        if not isinstance(event, QKeyEvent) or event.key() not in self._keys:
            return False
        if event.type() == QEvent.Type.KeyPress:
            self._left(Qt.Key(event.key()))
        event.accept()
        return True
