"""What the models say about one film. Positions are in the pixels of its default rendering."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec
import numpy as np

from cxrviewer.analysis.maps.heatmaps import Evidence
from cxrviewer.analysis.maps.zones import Zone
from cxrviewer.analysis.preprocess import WHOLE_FILM, Region
from cxrviewer.analysis.vocabulary import Term

Band = Literal["unlikely", "possible", "flagged"]
BANDS: tuple[Band, ...] = ("unlikely", "possible", "flagged")
Point = tuple[float, float]


def percent(chance: float) -> str:
    """Never 0 or 100: the model is not that sure."""
    return "<1%" if chance < 0.01 else ">99%" if chance > 0.99 else f"{chance:.0%}"


@dataclass(frozen=True, eq=False)
class Finding:
    term: Term
    probability: float
    possible_from: float
    flagged_from: float
    """On this film: it is lowered for the likeliest finding of an abnormal film that would have no flag."""
    peak: tuple[int, int]
    box: tuple[int, int, int, int]
    zone: Zone | None
    evidence: Evidence
    region: Region = WHOLE_FILM
    """The part of the film that `evidence` covers."""

    @property
    def label(self) -> str:
        return self.term.label

    @property
    def name(self) -> str:
        return self.term.name

    @property
    def band(self) -> Band:
        return BANDS[(self.probability >= self.possible_from) + (self.probability >= self.flagged_from)]

    @property
    def percent(self) -> str:
        return percent(self.probability)

    @property
    def concern(self) -> tuple[int, float]:
        return BANDS.index(self.band), self.probability


@dataclass(frozen=True, eq=False)
class Analysis:
    model: str
    declined: str | None = None
    """Why the image is not one for the models. If there are findings too, the user forced the analysis."""
    findings: tuple[Finding, ...] = ()
    """The most concerning first."""
    triage: dict[str, float] = field(default_factory=dict)
    ctr: float | None = None
    ctr_points: tuple[Point, ...] = ()
    """The ends of the heart's width, then of the thorax's."""
    organs: tuple[tuple[Point, ...], ...] = ()
    turns: int = 0
    ap: bool = False
    notices: tuple[str, ...] = ()

    @property
    def abnormal(self) -> float:
        """The chance that the film is abnormal. Only an analysis with findings has one."""
        return 1 - self.triage["normal"]

    @property
    def flags(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.band == "flagged"]

    def finding(self, label: str) -> Finding | None:
        return next((finding for finding in self.findings if finding.label == label), None)

    def to_json(self) -> str:
        return msgspec.json.encode(self, enc_hook=lambda evidence: evidence.tobytes().hex()).decode()

    @staticmethod
    def from_json(text: str) -> Analysis:
        """Raises msgspec.DecodeError for what another release wrote differently."""
        return msgspec.json.decode(text, type=Analysis, dec_hook=_evidence_from_hex)


def _evidence_from_hex(kind: Any, text: str) -> Evidence:
    cells = np.frombuffer(bytes.fromhex(text), np.uint8)
    return cells.reshape(math.isqrt(len(cells)), -1)
