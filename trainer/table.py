"""A plain CSV of paths and labels, as the viewer exports it or a person types it."""

import csv
import hashlib
import io
import re
from collections.abc import Iterator
from pathlib import Path

from cxrviewer.analysis.findings import NIH_FINDINGS
from trainer.errors import TrainingError
from trainer.films import SPLITS, DataSet, Film

SEPARATORS = ",;\t|"
PRESENT, ABSENT = re.compile(r"1([.,]0*)?(e\+0+)?|yes|y|true"), re.compile(r"0([.,]0*)?(e\+0+)?|no|n|false")
# Patients are dealt in this order, so that even three fill every split.
DEALING = ("train", "val", "test", "train", "train", "train", "train")


def read_table(table: Path) -> DataSet:
    rows = list(_rows(table))
    films = [_film(row, table, line) for line, row in rows]
    if missing := [str(film.path) for film in films if not film.path.is_file()]:
        raise TrainingError("\n".join([f"{len(missing)} images in {table} are missing:", *missing]))
    seen: dict[Path, int] = {}
    for (line, _), film in zip(rows, films, strict=True):
        if seen.setdefault(film.path, line) != line:
            raise TrainingError(f"{table}, lines {seen[film.path]} and {line}: the same image is listed twice.")
    patients = sorted({film.patient for film in films}, key=lambda patient: hashlib.sha256(patient.encode()).digest())
    dealt = {patient: DEALING[place % len(DEALING)] for place, patient in enumerate(patients)}
    splits: dict[str, list[Film]] = {split: [] for split in SPLITS}
    for (line, row), film in zip(rows, films, strict=True):
        split = row.get("split", dealt[film.patient]).casefold()
        if split not in splits:
            raise TrainingError(f"{table}, line {line}: split must be train, val or test, not {split!r}.")
        splits[split].append(film)
    if empty := [split for split, members in splits.items() if not members]:
        raise TrainingError(f"{table} has no film for {' or '.join(empty)}. Each split needs a patient of its own.")
    return DataSet(splits, [film.findings for film in films], credit="A local table of labelled films")


def _rows(table: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows under the header, each with its line number. The header is the first row that has a `path` cell."""
    try:
        text = table.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise TrainingError(f"{table} is not UTF-8 text. Save it as CSV UTF-8.") from error
    for separator in SEPARATORS:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        header = next((names for cells in reader if "path" in (names := list(map(_column_name, cells)))), None)
        if header and len(header) > 1:
            break
    else:
        raise TrainingError(f"{table} has no header with a path column.")
    for name in ("path", "patient", *map(_column_name, NIH_FINDINGS)):
        if header.count(name) != 1:
            raise TrainingError(f"{table} must have one column called {name}, and has {header.count(name)}.")
    for cells in reader:
        cells = [cell.strip() for cell in cells]
        if any(cells[len(header) :]):
            raise TrainingError(f"{table}, line {reader.line_num}: there are more cells than the header has.")
        if any(cells):
            yield reader.line_num, dict(zip(header, cells + [""] * len(header), strict=False))


def _column_name(cell: str) -> str:
    return re.sub(r"[\s_-]+", " ", cell).strip().casefold()


def _film(row: dict[str, str], table: Path, line: int) -> Film:
    if not (row["path"] and row["patient"]):
        raise TrainingError(f"{table}, line {line}: the path and the patient must both be given.")
    marks = {label: row[_column_name(label)].casefold() for label in NIH_FINDINGS}
    for label, mark in marks.items():
        if not (PRESENT.fullmatch(mark) or ABSENT.fullmatch(mark)):
            raise TrainingError(f"{table}, line {line}: {label} must be 1 or 0, not {mark!r}.")
    findings = frozenset(label for label, mark in marks.items() if PRESENT.fullmatch(mark))
    # Letter case and spacing must not let one patient into two splits.
    return Film((table.parent / row["path"]).resolve(), " ".join(row["patient"].casefold().split()), findings)
