"""Labelled films, and their splits."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from cxrviewer.analysis.label_tables import NO_FINDING, Labels
from cxrviewer.errors import UserError

SPLITS = ("train", "val", "test")
AGE_BANDS = {"under 40": (0, 40), "40 to 59": (40, 60), "60 and over": (60, math.inf)}
type RadiologistsClass = Literal["normal", "opacity", "other abnormal"]
Box = tuple[float, float, float, float]
"""x, y, width and height, as shares of the film's sides."""


@dataclass(frozen=True, slots=True)
class LabelledFilm:
    path: Path
    patient: str
    labels: Labels
    splits: tuple[str, ...] = SPLITS
    """The splits that its source lets it be in."""
    age: float | None = None
    sex: str = ""
    view: str = ""
    boxes: Mapping[str, Sequence[Box]] = field(default_factory=dict)
    adjudicated: Labels = field(default_factory=dict)
    """A panel of radiologists' labels. They only ever measure."""
    radiologists_class: RadiologistsClass | None = None
    before: Labels | None = None
    """The labels of the patient's film before this one. None for a first film, or where the source has no order."""
    ever_before: frozenset[str] = frozenset()
    """The findings of any of the patient's earlier films."""

    @property
    def findings(self) -> set[str]:
        return {name for name, present in self.labels.items() if present and name != NO_FINDING}


@dataclass(frozen=True)
class LabelSource:
    films: list[LabelledFilm]
    credit: str
    left_out: Sequence[Labels] = ()
    """The labels of the source's films that no list names."""


@dataclass(frozen=True)
class DataSet:
    splits: dict[str, list[LabelledFilm]]
    population: list[Labels]
    """The labels of every film of the sources, listed or not: the true rates."""
    is_selection: bool
    """Whether the lists name only some of those films, so that findings may be over-represented."""
    credit: str
    dealing: dict[str, list[int]]
    """For each kind of source, the shares by which patients that no list placed were divided."""

    def __post_init__(self) -> None:
        patients = {split: {film.patient for film in films} for split, films in self.splits.items()}
        for first, second in combinations(patients, 2):
            if shared := patients[first] & patients[second]:
                raise UserError(f"Patients in both {first} and {second}: {', '.join(sorted(shared))}")

    def limited(self, limit: int | None) -> DataSet:
        return replace(self, splits={split: limited(films, limit) for split, films in self.splits.items()})

    def require(self, *splits: str) -> None:
        if empty := [split for split in splits if not self.splits[split]]:
            raise UserError(f"The data has no film for {' or '.join(empty)}. Each split needs a patient of its own.")


def split_by_patient(films: Sequence[LabelledFilm], shares: Sequence[int]) -> dict[str, list[LabelledFilm]]:
    """Put each film in one of the splits open to it, a patient's films together, whatever the order of the rows."""
    place: dict[tuple[tuple[str, ...], str], str] = {}
    for open_splits in {film.splits for film in films}:
        patients = sorted({film.patient for film in films if film.splits == open_splits}, key=_digest)
        wanted = [split for split in open_splits if shares[SPLITS.index(split)]] or [open_splits[0]]
        weights = np.array([max(1, shares[SPLITS.index(split)]) for split in wanted])
        # One patient each first, so that even three fill every split.
        spare = max(0, len(patients) - len(wanted))
        ends = np.arange(1, len(wanted) + 1) + np.rint(spare * weights.cumsum() / weights.sum())
        for patient, turn in zip(patients, np.searchsorted(ends, range(len(patients)), "right"), strict=True):
            place[open_splits, patient] = wanted[turn]
    return {split: [film for film in films if place[film.splits, film.patient] == split] for split in SPLITS}


def _digest(patient: str) -> bytes:
    return hashlib.sha256(patient.encode()).digest()


def limited[Item](items: list[Item], limit: int | None) -> list[Item]:
    """At most `limit` items, spread over the list, whose neighbours tend to be one patient's."""
    return items if limit is None or limit >= len(items) else [items[n * len(items) // limit] for n in range(limit)]


def split_folder(folder: Path, limit: int | None) -> dict[str, list[Path]]:
    """Split the files of a set that has no lists of its own, by name: of every five, three train."""
    paths = sorted(folder.glob("[!.]*.*"))
    if len(paths) < 5:
        raise UserError(f"{folder} must hold at least five images.")
    divided = {"train": sorted(paths[0::5] + paths[2::5] + paths[4::5]), "val": paths[1::5], "test": paths[3::5]}
    return {split: limited(members, limit) for split, members in divided.items()}


def label_matrix(labels: Sequence[Labels], names: Sequence[str]) -> NDArray[np.float32]:
    """1 for present, 0 for absent and NaN for masked."""
    cells = (known.get(name, math.nan) for known in labels for name in names)
    return np.fromiter(cells, np.float32).reshape(len(labels), len(names))


def labels_of(films: Sequence[LabelledFilm], names: Sequence[str]) -> NDArray[np.float32]:
    return label_matrix([film.labels for film in films], names)


def groups_of(films: Sequence[LabelledFilm]) -> dict[str, dict[str, NDArray[np.bool_]]]:
    """Which films are in each group, for each way of grouping them."""
    sexes, views = (np.array([getattr(film, name) for film in films]) for name in ("sex", "view"))
    ages = np.array([film.age for film in films], float)
    normal = labels_of(films, [NO_FINDING])[:, 0]
    return {
        "sex": {"female": sexes == "F", "male": sexes == "M"},
        "age": {band: (low <= ages) & (ages < high) for band, (low, high) in AGE_BANDS.items()},
        "view": {"PA": views == "PA", "AP": views == "AP"},
        "findings": {"normal": normal == 1, "abnormal": normal == 0},
    }
