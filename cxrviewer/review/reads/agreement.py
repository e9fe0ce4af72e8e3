"""How far two sets of answers agree."""

from collections.abc import Iterable
from dataclasses import dataclass

from cxrviewer.review.reads.read import StudySummary


@dataclass(frozen=True)
class Agreement:
    both: int
    reader_only: int
    model_only: int
    neither: int

    @property
    def share(self) -> float:
        return (self.both + self.neither) / (self.both + self.neither + self.reader_only + self.model_only)

    @property
    def kappa(self) -> float | None:
        """Cohen's kappa; None where neither ever differed from a constant answer."""
        both, reader, model, neither = self.both, self.reader_only, self.model_only, self.neither
        chance = (both + reader) * (reader + neither) + (both + model) * (model + neither)
        return 2 * (both * neither - reader * model) / chance if chance else None


def disagreements(present: Iterable[str], opinion: StudySummary) -> tuple[list[str], list[str]]:
    """What only the reader found, and what only the model flagged."""
    found = [label for label in present if label in opinion.probabilities]
    return [label for label in found if label not in opinion.flagged], [f for f in opinion.flagged if f not in found]
