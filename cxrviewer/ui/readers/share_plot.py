"""A plot of one share against another, with intervals."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, pairwise

from PySide6.QtCore import QLineF, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF, QTransform
from PySide6.QtWidgets import QWidget

from cxrviewer.review.readers.comparison import Accuracy
from cxrviewer.review.readers.proportions import Proportion, RocCurve
from cxrviewer.ui import theme
from cxrviewer.ui.widgets import RIGHT, draw_line

_CENTRE = Qt.AlignmentFlag.AlignHCenter
_RADIUS = 6
_SHAPES = ((20, 0), (4, 45), (3, 90), (4, 0), (3, 270), (5, 270), (3, 0))
"""Regular polygons, each as its number of corners and the first one's angle: readers are told by shape too."""
_CURVE = "The model's curve"


@dataclass(frozen=True)
class _Mark:
    x: float
    across: tuple[float, float]
    up: Proportion
    colour: str = theme.FLAG
    shape: tuple[int, int] = _SHAPES[0]
    name: str = ""

    def draw_symbol(self, painter: QPainter, at: QPointF) -> None:
        corners, first = self.shape
        angles = (math.radians(first + 360 * number / corners) for number in range(corners))
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(self.colour))
        painter.drawPolygon([at + QPointF(math.cos(angle), math.sin(angle)) * _RADIUS for angle in angles])


class SharePlot(QWidget):
    """Both axes are in per cent, from 0 to the same top."""

    def __init__(self, across: str, up: str) -> None:
        super().__init__()
        self.setMinimumSize(300, 260)
        self.setAccessibleName(f"{up} against {across}")
        self._across, self._up = across, up
        self._show("", 1, [], None)

    def show_accuracies(self, title: str, accuracies: Mapping[str, Accuracy], curve: RocCurve | None) -> None:
        marks = []
        styles = zip(accuracies.items(), cycle(theme.CONTOUR_COLOURS), cycle(_SHAPES), strict=False)
        for (name, each), colour, shape in styles:
            if each.sensitivity.total and each.specificity.total:
                false = Proportion(each.specificity.total - each.specificity.count, each.specificity.total)
                marks.append(_Mark(false.value, false.interval, each.sensitivity, colour, shape, name[:30]))
        self._show(title, 1, marks, curve)

    def show_calibration(self, bins: Sequence[tuple[float, Proportion]]) -> None:
        top = max((max(chance, share.interval[1]) for chance, share in bins), default=1)
        marks = [_Mark(chance, (chance, chance), share) for chance, share in bins]
        self._show("Calibration", max(1, math.ceil(20 * top)) / 20, marks, None)

    def _show(self, title: str, top: float, marks: list[_Mark], curve: RocCurve | None) -> None:
        self._title, self._top, self._marks = title, top, marks
        self._curve = QPolygonF([QPointF(x, y) for x, y in zip(*curve.points, strict=True)] if curve else [])
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        line = self.fontMetrics().height()
        area = self.rect().adjusted(3 * line + 6, 2 * line, -line, -3 * line)
        to_view = QTransform(area.width() / self._top, 0, 0, -area.height() / self._top, area.left(), area.bottom())
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.FIELD))
            self._draw_axes(painter, area, line)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(theme.FAINT), 1, Qt.PenStyle.DashLine))
            painter.drawLine(area.bottomLeft(), area.topRight())
            painter.setPen(QPen(QColor(theme.DIM), 2))
            # Line by line: one wide path through thousands of points takes Qt far longer.
            points = to_view.map(self._curve).toList()
            painter.drawLines([QLineF(*ends) for ends in pairwise(points)])
            for mark in self._marks:
                (left, right), (low, high), x, y = mark.across, mark.up.interval, mark.x, mark.up.value
                painter.setPen(QColor(f"#90{mark.colour[1:]}"))
                painter.drawLines([to_view.map(QLineF(left, y, right, y)), to_view.map(QLineF(x, low, x, high))])
                mark.draw_symbol(painter, to_view.map(QPointF(x, y)))
            self._draw_legend(painter, area, line)

    def _draw_axes(self, painter: QPainter, area: QRect, line: int) -> None:
        draw_line(painter, QRect(area.left(), 0, area.width(), 2 * line), self._title, theme.TEXT, _CENTRE)
        for step in range(6):
            x, y = area.left() + area.width() * step // 5, area.bottom() - area.height() * step // 5
            painter.setPen(QColor(theme.RAISED if step else theme.DIM))
            painter.drawLines([QLineF(x, area.top(), x, area.bottom()), QLineF(area.left(), y, area.right(), y)])
            number = f"{20 * step * self._top:.0f}"
            draw_line(painter, QRect(x - line, area.bottom() + 3, 2 * line, line), number, theme.DIM, _CENTRE)
            draw_line(painter, QRect(0, y - line // 2, area.left() - 6, line), number, theme.DIM, RIGHT)
        below = QRect(area.left(), area.bottom() + line, area.width(), 2 * line)
        draw_line(painter, below, f"{self._across}, %", theme.DIM, _CENTRE)
        painter.rotate(-90)
        draw_line(painter, QRect(-area.bottom(), 3, area.height(), line), f"{self._up}, %", theme.DIM, _CENTRE)
        painter.rotate(90)

    def _draw_legend(self, painter: QPainter, area: QRect, line: int) -> None:
        entries: dict[str, _Mark | None] = {} if self._curve.isEmpty() else {_CURVE: None}
        entries |= {mark.name: mark for mark in self._marks if mark.name}
        width = max(map(self.fontMetrics().horizontalAdvance, entries), default=0) + 2 * line + 6
        box = QRectF(area.right() - width - 4, area.bottom() - len(entries) * line - 4, width, len(entries) * line)
        painter.fillRect(box, QColor(f"#c0{theme.PANEL[1:]}"))
        for number, (name, mark) in enumerate(entries.items()):
            row = QRectF(box.left(), box.top() + number * line, width, line)
            at = QPointF(row.left() + line, row.center().y())
            if mark:
                mark.draw_symbol(painter, at)
            else:
                painter.fillRect(QRectF(at.x() - _RADIUS, at.y() - 1, 2 * _RADIUS, 2), QColor(theme.DIM))
            draw_line(painter, row.adjusted(2 * line, 0, 0, 0).toRect(), name, theme.TEXT)
