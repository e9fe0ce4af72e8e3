"""A reader's read of one study, and the edits that change it. Every edit makes a new Read."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

from cxrviewer.analysis.results import Analysis
from cxrviewer.analysis.vocabulary import plain_name
from cxrviewer.errors import UserError
from cxrviewer.review.reads.measurements import Measurement

State = Literal["unread", "in progress", "signed"]


class ReviewError(UserError):
    """An edit was not made; the text says why."""


class Undecided(ReviewError):
    def __init__(self, label: str) -> None:
        super().__init__(f"{plain_name(label)} is flagged. Mark it present (Y) or absent (N), then sign.")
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
    """A read as it stood when it was recorded blind, or signed. Findings not marked present were absent."""

    kind: Literal["blind", "signed"]
    at: str
    reader: str
    verdicts: dict[str, bool]
    note: str
    measurements: tuple[Measurement, ...]
    opinion: StudySummary | None
    films: dict[str, bool] = field(default_factory=dict)
    """The digest of each of the study's films, and whether the model read it. Empty if no model could run."""

    @property
    def present(self) -> list[str]:
        return [label for label, present in self.verdicts.items() if present]


@dataclass(frozen=True)
class Read:
    verdicts: dict[str, bool] = field(default_factory=dict)
    """Present or absent, rather than agreed or not, so that a verdict means the same under every model."""
    note: str = ""
    measurements: tuple[Measurement, ...] = ()
    history: tuple[Revision, ...] = ()
    signed: bool = False

    @property
    def state(self) -> State:
        begun = self.verdicts or self.note or self.measurements or self.history
        return "signed" if self.signed else "in progress" if begun else "unread"

    def latest(self, kind: str) -> Revision | None:
        return next((revision for revision in reversed(self.history) if revision.kind == kind), None)

    @property
    def signatures(self) -> list[Revision]:
        """The report, then each addendum."""
        return [revision for revision in self.history if revision.kind == "signed"]

    def signature_for(self, digest: str) -> Revision | None:
        """The signature that stands for the image with these pixels. None if it was not there at signing."""
        return self.history[-1] if self.signed and not self.predates(digest) else None

    def predates(self, digest: str) -> bool:
        """Whether this read was signed without that film, which joined the study or changed afterwards."""
        films = self.history[-1].films if self.signed else {}
        return bool(films) and digest not in films

    def mark(self, label: str, present: bool | None) -> Read:
        verdicts = {name: verdict for name, verdict in self.verdicts.items() if name != label}
        return self._change(verdicts=verdicts if present is None else {**verdicts, label: present})

    def write(self, note: str) -> Read:
        return self if note == self.note else self._change(note=note)

    def draw(self, id: str, measurement: Measurement | None) -> Read:
        """Add, replace or (with None) remove a measurement."""
        others = tuple(drawn for drawn in self.measurements if drawn.id != id)
        return self._change(measurements=(*others, measurement) if measurement else others)

    def record(
        self,
        kind: Literal["blind", "signed"],
        reader: str,
        opinion: StudySummary | None,
        films: dict[str, bool] | None = None,
    ) -> Read:
        """Signing needs a verdict on every flag: one that was overlooked must not pass for one that was rejected."""
        for label in opinion.flagged if opinion and kind == "signed" else ():
            if label not in self.verdicts:
                raise Undecided(label)
        now = datetime.now().astimezone().isoformat(timespec="seconds")
        revision = Revision(kind, now, reader, self.verdicts, self.note, self.measurements, opinion, films or {})
        return self._change(history=(*self.history, revision), signed=kind == "signed")

    def amend(self) -> Read:
        return replace(self, signed=False)

    def _change(self, **changes: Any) -> Read:
        if self.signed:
            raise ReviewError("This read is signed. Press E to amend it.")
        return replace(self, **changes)

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Read:
        fields = json.loads(text)
        history = tuple(Revision(**_restored(revision)) for revision in fields["history"])
        return replace(cls(**_restored(fields)), history=history)


Edit = Callable[[Read], Read]


def apply_edit(edit: Edit, seen: Read, stored: Read) -> Read:
    """Edit the stored read, which another window may have changed since this one saw it."""
    edited = edit(stored)
    if stored != seen and edited.history != stored.history:
        raise ReviewError("Another window changed this read. Look at it again, then sign.")
    if seen.note != stored.note and stored.note not in edited.note:
        return replace(edited, note=f"{stored.note}\n{edited.note}")
    return edited


def opinion_from(fields: dict[str, Any]) -> StudySummary:
    return replace(StudySummary(**fields), flagged=tuple(fields["flagged"]))


def _restored(fields: dict[str, Any]) -> dict[str, Any]:
    """Undo what JSON does to a read or a revision."""
    drawn = (Measurement(**each | {"points": tuple(map(tuple, each["points"]))}) for each in fields["measurements"])
    fields = fields | {"measurements": tuple(drawn)}
    if fields.get("opinion"):
        fields["opinion"] = opinion_from(fields["opinion"])
    return fields
