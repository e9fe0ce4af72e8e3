"""What is drawn on the anatomy: contours, organ outlines and measurements. Text always stays upright."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import cycle
from typing import Any

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen, QPolygonF, QTransform

from cxrviewer.analysis import overlay
from cxrviewer.analysis.results import Finding
from cxrviewer.imaging import Radiograph
from cxrviewer.review.reads.measurements import Measurement
from cxrviewer.review.state.panes import AUTOMATIC_RATIO
from cxrviewer.ui import theme

HANDLE = 3.5
BACKING = QColor(0, 0, 0, 165)


def text_box(painter: QPainter, text: str) -> QRectF:
    return QRectF(0, 0, 6, 2).united(QRectF(QPointF(), painter.fontMetrics().size(0, text))).adjusted(0, 0, 8, 2)


def draw_tag(painter: QPainter, box: QRectF, text: str, colour: str, side: Qt.AlignmentFlag | None = None) -> None:
    """Text on a dark backing, legible over any grey."""
    if text:
        painter.fillRect(box, BACKING)
        painter.setPen(QColor(colour))
        painter.drawText(box.adjusted(4, 1, -4, 0), side or Qt.AlignmentFlag.AlignLeft, text)


def draw_contours(
    painter: QPainter, to_view: QTransform, film: Radiograph, findings: Mapping[Finding, str], room: QRectF
) -> None:
    """Each finding's text stands over the largest of its contours that is in view, and within `room`."""
    tags: list[tuple[QRectF, str, str]] = []
    for (finding, text), colour in zip(findings.items(), cycle(theme.CONTOUR_COLOURS)):
        outlines = [to_view.map(outline) for outline in _contours(finding, film.width, film.height)]
        style = Qt.PenStyle.SolidLine if finding.band == "flagged" else Qt.PenStyle.DashLine
        _stroke(painter, _path(outlines), colour, style)
        in_view = (outline.boundingRect() for outline in outlines if outline.boundingRect().intersects(room))
        if (bounds := next(in_view, None)) is not None:
            box = text_box(painter, text)
            box.moveCenter(QPointF((bounds & room).center().x(), bounds.top() - box.height() / 2 - 2))
            box.moveTop(max(room.top(), box.top()))
            box.moveLeft(max(room.left(), min(room.right() - box.width(), box.left())))
            while any(box.intersects(other) for other, _, _ in tags):
                box.translate(0, box.height() + 1)
            tags.append((box, text, colour))
    for tag in tags:
        draw_tag(painter, *tag)


def draw_organs(painter: QPainter, to_view: QTransform, organs: Iterable[Any]) -> None:
    outlines = (to_view.map(_polygon([*organ, organ[0]])) for organ in organs)
    _stroke(painter, _path(outlines), theme.POSSIBLE, Qt.PenStyle.DotLine)


def draw_measurement(
    painter: QPainter, to_view: QTransform, measurement: Measurement, area: QRectF, selected: bool
) -> None:
    points = [to_view.map(QPointF(*point)) for point in measurement.points]
    colour = theme.POSSIBLE if measurement.id == AUTOMATIC_RATIO else "#ffffff" if selected else theme.READER
    _stroke(painter, _shape(measurement, points, to_view), colour)
    for point in points if selected or measurement.kind != "arrow" else ():
        painter.fillRect(QRectF(point.x() - HANDLE, point.y() - HANDLE, 2 * HANDLE, 2 * HANDLE), QColor(colour))
    anchor = points[1]
    if area.contains(anchor):
        box = text_box(painter, measurement.text)
        box.moveTopLeft(QPointF(min(anchor.x() + 8, area.right() - box.width()), anchor.y() + 8))
        box.moveBottom(min(box.bottom(), area.bottom()))
        draw_tag(painter, box, measurement.text, colour)


def _shape(measurement: Measurement, points: list[QPointF], to_view: QTransform) -> QPainterPath:
    path = QPainterPath()
    if measurement.kind == "ellipse":
        path.addEllipse(QRectF(points[0], points[1]).normalized())
    elif measurement.kind == "ctr":
        # A width is measured across the chest, between uprights through its two ends.
        axis = measurement.axis
        for start, end in zip(measurement.points[::2], measurement.points[1::2], strict=False):
            level = (start[1 - axis] + end[1 - axis]) / 2
            corners = [(level, point[1]) if axis else (point[0], level) for point in (start, end)]
            path.addPolygon(to_view.map(_polygon([start, *corners, end])))
    else:
        path.addPolygon(QPolygonF(points))
    if measurement.kind == "arrow":
        angle = math.radians(QLineF(*points).angle())
        barbs = [points[0] + QPointF(math.cos(angle + turn), -math.sin(angle + turn)) * 13 for turn in (-0.45, 0.45)]
        path.addPolygon(QPolygonF([barbs[0], points[0], barbs[1]]))
    return path


@lru_cache(maxsize=32)
def _contours(finding: Finding, width: int, height: int) -> list[QPolygonF]:
    return [_polygon(outline.tolist()) for outline in overlay.contours(finding, width, height)]


def _polygon(points: Iterable[Sequence[float]]) -> QPolygonF:
    return QPolygonF([QPointF(x, y) for x, y in points])


def _path(polygons: Iterable[QPolygonF]) -> QPainterPath:
    path = QPainterPath()
    for polygon in polygons:
        path.addPolygon(polygon)
    return path


def _stroke(painter: QPainter, path: QPainterPath, colour: str, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> None:
    painter.strokePath(path, QPen(QColor(0, 0, 0, 110), 3))
    painter.strokePath(path, QPen(QColor(colour), 1.6, style))
