"""The report as a PDF. Each part begins a page, and its images take the room that its words leave."""

import math
import re

from PySide6.QtCore import QBuffer, QMarginsF, QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QPageLayout, QPageSize, QPainter, QPdfWriter, QTextDocument, QTextLayout

from cxrviewer import __version__
from cxrviewer.errors import UserError
from cxrviewer.exchange.report import page_text, wording
from cxrviewer.exchange.report.content import Report, ReportImage
from cxrviewer.exchange.report.figure import draw_figure, report_font, shape_of, start_qt

_DOTS_PER_INCH = 96  # lengths below, and in Qt's rich text, are in these dots
_LETTERS, _SMALL_LETTERS = 13, 10
_SMALLEST_FIGURE, _LARGEST_FIGURE = 300, 600
_PIXELS_PER_DOT = 2
_LINE, _GAP = 18, 8
_FOOTER_HEIGHT = 24
_RADICALS = "".join(map(chr, range(0x2E80, 0x2FE0)))


class _PartLayout:
    """The pages of one part. Below its header, a page shows the next stretch of one long column."""

    def __init__(self, report: Report, page: QSizeF) -> None:
        self.report, self._width = report, page.width()
        self._header = text_document(page_text.header(report), self._width)
        self._top = self._header.size().height() + _GAP
        self._room = page.height() - self._top - _FOOTER_HEIGHT
        if self._room < _SMALLEST_FIGURE + _LINE:
            raise UserError("The letterhead leaves no room for the report. Shorten it.")
        self._body = text_document(page_text.body(report), self._width)
        self._body.setPageSize(QSizeF(self._width, self._room))
        self._figures: list[tuple[int, QRectF, ReportImage]] = []
        end = self._body.documentLayout().blockBoundingRect(self._body.lastBlock()).bottom()
        page_number, top = int(end // self._room), end % self._room + _GAP
        across = min(2, len(report.images))
        for first in range(0, len(report.images), across):
            if self._room - top < _SMALLEST_FIGURE + _LINE:
                page_number, top = page_number + 1, 0
            top = self._place_row(report.images[first : first + across], across, page_number, top)
        self.page_count = page_number + 1

    def _place_row(self, images: tuple[ReportImage, ...], across: int, page: int, top: float) -> float:
        width, bottom = (self._width - _GAP * (across - 1)) / across, top
        height = min(_LARGEST_FIGURE, self._room - top - _LINE)
        for column, image in enumerate(images):
            size = shape_of(image).scaled(width, height, Qt.AspectRatioMode.KeepAspectRatio)
            corner = QPointF(column * (width + _GAP) + (width - size.width()) / 2, self._top + top)
            self._figures.append((page, QRectF(corner, size), image))
            bottom = max(bottom, top + size.height())
        return bottom + _LINE + _GAP

    @property
    def text(self) -> str:
        return self._header.toPlainText() + self._body.toPlainText()

    def draw(self, painter: QPainter, page: int, footer: str) -> None:
        self._header.drawContents(painter)
        painter.drawLine(QPointF(0, self._top - _GAP), QPointF(self._width, self._top - _GAP))
        painter.translate(0, self._top - page * self._room)
        self._body.drawContents(painter, QRectF(0, page * self._room, self._width, self._room))
        painter.resetTransform()
        painter.setFont(report_font(_SMALL_LETTERS))
        for area, image in ((area, image) for on_page, area, image in self._figures if on_page == page):
            pixels = math.ceil(_PIXELS_PER_DOT * max(area.width(), area.height()))
            draw_figure(painter, area, self.report, image, pixels)
            painter.drawText(area.bottomLeft() + QPointF(0, _LINE - 5), page_text.legend(self.report, image))
        painter.drawText(QPointF(0, self._top + self._room + _FOOTER_HEIGHT - 4), footer)


def a4_writer(content: QBuffer, title: str) -> QPdfWriter:
    start_qt()
    content.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(content)
    writer.setResolution(_DOTS_PER_INCH)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF(18, 14, 18, 12), QPageLayout.Unit.Millimeter)
    writer.setTitle(title)
    writer.setCreator(f"cxrviewer {__version__}")
    return writer


def pdf_bytes(report: Report) -> bytes:
    content = QBuffer()
    writer = a4_writer(content, wording.title(report))
    layouts = [_PartLayout(part, QSizeF(writer.width(), writer.height())) for part in report.parts()]
    pages = [(layout, page) for layout in layouts for page in range(layout.page_count)]
    with QPainter(writer) as painter:
        for number, (layout, page) in enumerate(pages, 1):
            if number > 1:
                writer.newPage()
            layout.draw(painter, page, f"Page {number} of {len(pages)}. {page_text.footer(layout.report)}")
    return restore_ideographs(bytes(content.data().data()), "".join(layout.text for layout in layouts))


def text_document(html: str, width: float) -> QTextDocument:
    document = QTextDocument()
    document.setDefaultFont(report_font(_LETTERS))
    document.setUseDesignMetrics(True)
    document.setDocumentMargin(0)
    document.setDefaultStyleSheet(page_text.STYLE)
    document.setHtml(f"<body>{html}</body>")
    document.setTextWidth(width)
    return document


def restore_ideographs(pdf: bytes, text: str) -> bytes:
    """Where a kanji shares its glyph with a radical, Qt files it as the radical, and a search for the name then fails.

    The table from glyphs to characters is plain text in the file, and no correction changes its length.
    """
    meant = {}
    for letter in {letter for letter in text if _RADICALS[-1] < letter <= "\uffff"}:
        layout = QTextLayout(letter, report_font(_LETTERS))
        layout.beginLayout()
        layout.createLine()
        layout.endLayout()
        for run in layout.glyphRuns():
            for radical, glyph in zip(_RADICALS, run.rawFont().glyphIndexesForString(_RADICALS), strict=True):
                if glyph and glyph in run.glyphIndexes():
                    meant[b"<%04X>" % ord(radical)] = b"<%04X>" % ord(letter)

    def corrected(table: re.Match[bytes]) -> bytes:
        return re.sub(rb"<2[EF]..>", lambda code: meant.get(code[0], code[0]), table[0])

    return re.sub(rb"beginbfrange[^e]*endbfrange", corrected, pdf)
