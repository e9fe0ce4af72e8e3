"""A report in words, the same in every format."""

from datetime import datetime

from cxrviewer.analysis import phrases
from cxrviewer.analysis.results import Finding
from cxrviewer.analysis.vocabulary import plain_name
from cxrviewer.exchange.report.content import Report
from cxrviewer.review.reads.measurements import Measurement

WHAT_STAYS = "Text burned into the pixels stays, and so does whatever the reader typed: check both before sharing."
NO_OPINION = "The model's opinion is not included."
OLDEST_STATED_AGE = 89  # an age above this can single a patient out
_SEXES = {"F": "female", "M": "male", "O": "other sex"}


def patient(report: Report) -> str:
    metadata = report.metadata
    if not report.identity:
        return "Identity left out"
    return metadata.patient_name or metadata.patient_id or report.picture.radiograph.location.name


def particulars(report: Report) -> list[str]:
    metadata = report.metadata
    impersonal = [_age(report), _SEXES.get(metadata.sex, ""), metadata.view and f"{metadata.view} view"]
    if not report.identity:
        return list(filter(None, impersonal))
    time = f" {metadata.study_time:%H:%M}" if metadata.study_time else ""
    parts = [
        metadata.patient_id and f"ID {metadata.patient_id}",
        metadata.birth_date and f"born {metadata.birth_date}",
        *impersonal,
        metadata.study_date and f"taken {metadata.study_date}{time}",
        metadata.accession and f"accession {metadata.accession}",
    ]
    return [part for part in parts if part]


def _age(report: Report) -> str:
    years = report.metadata.age_years
    if years is None:
        return ""
    if years >= OLDEST_STATED_AGE + 1 and not report.identity:
        return f"over {OLDEST_STATED_AGE} years"
    return f"{int(years)} years" if years >= 2 else f"{int(years * 12 + 1e-6)} mo"


def read_status(report: Report) -> str:
    if signature := report.signature:
        when = f" on {datetime.fromisoformat(signature.at):%Y-%m-%d %H:%M}" if report.identity else ""
        return f"Signed by {signature.reader}{when}"
    if report.read.state == "unread":
        return "UNSIGNED, not reviewed by a reader"
    return "UNSIGNED, the read is " + ("being amended" if report.read.latest("signed") else "in progress")


def marked(report: Report, present: bool) -> list[str]:
    return [plain_name(label) for label, verdict in report.read.verdicts.items() if verdict is present]


def verdict(report: Report, finding: Finding) -> str:
    """What the reader made of something that the model raised."""
    present = report.read.verdicts.get(finding.label)
    if present is None:
        return "unconfirmed"
    return f"reader: {'present' if present else 'absent'}{'' if report.signature else ', unsigned'}"


def measured(report: Report, measurement: Measurement) -> str:
    if measurement.kind == "ctr":
        return measurement.text + (f" ({phrases.AP_CAVEAT})" if report.ap else "")
    reading = measurement.text.replace("\n", ", ")
    return f"{measurement.kind.capitalize()}: {reading}" if reading else measurement.kind.capitalize()


def model_summary(report: Report) -> str:
    if (analysis := report.analysis) is None:
        return NO_OPINION
    warning = " That does not mean normal." if analysis.findings and not analysis.flags else ""
    return f"Model {analysis.model}: {phrases.summary(analysis)}.{warning}"


def cautions(report: Report) -> list[str]:
    return phrases.cautions(report.analysis) if report.analysis else []


def model_ratio(report: Report) -> str:
    analysis = report.analysis
    return phrases.ratio_text(analysis.ctr, report.ap) if analysis and analysis.ctr else ""


def caption(report: Report) -> list[str]:
    """What must stand beside the marks wherever they are seen without the rest of the report."""
    ratio = model_ratio(report)
    verdicts = [
        f"{word}: {', '.join(names)}"
        for word, present in (("Present", True), ("Absent", False))
        if (names := marked(report, present))
    ]
    return [
        model_summary(report) + (f" {ratio}." if ratio else ""),
        *cautions(report),
        f"Reader: {'. '.join([read_status(report), *verdicts])}.",
    ]
