"""What one reader said of one case, in the form in which it is compared, stored and sent to colleagues."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Annotated, Any

from msgspec import Meta, Struct

from cxrviewer.review.reads.compared_findings import with_groups
from cxrviewer.review.reads.measurements import Measurement
from cxrviewer.review.reads.read import Read, Revision
from cxrviewer.review.reads.study_design import Confidence
from cxrviewer.review.worklist import digest_of

type Digest = Annotated[str, Meta(pattern="^[0-9a-f]{32}$")]
type Name = Annotated[str, Meta(min_length=1, max_length=500)]
type Aliases = Mapping[str, str]
"""For each film that was sent or received, from the digest of its pixels here to that of the original."""

UNSURE = 3


class Statement(Struct, frozen=True, omit_defaults=True, gc=False):
    """A read at one moment. A finding that is neither present nor absent was not stated."""

    present: Annotated[tuple[str, ...], Meta(max_length=500)] = ()
    absent: Annotated[tuple[str, ...], Meta(max_length=500)] = ()
    text: str = ""
    marks: tuple[Measurement, ...] = ()
    confidence: dict[str, Confidence] = {}
    seconds: Annotated[float, Meta(ge=0)] | None = None

    @classmethod
    def of(cls, labels: Mapping[str, bool], **fields: Any) -> Statement:
        present = tuple(label for label in labels if labels[label])
        return cls(present, tuple(label for label in labels if not labels[label]), **fields)

    @property
    def labels(self) -> dict[str, bool]:
        return dict.fromkeys(self.absent, False) | dict.fromkeys(self.present, True)


class CaseReading(Struct, frozen=True, omit_defaults=True, gc=False):
    case: Digest
    origin: Digest
    """Tells apart the copies of a session, and so two readers of one name."""
    reader: Name
    final: Statement
    unaided: Statement | None = None
    """Before the model showed. None if there was no blind read."""
    shown: tuple[str, ...] | None = None
    """The flags that the reader saw before `final`. None if they saw no answer of the model's."""
    version: int = 0
    """Grows with each amendment."""
    is_standard: bool = False
    """A table of labels or a teaching reference, and no person."""
    patient: str = ""
    """Whose film a table says it is, which a PNG cannot. It stays out of session files."""

    @property
    def key(self) -> str:
        return f"{self.case} {self.origin} {self.reader}"

    @property
    def first(self) -> Statement:
        return self.unaided or self.final


def case_of(digests: Iterable[str], aliases: Aliases) -> str:
    """A case is a set of images, so it is the same in every store, and no read covers an image that it never saw."""
    return digest_of("case", *sorted({aliases.get(digest, digest) for digest in digests}))


def reading_of(read: Read, origin: str, aliases: Aliases) -> CaseReading | None:
    """By its latest signature. None for a read that has none."""
    if not (signatures := read.signatures):
        return None
    last, blind = signatures[-1], read.latest("blind") or (signatures[0] if signatures[0].withheld else None)
    final = _statement(last, aliases)
    unaided = None if blind is None else final if blind is last else _statement(blind, aliases)
    shown = last.opinion.flagged if last.opinion and last.opinion.probabilities else None
    return CaseReading(case_of(last.films, aliases), origin, last.reader, final, unaided, shown, len(read.history))


def _statement(revision: Revision, aliases: Aliases) -> Statement:
    report, known = revision.report, revision.labels
    rated = {label: level > UNSURE for label, level in revision.confidence.items() if level != UNSURE}
    addenda = filter(None, [*report.earlier_addenda, report.section("addendum")])
    impression = report.section("impression") and f"Impression: {report.section('impression')}"
    return Statement.of(
        with_groups(rated | known) if rated else known,
        text="\n".join(filter(None, [report.section("findings"), impression, *(f"Addendum: {x}" for x in addenda)])),
        marks=tuple(replace(mark, film=aliases.get(mark.film, mark.film)) for mark in revision.measurements),
        confidence=revision.confidence,
        seconds=revision.seconds,
    )
