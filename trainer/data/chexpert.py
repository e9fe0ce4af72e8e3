"""CheXpert: `train.csv` trains and validates, and the radiologists' `valid.csv` tests."""

import math
from pathlib import Path, PurePosixPath

from trainer.data.films import NO_FINDING, LabelledFilm, Labels, LabelSource
from trainer.data.label_names import FINDINGS
from trainer.data.rows import LabelTable, TableRow
from trainer.recipe import Reading

CREDIT = "CheXpert (Irvin et al., AAAI 2019; Stanford University's research use agreement)"
TABLES = {"train.csv": ("train", "val"), "valid.csv": ("test",)}
UNCERTAIN = {"ones": True, "zeros": False, "ignore": None}
# No pack learns these, but a film that has one is not normal.
OTHER_FINDINGS = ("lung opacity", "lung lesion", "pleural other", "fracture")


def read_chexpert(folder: Path, reading: Reading) -> LabelSource:
    films = []
    for name, splits in TABLES.items():
        table = LabelTable(folder / name, "path", "sex", "age", "frontal/lateral", "view", NO_FINDING)
        columns = [column for column in table.columns if column in FINDINGS + OTHER_FINDINGS]
        for row in table:
            # The paths begin with the name of the download's folder, which may have been renamed since.
            parts = PurePosixPath(row["path"]).parts[-4:]
            if len(parts) < 4 or not parts[1].startswith("patient"):
                raise row.fault(f"{row['path']!r} does not end like train/patient00001/study1/view1_frontal.jpg")
            if row["frontal/lateral"].casefold() == "frontal":
                about = row.number("age"), row["sex"][:1].upper(), row["view"].upper()
                films.append(
                    LabelledFilm(folder.joinpath(*parts), parts[1], _labels(row, columns, reading), splits, *about)
                )
    return LabelSource(films, CREDIT)


def _labels(row: TableRow, columns: list[str], reading: Reading) -> Labels:
    meanings = {1.0: True, 0.0: False, -1.0: UNCERTAIN[reading.uncertain]}
    labels = {}
    for column in columns:
        value = 0 if math.isnan(mark := row.number(column)) else mark
        if value not in meanings:
            raise row.fault(f"{column} must be 1, 0, -1 or blank, not {row[column]!r}")
        if (present := meanings[value]) is not None:
            labels[column] = present
    if any(labels.values()) or row.number(NO_FINDING) == 1:
        labels[NO_FINDING] = not any(labels.values())
    return labels
