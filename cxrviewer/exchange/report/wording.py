"""A report in words, the same in every format."""

from datetime import datetime
from typing import NamedTuple

from cxrviewer.analysis import phrases
from cxrviewer.analysis.results import Finding
from cxrviewer.exchange.report.content import Report, ReportImage
from cxrviewer.review.reads.measurements import Measurement
from cxrviewer.review.reads.read import Revision
from cxrviewer.review.reads.sentences import SECTIONS, SectionName
from cxrviewer.review.redaction import OLDEST_STATED_AGE

WHAT_GOES = (
    "Text found in the images is blacked out, and names, IDs and dates are taken out of what was typed. "
    "Look at the result before you share it."
)
NO_OPINION = "The model's opinion is not included."
_SEXES = {"F": "female", "M": "male", "O": "other sex"}


class Passage(NamedTuple):
    """A section of the reader's report, or an addendum."""

    name: SectionName
    heading: str
    text: str
    signed_by: str = ""
    """Under the last passage that a signature covers."""


def title(report: Report) -> str:
    if report.by_reader:
        return "Chest radiograph report"
    return "Appendix: the model's flags" if report.is_appendix else "Model's second opinion on a chest radiograph"


def patient(report: Report) -> str:
    metadata = report.metadata
    if not report.identity:
        return "Identity left out"
    return metadata.patient_name or metadata.patient_id or report.images[0].picture.radiograph.location.name


def particulars(report: Report) -> list[str]:
    metadata = report.metadata
    view = "" if report.by_reader or not metadata.view else view_name(report, report.images[0])
    impersonal = [_age(report), _SEXES.get(metadata.sex, ""), view]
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
    # 7 / 12 * 12 is a little under 7.
    months = int(years * 12 + 1e-6)
    return f"{int(years)} years" if years >= 2 else f"{months} month{'s' * (months != 1)}"


def view_name(report: Report, image: ReportImage) -> str:
    """Such as "PA view", or "Image 2" where views do not tell the images apart."""
    views = ["Lateral" if each.metadata.is_lateral else each.metadata.view for each in report.images]
    place = report.images.index(image)
    return f"{views[place]} view" if views[place] and views.count(views[place]) == 1 else f"Image {place + 1}"


def warning(report: Report) -> str:
    """What anyone must know before they rely on this part. Empty for a signed report that stands as it was written."""
    if report.is_appendix:
        return "This is not part of the reader's report, and nobody has signed it."
    if not report.by_reader:
        return "UNSIGNED, not reviewed by a reader. This is not a diagnosis."
    if not report.signature:
        return f"UNSIGNED, the read is {'being amended' if report.read.signatures else 'in progress'}."
    return "This report has been amended: read the addendum first." * bool(report.read.report.section("addendum"))


def signed_by(report: Report, signature: Revision) -> str:
    if not report.identity:
        return "Signed by a reader"
    return f"Signed by {signature.reader} on {datetime.fromisoformat(signature.at):%Y-%m-%d %H:%M}"


def passages(report: Report) -> list[Passage]:
    """The addenda, the latest first, and then the report. Only a report that is signed as a whole names signers."""
    own, signatures = report.read.report, report.read.signatures if report.signature else []
    signed = [(each.report.section("addendum"), signed_by(report, each)) for each in signatures]
    unsigned = [(text, "") for text in (*own.earlier_addenda, own.section("addendum"))]
    texts = [(text, signer) for text, signer in signed or unsigned if text.strip()]
    addenda = [
        Passage("addendum", f"Addendum {number}" if len(texts) > 1 else "Addendum", report.typed(text.strip()), signer)
        for number, (text, signer) in enumerate(texts, 1)
    ]
    sections = [
        Passage(name, name.capitalize() + " (before the addendum)" * (bool(addenda) and name == "impression"), text)
        for name in SECTIONS
        if (text := report.typed(own.section(name).strip()))
    ]
    if sections and (first := [signer for text, signer in signed if not text]):
        sections[-1] = sections[-1]._replace(signed_by=first[-1])
    return addenda[::-1] + sections


def measured(report: Report, measurement: Measurement, brief: bool = False) -> str:
    """A mark's reading, after the finding that it is tied to. `brief` leaves out what would hide much of a film."""
    tied = [each.name for each in report.read.report.observations if each.mark == measurement.id]
    name = report.typed(", ".join(tied))
    if measurement.kind == "arrow":
        words = ": ".join(filter(None, [name, report.typed(measurement.text)]))
        return _capitalised(words or "arrow") if brief else f"Arrow: {words}" if words else "Arrow"
    reading = measurement.text.partition("\n")[0] if brief else measurement.text.replace("\n", ", ")
    if measurement.kind == "ctr":
        is_ap = any(image.digest == measurement.film and image.metadata.view == "AP" for image in report.images)
        return reading + f" ({phrases.AP_CAVEAT})" * is_ap
    return f"{_capitalised(name or measurement.kind)}: {reading}"


def measurement_lines(report: Report) -> list[str]:
    """Of every view, also one that is not exported. An arrow measures nothing, but its words are the reader's."""
    views = {image.digest: view_name(report, image) for image in report.images}
    only_one = len({*views, *(each.film for each in report.read.measurements)}) == 1
    return [
        measured(report, each) + ("" if only_one else f" ({views.get(each.film, 'on an image that is not shown')})")
        for each in report.read.measurements
        if each.kind != "arrow" or each.text
    ]


def missing_images(report: Report) -> str:
    count = len(report.signature.films.keys() - {image.digest for image in report.images}) if report.signature else 0
    return f"The report also covers {count} image{'s' * (count > 1)} not included here." if count else ""


def answer(report: Report, finding: Finding) -> str:
    """What the reader made of something that the model raised."""
    own = report.read.report
    if (verdict := own.verdict(finding.label)) is None:
        return "dismissed by the reader" if finding.label in own.dismissed else "unconfirmed"
    return f"{'also seen' if verdict else 'rejected'} by the reader{'' if report.read.signed else ', unsigned'}"


def model_summary(report: Report) -> str:
    if (analysis := report.analysis) is None:
        return NO_OPINION
    caveat = " That does not mean normal." if analysis.findings and not analysis.flags else ""
    summary = "No flag" if report.is_appendix and not analysis.flags else phrases.summary(analysis)
    return f"Model {analysis.model}: {summary}.{caveat}"


def cautions(report: Report) -> list[str]:
    return phrases.cautions(report.analysis) if report.analysis else []


def model_ratio(report: Report) -> str:
    analysis = report.analysis
    if not (analysis and analysis.ctr):
        return ""
    return f"Estimated by the model: {phrases.ratio_text(analysis.ctr, analysis.ap or report.metadata.view == 'AP')}."


def caption(report: Report) -> list[str]:
    """What must stand beside a part's marks wherever they are seen without the rest of it."""
    if report.by_reader:
        lines = [warning(report), f"{signed_by(report, report.signature)}." if report.signature else ""]
    else:
        lines = [warning(report), model_summary(report), model_ratio(report), *cautions(report)]
    return list(filter(None, lines))


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
