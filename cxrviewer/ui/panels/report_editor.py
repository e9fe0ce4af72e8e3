"""The report's sections, to read and edit while the findings are being made."""

from collections.abc import Callable

from PySide6.QtCore import QCoreApplication, QEvent, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QResizeEvent, QTextCursor
from PySide6.QtWidgets import QFormLayout, QFrame, QPlainTextEdit, QScrollArea, QVBoxLayout, QWidget

from cxrviewer.review.reads.reader_report import ReaderReport
from cxrviewer.review.reads.sentences import SECTIONS, SectionName
from cxrviewer.review.reads.templates import Phrasebook
from cxrviewer.ui.widgets import LeaveKeys, button, plain_label, show_text


class SectionField(QPlainTextEdit):
    """As tall as its text. A space or Enter after a macro's abbreviation expands it."""

    def __init__(self, phrasebook: Callable[[], Phrasebook]) -> None:
        super().__init__(tabChangesFocus=True)
        self._phrasebook = phrasebook
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        # A line that just fills the width would bring up a bar, which covers the last line.
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.document().setDocumentMargin(2)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)

    def show_text(self, text: str) -> None:
        if text != self.toPlainText():
            self.blockSignals(True)
            self.setPlainText(text)
            self.moveCursor(QTextCursor.MoveOperation.End)
            self.blockSignals(False)
            self._fit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        cursor = self.textCursor()
        if event.text() in (" ", "\r") and not self.isReadOnly() and not cursor.hasSelection():
            cursor.movePosition(QTextCursor.MoveOperation.StartOfBlock, QTextCursor.MoveMode.KeepAnchor)
            if expansion := self._phrasebook().expansion(cursor.selectedText()):
                cursor = self.textCursor()
                cursor.movePosition(QTextCursor.MoveOperation.Left, QTextCursor.MoveMode.KeepAnchor, expansion[0])
                cursor.insertText(expansion[1])
        super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        document = self.document()
        blocks = map(document.findBlockByNumber, range(document.blockCount()))
        height = sum(document.documentLayout().blockBoundingRect(block).height() for block in blocks)
        self.setFixedHeight(round(height) + 2 * self.frameWidth() + 6)


class ReportEditor(QScrollArea):
    typed = Signal(str, str)
    """A section's name and its whole text, at each keystroke."""
    wording_kept = Signal()
    left = Signal()
    """Esc: the keyboard goes back to the film."""

    def __init__(self, phrasebook: Callable[[], Phrasebook]) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.doubts, self.earlier = plain_label(role="caution"), plain_label()
        self.keep = button("&Keep my wording", self.wording_kept.emit)
        names: tuple[SectionName, ...] = ("addendum", *SECTIONS)
        self.fields = {name: SectionField(phrasebook) for name in names}
        self._titles = {name: plain_label(name.capitalize(), "note", wrap=False) for name in names}
        self.setWidget(page := QWidget())
        column, layout = QVBoxLayout(page), QFormLayout()
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(layout)
        column.addStretch()
        self._page = page
        layout.setVerticalSpacing(2)
        layout.addRow(self.doubts)
        layout.addRow(self.keep)
        for name, field in self.fields.items():
            # The short sections share a line with their titles.
            if name in ("indication", "technique", "comparison"):
                layout.addRow(self._titles[name], field)
            else:
                layout.addRow(self._titles[name])
                layout.addRow(field)
            if name == "addendum":
                layout.addRow(self.earlier)
            field.setAccessibleName(name.capitalize())
            field.textChanged.connect(lambda name=name: self.typed.emit(name, self.fields[name].toPlainText()))
            field.cursorPositionChanged.connect(lambda field=field: self._follow_cursor(field))
            LeaveKeys(field, [Qt.Key.Key_Escape], lambda key: self.left.emit())
        self.show_report(ReaderReport(), editable=False)

    def show_report(self, report: ReaderReport, editable: bool, redact: Callable[[str], str] | None = None) -> None:
        """The report must hold what is being typed, or the typing would be undone.

        A section of which `redact` hides something cannot be edited, unless the reader is typing in it already.
        """
        hide = redact or str
        for name, field in self.fields.items():
            text = report.section(name)
            shown = text if field.hasFocus() and not field.isReadOnly() else hide(text)
            field.show_text(shown)
            field.setReadOnly(not (editable and name in report.editable and shown == text))
        for part in (self._titles["addendum"], self.fields["addendum"]):
            part.setVisible(report.amends is not None)
        show_text(
            self.earlier, "\n".join(f"Earlier addendum: {hide(text)}" for text in reversed(report.earlier_addenda))
        )
        show_text(self.doubts, "\n".join(f"Is this still true? {hide(line)}" for line in report.doubts))
        self.keep.setVisible(editable and bool(report.doubts))

    def sizeHint(self) -> QSize:
        """All of the text, where there is room."""
        return QSize(300, self._page.sizeHint().height())

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            self.updateGeometry()
        return super().viewportEvent(event)

    def scroll_on(self) -> bool:
        """Bring the next part of the text into view. False if its end shows already."""
        # A change of height reaches the window's layout one level at a time.
        for _ in range(4):
            QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
        bar = self.verticalScrollBar()
        has_more = bar.value() < bar.maximum() - self.fontMetrics().height() // 2
        if has_more:
            bar.setValue(bar.value() + bar.pageStep())
        return has_more

    def start_typing(self) -> bool:
        """At the end of the addendum if there is one, and otherwise of the impression. False if that is locked."""
        field = self.fields["impression" if self.fields["addendum"].isHidden() else "addendum"]
        if field.isReadOnly():
            return False
        field.setFocus()
        field.moveCursor(QTextCursor.MoveOperation.End)
        self._follow_cursor(field)
        return True

    def _follow_cursor(self, field: SectionField) -> None:
        if field.hasFocus():
            self.ensureVisible(0, field.y() + field.cursorRect().center().y(), 0, 2 * self.fontMetrics().height())
