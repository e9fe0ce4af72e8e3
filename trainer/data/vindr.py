"""VinDr-CXR, whose training films three radiologists each read.

Kaggle publishes a row for each of their boxes. PhysioNet adds a row of labels for each reading, more classes, and a
test set that was labelled by consensus.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pydicom
from pydicom.errors import InvalidDicomError

from cxrviewer.analysis.label_tables import NO_FINDING, LabelTable, TableRow, finding_named, plain
from cxrviewer.errors import UserError
from trainer.data.films import SPLITS, Box, LabelledFilm, LabelSource
from trainer.data.label_names import OPACITY
from trainer.recipe import Reading

CREDIT = "VinDr-CXR (Nguyen et al., Scientific Data 2022), labelled by its radiologists"
CORNERS = ("x min", "y min", "x max", "y max")
KAGGLE_CLASSES = (
    *("Aortic_Enlargement", "Atelectasis", "Cardiomegaly", "Consolidation", "Effusion", "Fibrosis", "Infiltration"),
    *("Pleural_Thickening", "Pneumothorax", "calcification", "ild", "lung opacity", "nodule/mass", "other lesion"),
)
CLASSES = (
    *KAGGLE_CLASSES,
    *("Edema", "Emphysema", "Pneumonia", "clavicle fracture", "copd", "enlarged pa", "lung cavity", "lung cyst"),
    *("lung tumor", "mediastinal shift", "other diseases", "rib fracture", "tuberculosis"),
)
PHYSIONET_ROOTS = ("", "1.0.0", "physionet.org/files/vindr-cxr/1.0.0")  # the last is where wget puts it
PHYSIONET_PARTS = {"train": ("train", "val"), "test": ("test",)}

type BoxRows = dict[str, list[TableRow]]
"""A film's rows in a table of boxes, by class."""
type Votes = Mapping[str, set[str]]
"""The radiologists who saw each class on a film."""


def physionet_tables(folder: Path) -> Path | None:
    """The folder that holds PhysioNet's tables, if this is its download."""
    places = (folder / root / inner for root in PHYSIONET_ROOTS for inner in ("annotations", ""))
    return next((place for place in places if any(place.glob("image_labels_t*.csv"))), None)


def read_vindr(folder: Path, reading: Reading) -> LabelSource:
    tables = physionet_tables(folder)
    films = _physionet_films(tables, reading.agreement) if tables else _kaggle_films(folder, reading.agreement)
    return LabelSource(list(films), CREDIT)


def _kaggle_films(folder: Path, agreement: int) -> Iterable[LabelledFilm]:
    for image, boxes in _read_box_rows(folder / "train.csv", "rad id").items():
        votes = {name: {row["rad id"] for row in boxes.get(name, ())} for name in KAGGLE_CLASSES}
        yield _film(folder / "train" / f"{image}.dicom", votes, agreement, boxes, SPLITS)


def _physionet_films(tables: Path, agreement: int) -> Iterable[LabelledFilm]:
    root = tables.absolute().parent if tables.absolute().name == "annotations" else tables
    parts = [part for part in PHYSIONET_PARTS if (tables / f"image_labels_{part}.csv").is_file()]
    for part in parts:
        is_consensus = part == "test"
        readers = () if is_consensus else ("rad id",)
        box_table = tables / f"annotations_{part}.csv"
        boxes = _read_box_rows(box_table, *readers) if box_table.is_file() else {}
        splits = PHYSIONET_PARTS[part] if "test" in parts else SPLITS
        for image, votes in _read_votes(tables / f"image_labels_{part}.csv", *readers).items():
            path = root / part / f"{image}.dicom"
            yield _film(path, votes, 1 if is_consensus else agreement, boxes.get(image, {}), splits)


def _class_named(text: str) -> str:
    name = finding_named(text)
    if name is None or name == OPACITY:  # VinDr's opacity is whatever fits no other class, unlike a pack's
        return {"other disease": "other diseases"}.get(plain(text), plain(text))  # as the test table spells it
    return name


def _read_box_rows(path: Path, *required: str) -> dict[str, BoxRows]:
    boxes: dict[str, BoxRows] = defaultdict(lambda: defaultdict(list))
    for row in LabelTable(path, "image id", "class name", *required, *CORNERS):
        if (name := _class_named(row["class name"])) not in (*CLASSES, NO_FINDING):
            raise row.fault(f"VinDr-CXR has no class {row['class name']!r}")
        boxes[row["image id"]][name].append(row)
    return boxes


def _read_votes(path: Path, *required: str) -> dict[str, Votes]:
    table = LabelTable(path, "image id", *required)
    columns = {_class_named(column): column for column in table.columns if column not in ("", "image id", "rad id")}
    columns.pop(NO_FINDING, None)
    if unknown := columns.keys() - set(CLASSES):
        raise UserError(f"{path}: VinDr-CXR has no class {', '.join(sorted(unknown))}.")
    votes: dict[str, Votes] = defaultdict(lambda: {name: set() for name in columns})
    for row in table:
        seen = votes[row["image id"]]
        for name, column in columns.items():
            if (mark := row.number(column)) == 1:
                seen[name].add(row["rad id"])
            elif mark != 0 and row[column]:
                raise row.fault(f"{column} must be 1 or 0, not {row[column]!r}")
    return votes


def _film(path: Path, votes: Votes, agreement: int, boxes: BoxRows, splits: tuple[str, ...]) -> LabelledFilm:
    """A finding that some radiologists saw, but fewer than `agreement`, is masked."""
    labels = {name: bool(readers) for name, readers in votes.items() if not 0 < len(readers) < agreement}
    if any(labels.values()) or not any(votes.values()):
        labels[NO_FINDING] = not any(votes.values())
    # One class covers both, so only its absence says anything about either.
    if labels.get("nodule/mass") is False:
        labels |= {"Nodule": False, "Mass": False}
    drawn = [name for name in boxes if name != NO_FINDING and labels.get(name)]
    size = _size(path) if drawn else None
    medians = {name: [_box(boxes[name], size)] for name in drawn} if size else {}
    # The set names no patients, so each film counts as one.
    return LabelledFilm(path, path.stem, labels, splits, boxes=medians)


def _size(path: Path) -> tuple[int, int] | None:
    try:
        header = pydicom.dcmread(path, specific_tags=["Rows", "Columns"], stop_before_pixels=True, force=True)
        return header.Columns, header.Rows
    except OSError, InvalidDicomError, AttributeError, ValueError, EOFError:
        # It is listed with the other unreadable images when the pixels are read.
        return None


def _box(rows: list[TableRow], size: tuple[int, int]) -> Box:
    """The median, over the radiologists, of the box around all that each one marked."""
    drawn = defaultdict(list)
    for row in rows:
        drawn[row["rad id"]].append([row.number(corner) for corner in CORNERS])
    around = [[*np.min(boxes, axis=0)[:2], *np.max(boxes, axis=0)[2:]] for boxes in drawn.values()]
    left, top, right, bottom = (np.median(around, axis=0) / (size * 2)).tolist()
    return left, top, right - left, bottom - top
