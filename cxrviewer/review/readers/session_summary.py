"""How the reader and the model compare over a session's signed reads."""

from collections import Counter
from dataclasses import dataclass, field

from cxrviewer.review.reads.agreement import Agreement, disagreements
from cxrviewer.review.reads.labelling import labels_of
from cxrviewer.review.reads.read import Read, Revision, StudySummary
from cxrviewer.review.storage.store import StudyLabel


@dataclass(frozen=True)
class DisputedCase:
    key: str
    label: StudyLabel
    reader_only: list[str]
    model_only: list[str]
    changed: list[str]
    """Findings on which the signed read departs from the blind one."""


@dataclass(frozen=True)
class SessionSummary:
    signed: int = 0
    compared: int = 0
    final: dict[str, Agreement] = field(default_factory=dict)
    blind: dict[str, Agreement] = field(default_factory=dict)
    cases: list[DisputedCase] = field(default_factory=list)


def summarise(reads: dict[str, tuple[StudyLabel, Read]]) -> SessionSummary:
    """Each study counts once, by its latest signature and the model's opinion at that moment."""
    signed = 0
    finals, blinds, cases = [], [], []
    for key, (label, read) in reads.items():
        final, blind = read.latest("signed"), read.latest("blind")
        signed += final is not None
        if final is None or final.opinion is None or not final.opinion.probabilities:
            continue
        finals.append((final, final.opinion))
        blinds += [(blind, final.opinion)] if blind else []
        changed = sorted(set(final.present) ^ set((blind or final).present))
        reader_only, model_only = disagreements(final.present, final.opinion)
        if reader_only or model_only or changed:
            cases.append(DisputedCase(key, label, reader_only, model_only, changed))
    return SessionSummary(signed, len(finals), _agreements(finals), _agreements(blinds), cases)


def _agreements(pairs: list[tuple[Revision, StudySummary]]) -> dict[str, Agreement]:
    """A finding of which the report says nothing is left out."""
    counts = Counter(
        (label, present, label in opinion.flagged)
        for revision, opinion in pairs
        for label, present in labels_of(revision.report, opinion.probabilities).items()
        if present is not None
    )
    cells = ((True, True), (True, False), (False, True), (False, False))
    labels = sorted({label for label, _, _ in counts})
    return {label: Agreement(*(counts[label, reader, model] for reader, model in cells)) for label in labels}
