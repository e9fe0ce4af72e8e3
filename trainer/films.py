"""Labelled films, and their pixels in a cache on disk."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from cxrviewer.analysis.preprocess import to_square
from cxrviewer.imaging import Location, UnreadableImage, read_radiograph
from trainer.errors import TrainingError

SPLITS = ("train", "val", "test")
Item = TypeVar("Item")
Box = tuple[float, float, float, float]
"""x, y, width and height, as shares of the film's sides."""


@dataclass(frozen=True)
class Film:
    path: Path
    patient: str
    findings: frozenset[str]
    age: float = math.nan
    sex: str = ""
    view: str = ""
    boxes: dict[str, Box] = field(default_factory=dict)


@dataclass(frozen=True)
class DataSet:
    splits: dict[str, list[Film]]
    population: list[frozenset[str]]
    """The findings of every film in the source, listed in a split or not: the true rates."""
    credit: str

    def __post_init__(self) -> None:
        patients = {split: {film.patient for film in films} for split, films in self.splits.items()}
        for first, second in combinations(patients, 2):
            if shared := patients[first] & patients[second]:
                raise TrainingError(f"Patients in both {first} and {second}: {', '.join(sorted(shared))}")

    def limited(self, limit: int | None) -> "DataSet":
        return replace(self, splits={split: limited(films, limit) for split, films in self.splits.items()})


def limited(items: list[Item], limit: int | None) -> list[Item]:
    """At most `limit` items, spread over the list, whose neighbours tend to be one patient's."""
    return items if limit is None else items[:: max(1, len(items) // limit)][:limit]


def split_folder(folder: Path, limit: int | None) -> dict[str, list[Path]]:
    """Deal the files of a set that has no lists of its own, by name: of every five, three train."""
    paths = sorted(folder.glob("[!.]*.*"))
    if len(paths) < 5:
        raise TrainingError(f"{folder} must hold at least five images.")
    dealt = {"train": sorted(paths[0::5] + paths[2::5] + paths[4::5]), "val": paths[1::5], "test": paths[3::5]}
    return {split: limited(members, limit) for split, members in dealt.items()}


def label_matrix(findings: Sequence[frozenset[str]], labels: Sequence[str]) -> NDArray[np.bool_]:
    return np.array([[label in present for label in labels] for present in findings], dtype=bool)


def cached_squares(paths: Sequence[Path], size: int, folder: Path) -> NDArray[np.uint8]:
    """The files as networks see them, mapped from disk so that memory does not grow with the data set."""
    identity = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
    cache = folder / f"{hashlib.sha256(repr((size, identity)).encode()).hexdigest()[:16]}.npy"
    if not cache.exists():
        folder.mkdir(parents=True, exist_ok=True)
        partial = cache.with_suffix(".partial")
        _write_squares(paths, size, partial)
        partial.replace(cache)
    return np.load(cache, mmap_mode="r")


def _write_squares(paths: Sequence[Path], size: int, target: Path) -> None:
    squares = np.lib.format.open_memmap(target, "w+", np.uint8, (len(paths), size, size))
    failures = []
    for index, path in enumerate(tqdm(paths, desc="Reading films", unit="film", disable=None)):
        try:
            squares[index] = to_square(read_radiograph(Location(path)).render(), size).round()
        except UnreadableImage as error:
            failures.append(f"{path}: {error}")
    squares.flush()
    if failures:
        raise TrainingError("\n".join([f"{len(failures)} images cannot be read:", *failures]))
