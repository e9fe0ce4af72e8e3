"""The film with its marks, for the PDF and the Secondary Capture. Qt draws it, for its fonts in every script."""

import sys
from itertools import cycle

import numpy as np
from PIL import Image
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QImage, QPainter, QPen
from PySide6.QtWidgets import QApplication

from cxrviewer import INTENDED_USE
from cxrviewer.analysis.maps import overlay
from cxrviewer.analysis.results import Finding
from cxrviewer.exchange.report.content import Report
from cxrviewer.exchange.report.marks import Mark, model_marks, reader_marks

KEY = "Dashed lines are the model's, solid blue lines the reader's."
READER_COLOUR = "#4fd2ff"
MODEL_COLOURS = ("#ffc83c", "#ff8fb8", "#b4e664", "#ff9650", "#d2aaff", "#f5f0dc")
_LETTERS_ACROSS = 52  # the figure's longer side, in font heights
_WRAPPED = Qt.TextFlag.TextWordWrap


def start_qt() -> None:
    """Fonts need an application. Where there is no window, call this on the main thread."""
    if QApplication.instance() is None:
        # Elsewhere Qt's offscreen platform does not find the system's fonts, and the usual one needs no display.
        QApplication(["cxrviewer", "-platform", "offscreen"] if sys.platform == "linux" else [])


def figure(report: Report, side: int, heat: Finding | None = None) -> QImage:
    """In square pixels, `side` of them along the longer side."""
    start_qt()
    shape = np.array(report.size) * (1, report.metadata.pixel_aspect)
    width, height = np.maximum(np.rint(shape * side / shape.max()), 1).astype(int).tolist()
    film = Image.fromarray(report.picture.rendering).resize((width, height), Image.Resampling.BILINEAR)
    film = overlay.blend(np.asarray(film), heat) if heat else film.convert("RGB")
    content = film.tobytes()
    image = QImage(content, width, height, 3 * width, QImage.Format.Format_RGB888)
    image = image.convertToFormat(QImage.Format.Format_RGB32)

    scale = np.array([width, height]) / report.size
    dashed, solid = Qt.PenStyle.DashLine, Qt.PenStyle.SolidLine
    strokes: list[tuple[Mark, QPen]] = [
        *((mark, _pen(colour, side, dashed)) for mark, colour in zip(model_marks(report), cycle(MODEL_COLOURS))),
        *((mark, _pen(READER_COLOUR, side, solid)) for mark in reader_marks(report)),
    ]
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(_font(image))
        for mark, pen in strokes:
            for line in mark.lines:
                # A dark edge keeps the line visible over bone and heart.
                for layer in (QPen(QColor(0, 0, 0, 120), 2 * pen.widthF()), pen):
                    painter.setPen(layer)
                    painter.drawPolyline([QPointF(*point) for point in line * scale])
        taken: list[QRectF] = []
        for mark, pen in strokes:
            painter.setPen(pen.color())
            taken.append(_label(painter, mark.label, QPointF(*mark.anchor * scale), QRectF(image.rect()), taken))
    return image


def captioned(image: QImage, lines: list[str]) -> QImage:
    """With a strip below the film, so that the words hide none of it. The notice of intended use comes last."""
    font, text = _font(image), "\n".join([*lines, f"{INTENDED_USE}."])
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


def _pen(colour: str, side: int, style: Qt.PenStyle) -> QPen:
    return QPen(QColor(colour), side / 450, style)


def _font(image: QImage) -> QFont:
    font = QFont()
    font.setPixelSize(max(image.width(), image.height()) // _LETTERS_ACROSS)
    return font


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
