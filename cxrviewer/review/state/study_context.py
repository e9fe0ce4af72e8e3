"""What is said about the study on screen besides its images: the order, its urgency, and the prior's report."""

from collections.abc import Callable
from dataclasses import dataclass

from cxrviewer.review.film_identity import other_person
from cxrviewer.review.state.selection import Selection
from cxrviewer.review.state.worklist_model import WorklistModel
from cxrviewer.review.worklist import MOST_URGENT, Study

LONGEST_HISTORY = 240


@dataclass(frozen=True)
class StudyContext:
    urgency: str = ""
    history: str = ""
    particulars: str = ""
    pairing: str = ""
    """A caution, where the reader has paired the prior by hand."""
    prior_report: str = ""


def context_of(selection: Selection, worklist: WorklistModel, redact: Callable[[str], str] | None) -> StudyContext:
    """`redact` is given while identity is hidden."""
    study = selection.study
    if study is None or not study.films:
        return StudyContext()

    def stated(name: str) -> str:
        return " ".join(next(filter(None, (getattr(film.metadata, name) for film in study.films)), "").split())

    history = (redact or str)(stated("indication"))
    urgency, reason = study.urgency(worklist.filter.urgency), worklist.reason(study, bool(redact))
    identifying = [
        stated("accession") and f"Accession {stated('accession')}",
        stated("referrer") and f"Referred by {stated('referrer')}",
        stated("patient_location"),
    ]
    priority = f"{stated('priority')} order" if stated("priority") not in ("", urgency.priority * bool(reason)) else ""
    particulars = ["A fetched prior" * study.is_reference, _priors_text(selection, bool(redact)), priority]
    particulars.append(reason if worklist.filter.order == MOST_URGENT and not urgency.level else "")
    particulars += [] if redact else identifying
    return StudyContext(
        urgency=reason if urgency.level else "",
        history=history and f"History: {history[:LONGEST_HISTORY]}{'…' * (len(history) > LONGEST_HISTORY)}",
        particulars="  ·  ".join(each.replace(" ", "\N{NO-BREAK SPACE}") for each in particulars if each),
        pairing=_pairing_text(study, selection.prior) if selection.prior and selection.is_paired_by_hand else "",
        prior_report=_report_of(selection.prior, redact) if selection.prior and not study.concealed else "",
    )


def _priors_text(selection: Selection, hide_identity: bool) -> str:
    if not (priors := selection.priors()):
        return "No prior listed"
    possible = "possible " * all(map(selection.needs_accepting, priors))
    latest = "" if hide_identity else max(prior.label.date for prior in priors)
    many = len(priors) > 1
    return f"{len(priors)} {possible}prior{'s' * many}{latest and f', {"latest " * many}{latest}'} (P)"


def _pairing_text(study: Study, prior: Study) -> str:
    fact = other_person(study.metadata, prior.metadata)
    doubt = f"Their files differ in {fact}." if fact else "Their files do not show that it is this patient's prior."
    return f"You paired these two studies by hand. {doubt}"


def _report_of(prior: Study, redact: Callable[[str], str] | None) -> str:
    """The impression first, and each addendum before it, since the box shows only a few lines."""
    if (signature := prior.read.latest("signed")) is None:
        return ""
    report = signature.report
    addenda = [("Addendum", text) for text in reversed([*report.earlier_addenda, report.section("addendum")])]
    sections = [*addenda, ("Impression", report.section("impression")), ("Findings", report.section("findings"))]
    text = "\n".join(f"{name}: {' '.join(words.split())}" for name, words in sections if words.strip())
    when = "" if redact else f" on {signature.at[:10]}"
    return f"The prior's report, signed by {signature.reader}{when}\n{(redact or str)(text)}"
