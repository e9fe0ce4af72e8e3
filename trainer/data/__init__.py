"""Data sets in their published layouts, known by their files, and merged where there are several."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from cxrviewer.analysis.label_tables import NO_FINDING, Labels, LabelTable
from cxrviewer.errors import UserError
from trainer.data import nih
from trainer.data.chexpert import BATCHES, read_chexpert
from trainer.data.films import SPLITS, DataSet, LabelledFilm, LabelSource, split_by_patient
from trainer.data.rsna import BOX_TABLE, CLASS_TABLE, read_rsna
from trainer.data.table import read_table
from trainer.data.vindr import physionet_tables, read_vindr
from trainer.recipe import Reading

READERS: dict[str, Callable[[Path, Reading], LabelSource]] = {
    "nih": nih.read_nih,
    "chexpert": read_chexpert,
    "vindr": read_vindr,
    "rsna": read_rsna,
    "table": read_table,
}
TELLING_COLUMNS = {"frontal/lateral": "chexpert", "rad id": "vindr"}


def find_sources(paths: Sequence[Path]) -> list[tuple[str, Path]]:
    """Each data set that the paths are or hold, with its kind."""
    sources = []
    for path in paths:
        if not path.exists():
            raise UserError(f"{path} does not exist.")
        inside = (source for folder in sorted(path.glob("*/")) if (source := _published_set(folder)))
        found = [source] if (source := _published_set(path) or _own_table(path)) else list(inside)
        if not found:
            raise UserError(f"{path} holds no label file: none of NIH, CheXpert, VinDr-CXR or RSNA, and no CSV.")
        sources += found
    if {"nih", "rsna"} <= {kind for kind, _ in sources}:
        raise UserError(
            "RSNA's films are NIH's under random names, so merging the two would put the same patients in training and"
            " in testing. Give --data one of them."
        )
    return sources


def kind_of(paths: Sequence[Path]) -> str:
    kinds = {kind for kind, _ in find_sources(paths)}
    return "merged" if len(kinds) > 1 else kinds.pop()


def read_data(paths: Sequence[Path], reading: Reading, dealing: Mapping[str, Sequence[int]] | None = None) -> DataSet:
    """`dealing` overrides `reading.split` for the kinds of source that it names."""
    by_kind: dict[str, list[LabelSource]] = defaultdict(list)
    for kind, path in find_sources(paths):
        by_kind[kind].append(READERS[kind](path, reading))
    shares = {kind: list((dealing or {}).get(kind, reading.split)) for kind in by_kind}
    splits: dict[str, list[LabelledFilm]] = {split: [] for split in SPLITS}
    for kind, of_kind in by_kind.items():
        films = [film for source in of_kind for film in source.films]
        for split, members in split_by_patient(films, shares[kind]).items():
            # Two sources may well use one number for two people.
            named = (replace(film, patient=f"{kind} {film.patient}") if len(by_kind) > 1 else film for film in members)
            splits[split] += [film for film in named if _is_wanted(film.labels, reading)]
    sources = [source for of_kind in by_kind.values() for source in of_kind]
    left_out = [labels for source in sources for labels in source.left_out if _is_wanted(labels, reading)]
    population = [film.labels for films in splits.values() for film in films] + left_out
    return DataSet(splits, population, bool(left_out), "; ".join(dict.fromkeys(s.credit for s in sources)), shares)


def _is_wanted(labels: Labels, reading: Reading) -> bool:
    """With `single_finding`, one label is true: that of a disease, or NO_FINDING."""
    return not reading.single_finding or (NO_FINDING in labels and sum(labels.values()) == 1)


def _published_set(folder: Path) -> tuple[str, Path] | None:
    if any(folder.glob(nih.TABLES)):
        return "nih", folder
    if (folder / CLASS_TABLE).is_file() or (folder / BOX_TABLE).is_file():
        return "rsna", folder
    if any(folder.glob(BATCHES)):
        return "chexpert", folder
    if physionet_tables(folder):
        return "vindr", folder
    for column, kind in TELLING_COLUMNS.items():
        with suppress(UserError):
            if LabelTable(folder / "train.csv", column):
                return kind, folder
    return None


def _own_table(path: Path) -> tuple[str, Path] | None:
    tables = [path] if path.is_file() else sorted(path.glob("*.[cCtT][sS][vV]"))
    if len(tables) > 1:
        tables = [table for table in tables if table.name.casefold() == "labels.csv"] or tables
    if len(tables) > 1:
        raise UserError(f"{path} holds several tables ({', '.join(t.name for t in tables)}). Give --data one.")
    return ("table", tables[0]) if tables else None
