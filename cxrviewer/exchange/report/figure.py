"""The film with its marks, for the PDF and the Secondary Capture. Qt draws it, for its fonts in every script."""

import sys
from collections.abc import Iterable
from itertools import cycle

import numpy as np
from PIL import Image
from PySide6.QtCore import QPointF, QRectF, QSize, QSizeF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QImage, QPainter, QPen
from PySide6.QtWidgets import QApplication

from cxrviewer import INTENDED_USE
from cxrviewer.analysis import overlay
from cxrviewer.analysis.burned_in import Box, blacked_out
from cxrviewer.analysis.results import Finding
from cxrviewer.exchange.report.content import Report, ReportImage
from cxrviewer.exchange.report.marks import marks_on

READER_COLOUR = "#4fd2ff"
MODEL_COLOURS = ("#ffc83c", "#ff8fb8", "#b4e664", "#ff9650", "#d2aaff", "#f5f0dc")
_LETTERS_ACROSS = 52  # the figure's longer side, in font heights
_SMALLEST_LETTERS = 9
_SOLID, _DASHED = Qt.PenStyle.SolidLine, Qt.PenStyle.DashLine
_WRAPPED = Qt.TextFlag.TextWordWrap


def start_qt() -> None:
    """Fonts need an application. Where there is no window, call this on the main thread."""
    if QApplication.instance() is None:
        # Elsewhere Qt's offscreen platform does not find the system's fonts, and the usual one needs no display.
        QApplication(["cxrviewer", "-platform", "offscreen"] if sys.platform == "linux" else [])


def shape_of(image: ReportImage) -> QSizeF:
    """Its proportions in square pixels."""
    return QSizeF(image.size[0], image.size[1] * image.metadata.pixel_aspect)


def draw_figure(
    painter: QPainter, area: QRectF, report: Report, image: ReportImage, pixels: int, heat: Finding | None = None
) -> None:
    """The image in at most so many pixels a side, stretched over the area, and its marks as lines and text."""
    film = Image.fromarray(report.greys(image))
    film.thumbnail((pixels, pixels), Image.Resampling.BILINEAR, reducing_gap=1)
    painter.save()
    painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
    painter.drawImage(area, to_qimage(overlay.blend(np.asarray(film), heat) if heat else film))
    painter.translate(area.topLeft())
    side, scale = max(area.width(), area.height()), np.array([area.width(), area.height()]) / image.size
    colours, style = ((READER_COLOUR,), _SOLID) if report.by_reader else (MODEL_COLOURS, _DASHED)
    strokes = list(zip(marks_on(report, image), map(QColor, cycle(colours)), strict=False))
    for mark, colour in strokes:
        for line in mark.lines:
            points = [QPointF(x, y) for x, y in (line * scale).tolist()]
            # A dark edge keeps the line visible over bone and heart.
            for pen in (QPen(QColor(0, 0, 0, 120), side / 225), QPen(colour, side / 450, style)):
                painter.setPen(pen)
                painter.drawPolyline(points)
    painter.setFont(report_font(max(_SMALLEST_LETTERS, side / _LETTERS_ACROSS)))
    taken: list[QRectF] = []
    for mark, colour in strokes:
        painter.setPen(colour)
        taken.append(_label(painter, mark.label, QPointF(*mark.anchor * scale), QRectF(QPointF(), area.size()), taken))
    painter.restore()


def figure(report: Report, image: ReportImage, side: int, heat: Finding | None = None) -> QImage:
    """In square pixels, `side` of them along the longer side."""
    start_qt()
    size = shape_of(image).scaled(side, side, Qt.AspectRatioMode.KeepAspectRatio).toSize().expandedTo(QSize(1, 1))
    whole = QImage(size, QImage.Format.Format_RGB32)
    with QPainter(whole) as painter:
        draw_figure(painter, QRectF(whole.rect()), report, image, side, heat)
    return whole


def without_marks(report: Report, image: ReportImage) -> QImage:
    """The pixels as they are exported."""
    return to_qimage(Image.fromarray(report.greys(image)))


def with_black_boxes(image: QImage, boxes: Iterable[Box]) -> QImage:
    return to_qimage(Image.fromarray(blacked_out(np.asarray(to_picture(image)), boxes)))


def key_to_marks(report: Report) -> str:
    return "Blue marks are the reader's." if report.by_reader else "Dashed lines are the model's."


def report_font(size: float) -> QFont:
    font = QFont()
    font.setPixelSize(int(size))
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    font.setFeature(QFont.Tag.fromString("liga"), 0)  # or "Effusion" could not be searched for in a PDF
    return font


def captioned(image: QImage, lines: list[str]) -> QImage:
    """With a strip below the film, so that the words hide none of it. The notice of intended use comes last."""
    font, text = (
        report_font(max(image.width(), image.height()) / _LETTERS_ACROSS),
        "\n".join([*lines, f"{INTENDED_USE}."]),
    )
    margin = font.pixelSize() // 2
    width = max(image.width(), image.height() // 2)
    room = QRectF(margin, image.height() + margin, width - 2 * margin, 0)
    room.setHeight(QFontMetricsF(font).boundingRect(room, _WRAPPED, text).height() + margin)
    whole = QImage(width, int(room.bottom()), QImage.Format.Format_RGB32)
    whole.fill(Qt.GlobalColor.black)
    with QPainter(whole) as painter:
        painter.drawImage(image.rect(), image)
        painter.setFont(font)
        painter.setPen(QColor("#e6e6e6"))
        painter.drawText(room, _WRAPPED, text)
    return whole


def to_picture(image: QImage) -> Image.Image:
    image = image.convertToFormat(QImage.Format.Format_RGB888)
    size = image.width(), image.height()
    return Image.frombytes("RGB", size, image.constBits(), "raw", "RGB", image.bytesPerLine())


def to_qimage(picture: Image.Image) -> QImage:
    """From a picture in mode L or RGB."""
    content, kind = picture.tobytes(), QImage.Format
    layout = kind.Format_Grayscale8 if picture.mode == "L" else kind.Format_RGB888
    return QImage(content, *picture.size, len(content) // picture.height, layout).copy()


def _label(painter: QPainter, text: str, anchor: QPointF, bounds: QRectF, taken: list[QRectF]) -> QRectF:
    """Just above the anchor, or else in the nearest row that is free, with a line to the anchor."""
    pad = painter.font().pixelSize() / 5
    box = painter.boundingRect(QRectF(0, 0, 0.7 * bounds.width(), 0), _WRAPPED, text).adjusted(-pad, 0, pad, 0)
    box.moveLeft(max(0, min(anchor.x() - box.width() / 2, bounds.width() - box.width())))
    box.moveTop(max(0, anchor.y() - box.height() - 2 * pad))
    rows = (box.translated(0, row * (box.height() + pad)) for row in sorted(range(-20, 21), key=abs))
    box = next((row for row in rows if bounds.contains(row) and not any(map(row.intersects, taken))), box)
    painter.drawLine(anchor, QPointF(anchor.x(), min(max(anchor.y(), box.top()), box.bottom())))
    painter.fillRect(box, QColor(0, 0, 0, 170))
    painter.drawText(box.adjusted(pad, 0, 0, 0), _WRAPPED, text)
    return box
