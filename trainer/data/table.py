"""A plain CSV of paths and labels, as the viewer exports it or a person types it."""

import math
import re
from pathlib import Path

from cxrviewer.errors import UserError
from cxrviewer.imaging import Found, Metadata, scan
from trainer.data.films import NO_FINDING, SPLITS, LabelledFilm, Labels, LabelSource
from trainer.data.label_names import FINDINGS, NIH_FINDINGS
from trainer.data.rows import UNKNOWN, LabelTable, TableRow, finding_named, plain
from trainer.notices import notify
from trainer.recipe import Reading

CREDIT = "A local table of labelled films"
MARKS = {
    True: re.compile(r"\+?1([.,]0*)?(e\+0+)?|yes|y|true|present"),
    False: re.compile(r"0([.,]0*)?(e\+0+)?|no|n|false|absent"),
    None: UNKNOWN,
}
SPLIT_NAMES = {split: split for split in SPLITS} | {"training": "train", "valid": "val", "validation": "val"}
DESCRIBING = ("", "path", "patient", "split", "age", "sex", "view", "findings")


def read_table(path: Path, reading: Reading) -> LabelSource:
    table = LabelTable(path, "path")
    columns = [column for column in table.columns if finding_named(column)]
    if bool(set(columns) - {NO_FINDING}) == ("findings" in table.columns):
        raise UserError(f"{path} needs either a column for each finding, such as Effusion, or one findings column.")
    if unused := [column for column in table.columns if column not in (*columns, *DESCRIBING)]:
        notify(f"These columns of {path.name} name no finding, and are not used: {', '.join(unused)}.")
    rows = list(table)
    labels = _listed_labels(rows) if "findings" in table.columns else [_marked_labels(row, columns) for row in rows]
    for name in columns:
        if {known.get(name) for known in labels} == {True, None} and name != NO_FINDING:
            raise UserError(f"{path}: {name} has blanks and no 0. A blank means unknown: write 0 for absent.")
    films = [_film(row, known) for row, known in zip(rows, labels, strict=True)]
    lines: dict[Path, int] = {}
    for row, film in zip(rows, films, strict=True):
        if lines.setdefault(film.path, row.line) != row.line:
            raise row.fault(f"the same image is on line {lines[film.path]}")
    return LabelSource(films, CREDIT)


def _marked_labels(row: TableRow, columns: list[str]) -> Labels:
    labels = {}
    for name in columns:
        meanings = [meaning for meaning, pattern in MARKS.items() if pattern.fullmatch(row[name].casefold())]
        if not meanings:
            raise row.fault(f"{name} must be 1, 0 or blank, not {row[name]!r}")
        if meanings[0] is not None:
            labels[name] = meanings[0]
    abnormal = any(labels.get(name) for name in FINDINGS)
    if abnormal and labels.get(NO_FINDING):
        raise row.fault("the film is marked as normal and has a finding")
    if abnormal or labels.keys() >= set(NIH_FINDINGS):
        labels.setdefault(NO_FINDING, not abnormal)
    return labels


def _listed_labels(rows: list[TableRow]) -> list[Labels]:
    """A finding that some row names is absent from the rows that do not. One that no row names is masked."""
    listed = []
    for row in rows:
        names = {finding_named(part) for part in re.split("[|,;]", row["findings"])}
        if None in names or (NO_FINDING in names and len(names) > 1):
            raise row.fault(f"findings must be No Finding, or findings such as Mass|Effusion, not {row['findings']!r}")
        listed.append(names)
    named = [name for name in (*FINDINGS, NO_FINDING) if name == NO_FINDING or any(name in names for names in listed)]
    return [{name: name in names for name in named} for names in listed]


def _film(row: TableRow, labels: Labels) -> LabelledFilm:
    if not row["path"]:
        raise row.fault("the path is blank")
    path = (row.table.parent / row["path"].replace("\\", "/")).resolve()
    header = Metadata()
    if not all(row[column] for column in ("patient", "age", "sex", "view")) and path.is_file():
        header = next((found.metadata for found in scan([path]) if isinstance(found, Found)), header)
    patient = row["patient"] if "patient" in row.cells else header.patient_key and header.patient_id
    if not patient and ("patient" in row.cells or path.is_file()):
        raise row.fault("splits are by patient, so give a patient column with no blanks, or DICOM files with an ID")
    if "split" in row.cells and plain(row["split"]) not in SPLIT_NAMES:
        raise row.fault(f"split must be train, val or test, not {row['split']!r}")
    age = row.number("age") if row["age"] else header.age_years
    return LabelledFilm(
        path=path,
        # Letter case, spacing and a spreadsheet's decimals must not let one patient into two splits.
        patient=" ".join(str(patient or path).casefold().split()).removesuffix(".0"),
        labels=labels,
        splits=(SPLIT_NAMES[plain(row["split"])],) if "split" in row.cells else SPLITS,
        age=None if age is None or math.isnan(age) else age,
        sex=(row["sex"] or header.sex)[:1].upper(),
        view=(row["view"] or header.view).upper(),
    )
