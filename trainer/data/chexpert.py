"""CheXpert: `train.csv` trains and validates, and the radiologists' `valid.csv` tests."""

import math
from pathlib import Path, PurePosixPath

from cxrviewer.analysis.label_tables import NO_FINDING, Labels, LabelTable, TableRow, plain
from cxrviewer.errors import UserError
from trainer.data.films import LabelledFilm, LabelSource
from trainer.data.label_names import FINDINGS, OPACITY
from trainer.recipe import Reading

CREDIT = "CheXpert (Irvin et al., AAAI 2019; Stanford University's research use agreement)"
TABLES = {"train.csv": ("train", "val"), "valid.csv": ("test",)}
BATCHES = "CheXpert*batch*"
"""Stanford AIMI's four archives: the tables and `valid/` in the first, and the training patients in the others."""
UNCERTAIN = {"ones": True, "zeros": False, "ignore": None}
# No pack learns these, but a film that has one is not normal. CheXpert's opacity is far broader than a pack's.
OTHER_FINDINGS = (OPACITY, "lung lesion", "pleural other", "fracture")


def read_chexpert(folder: Path, reading: Reading) -> LabelSource:
    roots, films = _roots(folder), []
    patients = {
        path.name: path for root in roots for part in ("", "train", "valid") for path in (root / part).glob("patient*")
    }
    for name, splits in TABLES.items():
        path = next((root / name for root in roots if (root / name).is_file()), None)
        if path is None:
            raise UserError(f"{folder} has no {name}. Unpack each of CheXpert's archives there.")
        table = LabelTable(path, "path", "sex", "age", "frontal/lateral", "view", NO_FINDING)
        columns = [column for column in table.columns if column in FINDINGS + OTHER_FINDINGS]
        for row in table:
            # The paths begin with the folders of the first release, which later ones do not have.
            parts = PurePosixPath(row["path"]).parts[-4:]
            if len(parts) < 4 or not parts[1].startswith("patient"):
                raise row.fault(f"{row['path']!r} does not end like train/patient00001/study1/view1_frontal.jpg")
            if row["frontal/lateral"].casefold() == "frontal":
                film = patients.get(parts[1], folder.joinpath(*parts[:2])).joinpath(*parts[2:])
                about = row.age(), row["sex"][:1].upper(), row["view"].upper()
                films.append(LabelledFilm(film, parts[1], _labels(row, columns, reading), splits, *about))
    return LabelSource(films, CREDIT)


def _roots(folder: Path) -> list[Path]:
    """The folder and its batches. Unpacking may put a batch inside another folder of its name."""
    beside = folder.absolute().parent.glob(f"{BATCHES}/") if folder.absolute().match(BATCHES) else ()
    batches = sorted({*folder.glob(f"{BATCHES}/"), *beside})
    return [folder, *batches, *(inner for batch in batches for inner in batch.glob(f"{BATCHES}/"))]


def _labels(row: TableRow, columns: list[str], reading: Reading) -> Labels:
    meanings = {1.0: True, 0.0: False, -1.0: UNCERTAIN[reading.uncertain]}
    labels = {}
    for column in columns:
        value = 0 if math.isnan(mark := row.number(column)) else mark
        if value not in meanings:
            raise row.fault(f"{column} must be 1, 0, -1 or blank, not {row[column]!r}")
        if (present := meanings[value]) is not None:
            labels[plain(column) if column in OTHER_FINDINGS else column] = present
    if any(labels.values()) or row.number(NO_FINDING) == 1:
        labels[NO_FINDING] = not any(labels.values())
    return labels
