"""The PDF report. It is one page unless the reader's own words need more: they are never cut."""

import re
from collections.abc import Iterable
from html import escape

from PySide6.QtCore import QBuffer, QMarginsF, QRectF, QSizeF, Qt, QUrl
from PySide6.QtGui import QFont, QImage, QPageLayout, QPageSize, QPainter, QPdfWriter, QTextDocument, QTextLayout

from cxrviewer import INTENDED_USE, __version__
from cxrviewer.exchange.report import wording
from cxrviewer.exchange.report.content import Report
from cxrviewer.exchange.report.figure import KEY, figure

_FIGURE_PIXELS = 1600
_DOTS_PER_INCH = 96  # lengths below, and in Qt's rich text, are in these dots
_SMALLEST_FIGURE = 300
_FOOTER_HEIGHT = 20
_RADICALS = "".join(map(chr, range(0x2E80, 0x2FE0)))
_STYLE = """
    body { color: black; }
    p { margin: 0 0 4px 0; white-space: pre-wrap; }
    .patient { font-size: 19px; font-weight: bold; }
    .heading { font-size: 14px; font-weight: bold; }
    .strong { font-weight: bold; }
    .warning { font-weight: bold; color: #a01400; }
    .small { font-size: 10px; color: #444444; }
"""


def pdf_bytes(report: Report) -> bytes:
    film = figure(report, _FIGURE_PIXELS)
    content = QBuffer()
    content.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(content)
    writer.setResolution(_DOTS_PER_INCH)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF(14, 12, 14, 12), QPageLayout.Unit.Millimeter)
    writer.setTitle("Chest radiograph report")
    writer.setCreator(f"cxrviewer {__version__}")

    width = writer.width()
    header = _document(_header(report), width)
    top = header.size().height()
    room = writer.height() - top - _FOOTER_HEIGHT
    body = _body(report, film, QSizeF(width, room))
    with QPainter(writer) as painter:
        for page in range(body.pageCount()):
            if page:
                writer.newPage()
            footer = f"{INTENDED_USE}. cxrviewer {__version__}. Page {page + 1} of {body.pageCount()}."
            header.drawContents(painter)
            painter.translate(0, top - page * room)
            body.drawContents(painter, QRectF(0, page * room, width, room))
            painter.translate(0, (page + 1) * room + 4)
            _document(_text(footer, "strong"), width).drawContents(painter)
            painter.resetTransform()
    return _restore_ideographs(bytes(content.data().data()), header.toPlainText() + body.toPlainText())


def _restore_ideographs(pdf: bytes, text: str) -> bytes:
    """Where a kanji shares its glyph with a radical, Qt files it as the radical, and a search for the name then fails.

    The table from glyphs to characters is plain text in the file, and no correction changes its length.
    """
    meant = {}
    for letter in {letter for letter in text if _RADICALS[-1] < letter <= "\uffff"}:
        layout = QTextLayout(letter, _font())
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


def _font() -> QFont:
    font = QFont()
    font.setPixelSize(11)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    font.setFeature(QFont.Tag.fromString("liga"), 0)  # or "Effusion" could not be searched for
    return font


def _document(html: str, width: float, film: QImage | None = None) -> QTextDocument:
    document = QTextDocument()
    document.setDefaultFont(_font())
    document.setUseDesignMetrics(True)
    document.setDocumentMargin(0)
    document.setDefaultStyleSheet(_STYLE)
    if film is not None:
        document.addResource(QTextDocument.ResourceType.ImageResource, QUrl("film"), film)
    document.setHtml(f"<body>{html}</body>")
    document.setTextWidth(width)
    return document


def _header(report: Report) -> str:
    title = _text("Chest radiograph report", "small") + _text(wording.patient(report), "patient")
    warnings = "".join(_text(caution, "warning") for caution in wording.cautions(report))
    return title + _text("  ·  ".join(wording.particulars(report))) + warnings + _text(" ", "small")


def _body(report: Report, film: QImage, page: QSizeF) -> QTextDocument:
    """The film takes the room that the words leave."""
    words = (
        _text(KEY if report.identity else f"{KEY} Text burned into the film has not been removed.", "small")
        + '<table width="100%" border="1" cellpadding="7" style="border-collapse: collapse; border-color: #888888">'
        + f'<tr><td width="42%">{_reader(report)}</td><td width="58%" bgcolor="#f2f2f2">{_model(report)}</td></tr>'
        + "</table>"
    )
    height = max(_SMALLEST_FIGURE, page.height() - _document(words, page.width()).size().height() - 20)
    size = QSizeF(film.size()).scaled(page.width(), height, Qt.AspectRatioMode.KeepAspectRatio).toSize()
    picture = f'<p align="center"><img src="film" width="{size.width()}" height="{size.height()}"></p>'
    body = _document(picture + words, page.width(), film)
    body.setPageSize(page)
    return body


def _reader(report: Report) -> str:
    parts = [
        _text("Reader", "heading"),
        _text(wording.read_status(report), "strong" if report.signature else "warning"),
    ]
    if present := wording.marked(report, True):
        parts.append(_text(f"Present: {', '.join(present)}", "strong"))
    elif report.signature:
        parts.append(_text("No finding marked present."))
    if absent := wording.marked(report, False):
        parts.append(_text(f"Absent: {', '.join(absent)}"))
    parts += [_text(wording.measured(report, measurement)) for measurement in report.measurements]
    if report.read.note:
        parts += [_text("Note", "strong"), _text(report.read.note)]
    return "".join(parts)


def _model(report: Report) -> str:
    parts = [_text("Model's second opinion, not a diagnosis", "heading"), _text(wording.model_summary(report))]
    if report.raised:
        rows = (
            _row(
                [
                    finding.name,
                    finding.percent,
                    finding.band,
                    str(finding.zone or ""),
                    wording.verdict(report, finding),
                ],
                "strong" if finding.band == "flagged" else "",
            )
            for finding in report.raised
        )
        parts.append(f'<table width="100%" cellspacing="0" style="margin-bottom: 4px">{"".join(rows)}</table>')
    if ratio := wording.model_ratio(report):
        parts.append(_text(ratio))
    if unlikely := [f"{each.name} {each.percent}" for each in report.findings if each.band == "unlikely"]:
        parts.append(_text(f"Unlikely, which does not rule them out: {', '.join(unlikely)}.", "small"))
    return "".join(parts)


def _row(cells: Iterable[str], style: str) -> str:
    first, *others = cells
    inner = _text(first, style) + "".join(f'</td><td style="padding-left: 6px">{_text(cell)}' for cell in others)
    return f"<tr><td>{inner}</td></tr>"


def _text(text: str, style: str = "") -> str:
    """The only way by which words enter the page, so none of them is ever read as markup."""
    return f'<p class="{style}">{"<br>".join(map(escape, text.splitlines()))}</p>'
