"""A reader's read of one study, and the edits that change it. Every edit makes a new Read."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

import msgspec

from cxrviewer.analysis.results import Analysis
from cxrviewer.analysis.vocabulary import plain_name
from cxrviewer.errors import UserError
from cxrviewer.review.reads.compared_findings import stated_labels
from cxrviewer.review.reads.measurements import Measurement
from cxrviewer.review.reads.reader_report import ReaderReport, ReportEdit
from cxrviewer.review.reads.sentences import StudyFacts

SIGNED = "This read is signed. Press E to amend it."
State = Literal["unread", "in progress", "signed"]


class UnansweredFlag(UserError):
    def __init__(self, label: str) -> None:
        super().__init__(f"{plain_name(label)} is flagged. Accept it (Y), reject it (N), or dismiss all (Shift+D).")
        self.label = label


@dataclass(frozen=True)
class StudySummary:
    """The gist of an analysis: small enough to keep for every film of a worklist, and with every signature."""

    model: str
    probabilities: dict[str, float] = field(default_factory=dict)
    """Empty if the film was declined."""
    flagged: tuple[str, ...] = ()
    abnormal: float = 0.0

    @classmethod
    def of(cls, analysis: Analysis) -> StudySummary:
        if analysis.declined:
            return cls(analysis.model)
        probabilities = {finding.label: round(finding.probability, 4) for finding in analysis.findings}
        flagged = tuple(finding.label for finding in analysis.flags)
        return cls(analysis.model, probabilities, flagged, analysis.abnormal)

    def joined(self, other: StudySummary) -> StudySummary:
        """One opinion of two films of a study: whatever either shows."""
        highest = {
            label: max(chance, self.probabilities.get(label, 0)) for label, chance in other.probabilities.items()
        }
        flagged = tuple(dict.fromkeys(self.flagged + other.flagged))
        return StudySummary(self.model, self.probabilities | highest, flagged, max(self.abnormal, other.abnormal))


@dataclass(frozen=True)
class Revision:
    """A read as it stood when it was recorded blind, or signed."""

    kind: Literal["blind", "signed"]
    at: str
    reader: str
    report: ReaderReport
    measurements: tuple[Measurement, ...]
    opinion: StudySummary | None
    films: dict[str, bool] = field(default_factory=dict)
    """The pixel digest of each image that the reader was shown, and whether the model read it."""
    unblinded: bool = False
    """Whether a blind read was due, and the reader gave it up."""
    withheld: bool = False
    """Whether it was signed in a session that never showed the model."""
    confidence: dict[str, int] = field(default_factory=dict)
    """From 1 to 5, for each finding that the session asks it of."""
    seconds: float | None = None
    """In a timed session, how long the study was on screen since the revision before."""
    kept_labels: dict[str, bool] | None = None
    """`labels`, worked out on recording: for thousands of reads at once that takes too long."""

    @property
    def labels(self) -> dict[str, bool]:
        """What the report calls present or absent."""
        return self.kept_labels or stated_labels(self.report, self.opinion.probabilities if self.opinion else ())

    @property
    def present(self) -> list[str]:
        """The keys of the findings that the reader saw."""
        return list(dict.fromkeys(each.key for each in self.report.observations if each.key and each.seen))


@dataclass(frozen=True)
class Read:
    report: ReaderReport = field(default_factory=ReaderReport)
    measurements: tuple[Measurement, ...] = ()
    history: tuple[Revision, ...] = ()
    signed: bool = False
    unblinded: bool = False
    withdrawn: int = 0
    """How many of the first revisions no longer stand, because they took in another study's image."""
    regrouped: bool = False
    """Whether the study has lost an image since, and has not been signed again."""

    @property
    def state(self) -> State:
        begun = self.measurements or self.history or self.report != _BLANK
        return "signed" if self.signed else "in progress" if begun else "unread"

    @property
    def hides_model(self) -> bool:
        """In a blind session."""
        return not self.unblinded and all(each.withheld for each in self.history)

    def latest(self, kind: str) -> Revision | None:
        return next((each for each in reversed(self.history[self.withdrawn :]) if each.kind == kind), None)

    @property
    def signatures(self) -> list[Revision]:
        """The report, then each addendum."""
        return [revision for revision in self.history[self.withdrawn :] if revision.kind == "signed"]

    def signature_for(self, digest: str) -> Revision | None:
        """The signature that stands for the image with these pixels. None if it was not there at signing."""
        return self.history[-1] if self.signed and digest in self.history[-1].films else None

    def predates(self, digest: str) -> bool:
        """Whether this read was signed without that image, which joined the study or changed afterwards."""
        return self.signed and self.signature_for(digest) is None

    def edit_report(self, edit: ReportEdit) -> Read:
        """An arrow bears the name of the finding that is tied to it, and loses that name with the finding."""
        report = edit(self.report)
        names = {each.mark: "" for each in self.report.observations} | {x.mark: x.name for x in report.observations}
        marks = (replace(x, text=names.get(x.id, x.text)) if x.kind == "arrow" else x for x in self.measurements)
        return self._change(report=report, measurements=tuple(marks))

    def within(self, facts: StudyFacts) -> Read:
        """With its report's text up to date with the study and the marks. A signed read stays as it is."""
        if self.signed:
            return self
        readings = {each.id: each.text if each.kind in ("length", "ctr") else "" for each in self.measurements}
        return replace(self, report=self.report.within(msgspec.structs.replace(facts, readings=readings)))

    def draw(self, id: str, measurement: Measurement | None) -> Read:
        """Add, replace or (with None) remove a measurement."""
        others = tuple(drawn for drawn in self.measurements if drawn.id != id)
        return self._change(measurements=(*others, measurement) if measurement else others)

    def check_signable(self, opinion: StudySummary | None) -> None:
        """Every flag needs an answer: one that was overlooked must not pass for one that was rejected."""
        if unanswered := self.report.unanswered(opinion.flagged if opinion else ()):
            raise UnansweredFlag(unanswered[0])
        self.report.check_complete()

    def record(
        self,
        kind: Literal["blind", "signed"],
        reader: str,
        opinion: StudySummary | None,
        films: dict[str, bool],
        **particulars: Any,
    ) -> Read:
        """`particulars` are further fields of the Revision."""
        self.check_signable(opinion if kind == "signed" else None)
        now = datetime.now().astimezone().isoformat(timespec="seconds")
        revision = Revision(
            kind, now, reader, self.report, self.measurements, opinion, films, self.unblinded, **particulars
        )
        revision = replace(revision, kept_labels=revision.labels)
        return self._change(history=(*self.history, revision), signed=kind == "signed", regrouped=False)

    def amend(self) -> Read:
        if not self.signed:
            raise UserError("This read is not signed, so you can change it as it is.")
        return replace(self, signed=False, report=self.report.amending())

    def without_amendment(self) -> Read | None:
        """The signed read again, if an amendment was begun and has changed nothing."""
        last = self.latest("signed")
        if last is None or self.signed or self.report.amends is None or self.report.section("addendum").strip():
            return None
        same = (self.measurements, self.report.rejected) == (last.measurements, last.report.rejected)
        return replace(self, signed=True, report=last.report) if same else None

    def give_up_blind(self) -> Read:
        return replace(self, unblinded=True) if self.hides_model else self

    def split(self, digests: Collection[str]) -> tuple[Read, Read]:
        """This read without the images of these digests, and a read of them alone.

        Nothing says which image a finding was seen on. So the findings and the history stay whole in the first, whose
        signatures no longer stand, and the second gets only the marks that were drawn on its images.
        """
        text = {name: words for name, words in self.report.text.items() if name != "addendum"}
        report = msgspec.structs.replace(self.report, text=text, amends=None, earlier_addenda=(), assumed_absent=())
        kept = replace(
            self,
            report=report,
            measurements=tuple(each for each in self.measurements if each.film not in digests),
            signed=False,
            withdrawn=len(self.history),
            regrouped=self.report != _BLANK,
        )
        marks = tuple(each for each in self.measurements if each.film in digests)
        was_revealed = self.unblinded or any(each.kind == "blind" for each in self.history)
        return kept, Read(measurements=marks, unblinded=was_revealed)

    def _change(self, **changes: Any) -> Read:
        if self.signed:
            raise UserError(SIGNED)
        return replace(self, **changes)

    def to_json(self) -> str:
        return msgspec.json.encode(self).decode()

    @staticmethod
    def from_json(text: str) -> Read:
        return msgspec.json.decode(text, type=Read)


type Edit = Callable[[Read], Read]
_BLANK = ReaderReport()


def apply_edit(edit: Edit, seen: Read, stored: Read) -> Read:
    """Edit the stored read, which another window may have changed since this one saw it."""
    edited = edit(stored)
    if stored == seen:
        return edited
    if edited.history != stored.history:
        raise UserError("Another window changed this read. Look at it again, then sign.")
    if edited.signed or edited.report.composed != stored.report.composed:
        return edited
    # Typing replaces a whole section, so the lines that the other window added are put back.
    report = edited.report
    for name in report.editable:
        known = {*seen.report.section(name).splitlines(), *report.section(name).splitlines()}
        if lost := [line for line in stored.report.section(name).splitlines() if line not in known]:
            report = report.write(name, "\n".join([*lost, report.section(name)]))
    return replace(edited, report=report)
