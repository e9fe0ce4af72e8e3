"""A text to paste into a report: the reader's findings first, and the model's in a paragraph of their own."""

from dataclasses import replace

from cxrviewer import INTENDED_USE
from cxrviewer.analysis.results import Finding
from cxrviewer.analysis.vocabulary import plain_name
from cxrviewer.exchange.report import wording
from cxrviewer.exchange.report.content import Report


def heading(report: Report) -> str:
    return ", ".join([wording.patient(report), *wording.particulars(report)])


def draft(report: Report) -> str:
    """Nothing in it identifies the patient: that is the heading's job."""
    paragraphs = [_reader_lines(replace(report, identity=False)), _model_lines(report)]
    return "\n\n".join("\n".join(filter(None, lines)) for lines in paragraphs) + "\n"


def _reader_lines(report: Report) -> list[str]:
    # Unless the model flags a finding, its peak says too little about where the reader saw it.
    placed = {finding.label: _placed(finding) for finding in report.findings if finding.band == "flagged"}
    labels = [label for label, present in report.read.verdicts.items() if present]
    present = [placed.get(label, plain_name(label)) for label in labels]
    sentences = [
        *present,
        *(f"No {name.lower()}" for name in wording.marked(report, False)),
        *(wording.measured(report, each) for each in report.measurements),
    ]
    return [
        " ".join(f"{sentence}." for sentence in sentences),
        report.read.note,
        "Sides and zones are the model's: check them." if present != wording.marked(report, True) else "",
        f"{wording.read_status(report)}.",
    ]


def _model_lines(report: Report) -> list[str]:
    unconfirmed = [
        f"{_placed(finding).lower()} ({finding.band}, {finding.percent})"
        for finding in report.raised
        if finding.label not in report.read.verdicts
    ]
    ratio = wording.model_ratio(report)
    return [
        wording.model_summary(report),
        *wording.cautions(report),
        f"Raised by the model, not confirmed by a reader: {'; '.join(unconfirmed)}." if unconfirmed else "",
        ratio and f"Estimated by the model: {ratio}.",
        f"{INTENDED_USE}.",
    ]


def _placed(finding: Finding) -> str:
    zone = finding.zone
    if finding.term.organ == "heart" or zone is None or zone.elsewhere:
        return finding.name
    return f"{zone}{' zone' * bool(zone.level)} {finding.name}".capitalize()
