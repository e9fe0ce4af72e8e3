"""The report as text, to paste into another system."""

from cxrviewer import INTENDED_USE
from cxrviewer.exchange.report import wording
from cxrviewer.exchange.report.content import Report


def report_text(report: Report) -> str:
    paragraphs = [", ".join([wording.patient(report), *wording.particulars(report)])]
    for part in report.parts():
        paragraphs.append(f"{wording.title(part)}\n{wording.warning(part)}".strip())
        paragraphs += _reader_paragraphs(part) if part.by_reader else [_model_paragraph(part)]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _reader_paragraphs(report: Report) -> list[str]:
    paragraphs = []
    for passage in wording.passages(report):
        paragraphs += [f"{passage.heading.upper()}\n{passage.text}", passage.signed_by]
    if lines := wording.measurement_lines(report):
        paragraphs.append("\n".join(["MEASUREMENTS AND MARKS", *lines]))
    return [*paragraphs, wording.missing_images(report)]


def _model_paragraph(report: Report) -> str:
    raised = (
        ", ".join(
            filter(None, [each.name, str(each.zone or ""), each.band, each.percent, wording.answer(report, each)])
        )
        for each in report.raised
    )
    lines = [wording.model_summary(report), *wording.cautions(report), *raised, wording.model_ratio(report)]
    return "\n".join(filter(None, [*lines, f"{INTENDED_USE}."]))
