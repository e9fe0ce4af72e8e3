"""A discrepancy meeting's minutes as a PDF."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from itertools import batched

from PySide6.QtCore import QBuffer, QPointF, QRectF, QSizeF, QUrl
from PySide6.QtGui import QImage, QPainter, QTextDocument

from cxrviewer import INTENDED_USE, __version__
from cxrviewer.errors import UserError
from cxrviewer.exchange.report.case_figures import CaseFigures
from cxrviewer.exchange.report.figure import report_font
from cxrviewer.exchange.report.page_text import paragraph
from cxrviewer.exchange.report.pdf import a4_writer, restore_ideographs, text_document
from cxrviewer.review.readers.meeting import Discrepancy, speakers, stated_findings
from cxrviewer.review.readers.reader_panel import ReaderPanel
from cxrviewer.review.readers.readings import Statement
from cxrviewer.review.readers.session_records import GRADES

TITLE = "Minutes of a discrepancy meeting"
_ACROSS, _FIGURE_SIDE, _FOOTER_HEIGHT = 3, 205, 24


def minutes_pdf(panel: ReaderPanel, listed: Sequence[Discrepancy], hide_names: bool, identity: bool) -> bytes:
    """A summary, then a page for each decided case, numbered as in the meeting."""
    decided = [(number, each) for number, each in enumerate(listed, 1) if each.case.decision]
    if not decided:
        raise UserError("There are no minutes yet: no case has a consensus, a grade or a learning point.")
    content = QBuffer()
    writer = a4_writer(content, TITLE)
    width, room = writer.width(), writer.height() - _FOOTER_HEIGHT
    documents = [text_document(_summary(panel, listed, hide_names), width)]
    for number, each in decided:
        figures: list[QImage] = []
        documents.append(text_document(_case(panel, number, each, hide_names, identity, figures), width))
        for place, image in enumerate(figures):
            documents[-1].addResource(QTextDocument.ResourceType.ImageResource, QUrl(f"figure:{place}"), image)
    for document in documents:
        document.setPageSize(QSizeF(width, room))
    pages = [(document, page) for document in documents for page in range(document.pageCount())]
    with QPainter(writer) as painter:
        for number, (document, page) in enumerate(pages, 1):
            if number > 1:
                writer.newPage()
            painter.translate(0, -page * room)
            document.drawContents(painter, QRectF(0, page * room, width, room))
            painter.resetTransform()
            painter.setFont(report_font(10))
            footer = f"Page {number} of {len(pages)}. cxrviewer {__version__}: {INTENDED_USE.lower()}."
            painter.drawText(QPointF(0, writer.height() - 4), footer)
    return restore_ideographs(bytes(content.data().data()), "".join(each.toPlainText() for each in documents))


def _summary(panel: ReaderPanel, listed: Sequence[Discrepancy], hide_names: bool) -> str:
    grades = Counter(each.case.decision.grade for each in listed if each.case.decision)
    readers = f"{len(panel.people)}, numbered afresh for each case" if hide_names else ", ".join(panel.people)
    counts = f"Studies compared: {len(panel.cases)}\nIn dispute: {len(listed)}\nDecided: {grades.total()}"
    return "".join(
        [
            paragraph(TITLE, "large"),
            paragraph(f"Written on {date.today()}", "small"),
            paragraph(f"Readers: {readers}\n{counts}"),
            paragraph("GRADES", "heading"),
            paragraph(
                "\n".join(f"{words} ({grades[x]} of {grades.total()})" for x, words in GRADES.items() if grades[x])
            ),
        ]
    )


def _case(
    panel: ReaderPanel, number: int, each: Discrepancy, hide_names: bool, identity: bool, figures: list[QImage]
) -> str:
    """Appends to `figures` the images that its text refers to by their places."""
    case, decision, drawing = each.case, each.case.decision, CaseFigures(each.case, panel.aliases, identity)
    assert decision is not None
    cells = []
    for name, statement in speakers(panel, case, hide_names).items():
        images = ""
        for image in drawing.draw(statement, 3 * _FIGURE_SIDE):
            size = f'width="{image.width() // 3}" height="{image.height() // 3}"'
            images += f'<p><img src="figure:{len(figures)}" {size}></p>'
            figures.append(image)
        words = paragraph(stated_findings(statement, each.labels), "strong") + paragraph(drawing.typed(statement.text))
        cells.append(f'<td width="33%">{paragraph(name, "heading")}{images}{words}</td>')
    who = [case.label.patient, case.label.patient_id, case.label.date] if identity else []
    return "".join(
        [
            paragraph(", ".join(filter(None, dict.fromkeys([f"Case {number}", *who]))), "large"),
            paragraph("CONSENSUS", "heading"),
            paragraph(stated_findings(Statement.of(decision.consensus), decision.consensus) or "None recorded"),
            paragraph("GRADE", "heading"),
            paragraph(GRADES[decision.grade]),
            paragraph("LEARNING POINT" * bool(decision.learning_point), "heading"),
            paragraph(drawing.typed(decision.learning_point)),
            '<table width="100%" cellspacing="0" cellpadding="4">',
            *(
                f"<tr>{''.join(row)}</tr>"
                for row in batched([*cells, *['<td width="33%"></td>'] * (-len(cells) % _ACROSS)], _ACROSS, strict=True)
            ),
            "</table>",
        ]
    )
