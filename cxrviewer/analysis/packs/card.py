"""A pack's card, typed. docs/training.md describes the format."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from cxrviewer.analysis.vocabulary import Term, term_for

Chance = Annotated[float, Meta(ge=0, le=1)]
type Preprocessing = Literal["whole-film-square", "centre-square", "chest-square"]
type Figures = dict[str, Any]
"""Measured figures by name. They are shown, and decide nothing."""


class Training(Struct, frozen=True, omit_defaults=True):
    data: str
    """The credit of each data set."""
    films: int
    recipe: dict[str, Any]
    films_seen: int = 0
    started_from: str | None = None
    teachers: list[str] = []
    minutes: float = 0.0
    history: list[Figures] = []
    members: dict[str, Training] = {}
    """For an ensemble, the training of each pack in it."""


class Card(Struct, frozen=True, kw_only=True, tag_field="task"):
    format_version: int
    id: str
    description: str
    known_failures: list[str]
    architecture: dict[str, Any]
    """The arguments of its network in `analysis.networks`."""
    input_size: Annotated[int, Meta(ge=32, le=2048)]
    preprocessing: Preprocessing
    training: Training
    checksums: dict[str, str]
    card_checksum: str = ""
    test: Figures = {}

    @property
    def task(self) -> str:
        return str(self.__struct_config__.tag)


class Thresholds(Struct, frozen=True):
    """The probabilities from which a finding is possible, and flagged."""

    possible: Annotated[float, Meta(gt=0, le=1)]
    flagged: Annotated[float, Meta(gt=0, le=1)]


class Calibration(Struct, frozen=True):
    findings: dict[str, tuple[float, float]]
    """Each finding's slope and offset, from logit to probability."""
    triage: tuple[float, float, float, float]
    """One slope, then an offset for each triage class."""
    films: int
    too_few: dict[str, tuple[int, int]]
    """Positives and negatives, where either was too few."""
    kept: list[str]
    """Findings that keep the calibration of the pack that this one came from."""


class FindingsCard(Card, frozen=True, kw_only=True, tag="findings"):
    labels: Annotated[list[str], Meta(min_length=1)]
    """In the order of the network's outputs."""
    terms: list[Term] = []
    calibration: Calibration
    thresholds: dict[str, Thresholds]
    abnormal_from: Chance | None = None
    """From this chance of being abnormal, a film always carries a flag."""
    dealing: dict[str, list[int]] = {}
    """For each kind of source, the shares by which patients were split."""
    localisation: Figures = {}
    radiologists: Figures = {}
    peer: Figures | None = None

    def __post_init__(self) -> None:
        for name, table in ("threshold", set(self.thresholds)), ("calibration", set(self.calibration.findings)):
            if missing := [label for label in self.labels if label not in table]:
                raise ValueError(f"it has no {name} for {', '.join(missing)}")

    @property
    def flag_levels(self) -> list[float]:
        return [self.thresholds[label].flagged for label in self.labels]

    @property
    def findings(self) -> list[Term]:
        """What the pack looks for, in the order of `labels`. Format 1 cards gave labels alone."""
        own = {term.label: term for term in self.terms}
        return [own.get(label) or term_for(label) for label in self.labels]


class GateThresholds(Struct, frozen=True):
    frontal: Chance
    negative: Chance
    mirrored: Chance
    child: Chance
    ap: Chance
    apex_cut: Chance = 1.0
    angle_cut: Chance = 1.0
    contrast: float = 0.0
    """The least deviation of the chest's greys."""


class GateCard(Card, frozen=True, kw_only=True, tag="gate"):
    thresholds: GateThresholds


class AnatomyCard(Card, frozen=True, kw_only=True, tag="anatomy"):
    pass


type AnyCard = FindingsCard | GateCard | AnatomyCard
