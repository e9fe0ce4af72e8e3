"""The words of the PDF's pages, in the HTML that Qt lays out."""

from collections.abc import Iterable
from html import escape

from cxrviewer import INTENDED_USE, __version__
from cxrviewer.exchange.report import wording
from cxrviewer.exchange.report.content import Report, ReportImage
from cxrviewer.exchange.report.figure import key_to_marks

STYLE = """
    body { color: black; }
    p { margin: 0 0 4px 0; white-space: pre-wrap; }
    .large { font-size: 18px; font-weight: bold; }
    .heading { font-size: 11px; font-weight: bold; color: #444444; margin: 7px 0 2px 0; }
    .strong { font-weight: bold; }
    .warning { font-weight: bold; color: #a01400; }
    .signature { margin: 4px 0 10px 0; color: #444444; }
    .small { font-size: 11px; color: #444444; }
"""


def header(report: Report) -> str:
    """At the top of every page. A site's letterhead stands only over its readers' words."""
    site, _, address = (report.letterhead.strip() if report.identity and report.by_reader else "").partition("\n")
    return "".join(
        [
            paragraph(site, "large"),
            paragraph(site and f"{address}\n ", "small"),
            paragraph(wording.title(report).upper(), "heading"),
            paragraph(wording.patient(report), "large"),
            paragraph("  ·  ".join(wording.particulars(report)), "small"),
            *(paragraph(line, "warning") for line in (wording.warning(report), *wording.cautions(report))),
        ]
    )


def body(report: Report) -> str:
    return "".join(_reader(report) if report.by_reader else _model(report))


def legend(report: Report, image: ReportImage) -> str:
    view = f"{wording.view_name(report, image)}." if len(report.images) > 1 else ""
    key = key_to_marks(report) if report.outlined or report.measurements_on(image) else ""
    return " ".join(filter(None, [view, key, "Text is blacked out." if report.boxes_on(image) else ""]))


def footer(report: Report) -> str:
    return f"The images are for illustration, not for diagnosis. cxrviewer {__version__}: {INTENDED_USE.lower()}."


def _reader(report: Report) -> list[str]:
    paragraphs = []
    for passage in wording.passages(report):
        paragraphs += [
            paragraph(passage.heading.upper(), "heading"),
            paragraph(passage.text, "strong" if passage.name in ("impression", "addendum") else ""),
            paragraph(passage.signed_by, "signature"),
        ]
    if lines := wording.measurement_lines(report):
        paragraphs += [paragraph("MEASUREMENTS AND MARKS", "heading"), paragraph("\n".join(lines))]
    return [*paragraphs, paragraph(wording.missing_images(report), "small")]


def _model(report: Report) -> list[str]:
    rows = [_row(paragraph(heading, "small") for heading in ("Finding", "Chance", "Band", "Where", "Reader"))]
    for each in report.raised:
        cells = [each.percent, each.band, str(each.zone or ""), wording.answer(report, each)]
        rows.append(_row([paragraph(each.name, "strong" if each.band == "flagged" else ""), *map(paragraph, cells)]))
    unlikely = ", ".join(f"{each.name} {each.percent}" for each in report.unlikely)
    return [
        paragraph(wording.model_summary(report)),
        f'<table width="100%" cellspacing="0" style="margin: 4px 0">{"".join(rows)}</table>' if report.raised else "",
        paragraph(wording.model_ratio(report)),
        paragraph(unlikely and f"Unlikely, which does not rule them out: {unlikely}.", "small"),
    ]


def _row(cells: Iterable[str]) -> str:
    return f"<tr><td>{'</td><td>'.join(cells)}</td></tr>"


def paragraph(text: str, style: str = "") -> str:
    """The only way by which words enter the page, so none of them is ever read as markup."""
    return text and f'<p class="{style}">{"<br>".join(map(escape, text.splitlines()))}</p>'
