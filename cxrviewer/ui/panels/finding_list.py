"""The probability bars, each with the reader's verdict beside it."""

from PySide6.QtCore import QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QResizeEvent
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStyledItemDelegate, QStyleOptionViewItem

from cxrviewer.analysis.results import Finding
from cxrviewer.review.state.findings_model import FindingRow
from cxrviewer.ui import theme
from cxrviewer.ui.widgets import RIGHT, Index, draw_line

BOX_WIDTH = 26
BAND_SIGNS = {"flagged": "▲ ", "possible": "", "unlikely": ""}


class FindingList(QListWidget):
    chose = Signal(str)
    acted = Signal(str)
    """With the id of an action on the chosen row."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[FindingRow] = []
        self.chosen: str | None = None
        self.setItemDelegate(_FindingPainter(self))
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFrameShape(QListWidget.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setAccessibleName("Findings")

    def sizeHint(self) -> QSize:
        """It scrolls before the report has to."""
        return self.minimumSizeHint()

    def minimumSizeHint(self) -> QSize:
        return QSize(0, 6 * self.fontMetrics().height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._scroll_to_chosen()

    def show_rows(self, rows: list[FindingRow], chosen: str | None) -> None:
        if (rows, chosen) == (self.rows, self.chosen):
            return
        same_findings = [row.finding for row in rows[:1]] == [row.finding for row in self.rows[:1]]
        scrolled = self.verticalScrollBar().value() if same_findings else 0
        self.rows, self.chosen = rows, chosen
        self.clear()
        line = self.fontMetrics().height()
        for row in rows:
            item = QListWidgetItem(row.spoken, self)
            item.setSizeHint(QSize(0, 2 * line + 14 if row.is_prominent else line + 7))
        self.doItemsLayout()
        self.verticalScrollBar().setValue(scrolled)
        self._scroll_to_chosen()

    def _scroll_to_chosen(self) -> None:
        for index, row in enumerate(self.rows):
            if row.label == self.chosen:
                self.scrollToItem(self.item(index))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index = self.indexAt(event.position().toPoint())
        if not index.isValid() or event.button() != Qt.MouseButton.LeftButton:
            return
        row, boxes = self.rows[index.row()], verdict_boxes(self.visualRect(index))
        self.chose.emit(row.label)
        for verdict, box in boxes.items():
            if box.contains(event.position().toPoint()):
                self.acted.emit("accept" if verdict else "delete" if row.verdict is False else "reject")


def verdict_boxes(row: QRect) -> dict[bool, QRect]:
    absent = QRect(row.right() - BOX_WIDTH - 4, row.center().y() - 8, BOX_WIDTH, 18)
    return {True: absent.translated(-BOX_WIDTH - 3, 0), False: absent}


class _FindingPainter(QStyledItemDelegate):
    def __init__(self, view: FindingList) -> None:
        super().__init__(view)
        self._view = view

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        row, area = self._view.rows[index.row()], option.rect
        painter.save()
        if row.label == self._view.chosen:
            painter.fillRect(area, QColor(theme.CHOSEN))
        if row.disputed:
            painter.fillRect(QRect(area.left(), area.top() + 2, 3, area.height() - 4), QColor(theme.ALERT))
        text = area.adjusted(8, 0, -2 * BOX_WIDTH - 14, 0)
        if row.finding and row.is_prominent:
            _draw_finding(painter, text, row, row.finding)
        elif row.finding:
            used = draw_line(painter, text, row.finding.percent, theme.BAND_COLOURS[row.finding.band], RIGHT)
            name = f"{row.name}, {row.finding.band}"
            draw_line(painter, text.adjusted(0, 0, -used - 6, 0), name, theme.DIM)
        else:
            draw_line(painter, text, row.name, theme.READER)
        for verdict, box in verdict_boxes(area).items():
            given = row.verdict == verdict
            painter.fillRect(box, QColor((theme.READER if verdict else theme.DIM) if given else theme.RAISED))
            colour = "black" if given else theme.DIM
            draw_line(
                painter, box, ("✎✕" if row.observation else "YN")[not verdict], colour, Qt.AlignmentFlag.AlignHCenter
            )
        painter.restore()


def _draw_finding(painter: QPainter, area: QRect, row: FindingRow, finding: Finding) -> None:
    line, colour = painter.fontMetrics().height(), theme.BAND_COLOURS[finding.band]
    first = QRect(area.left(), area.top() + 1, area.width(), line)
    bar = QRect(area.left(), first.bottom() + 4, area.width(), 6)
    second = QRect(area.left(), bar.bottom() + 3, area.width(), line)
    used = draw_line(painter, first, finding.percent, colour, RIGHT)
    name_colour = theme.FLAG if finding.band == "flagged" else theme.TEXT
    draw_line(painter, first.adjusted(0, 0, -used - 6, 0), BAND_SIGNS[finding.band] + finding.name, name_colour)
    draw_line(painter, second, row.detail, theme.DIM)
    painter.fillRect(bar, QColor(theme.RAISED))
    painter.fillRect(bar.left(), bar.top(), max(1, round(bar.width() * finding.probability)), 6, QColor(colour))
    for threshold, reach in ((finding.possible_from, 1), (finding.flagged_from, 3)):
        x = bar.left() + round(bar.width() * threshold)
        painter.fillRect(x, bar.top() - reach, 2 if reach > 1 else 1, bar.height() + 2 * reach, QColor(theme.TEXT))
