"""VinDr-CXR as Kaggle publishes it: a row for each box that one of three radiologists drew."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pydicom
from pydicom.errors import InvalidDicomError

from trainer.data.films import NO_FINDING, Box, LabelledFilm, LabelSource
from trainer.data.rows import LabelTable, TableRow, finding_named, plain
from trainer.recipe import Reading

CREDIT = "VinDr-CXR (Nguyen et al., Scientific Data 2022), labelled by its radiologists"
CORNERS = ("x min", "y min", "x max", "y max")
CLASSES = (
    *("Aortic_Enlargement", "Atelectasis", "Cardiomegaly", "Consolidation", "Effusion", "Fibrosis", "Infiltration"),
    *("Pleural_Thickening", "Pneumothorax", "calcification", "ild", "lung opacity", "nodule/mass", "other lesion"),
)


def read_vindr(folder: Path, reading: Reading) -> LabelSource:
    marks: dict[str, dict[str, list[TableRow]]] = defaultdict(lambda: defaultdict(list))
    for row in LabelTable(folder / "train.csv", "image id", "class name", "rad id", *CORNERS):
        name = finding_named(row["class name"]) or plain(row["class name"])
        if name not in (*CLASSES, NO_FINDING):
            raise row.fault(f"VinDr-CXR has no class {row['class name']!r}")
        marks[row["image id"]][name].append(row)
    return LabelSource([_film(folder / "train" / f"{id}.dicom", marks[id], reading.agreement) for id in marks], CREDIT)


def _film(path: Path, marks: dict[str, list[TableRow]], agreement: int) -> LabelledFilm:
    """A finding that some radiologists saw, but fewer than `agreement`, is masked."""
    votes = {name: len({row["rad id"] for row in marks.get(name, ())}) for name in CLASSES}
    labels = {name: count > 0 for name, count in votes.items() if not 0 < count < agreement}
    if any(labels.values()) or not any(votes.values()):
        labels[NO_FINDING] = not any(votes.values())
    # One class covers both, so only its absence says anything about either.
    if not votes["nodule/mass"]:
        labels |= {"Nodule": False, "Mass": False}
    agreed = [name for name in CLASSES if labels.get(name)]
    size = _size(path) if agreed else None
    # The set names no patients, so each film counts as one.
    return LabelledFilm(
        path, path.stem, labels, boxes={name: [_box(marks[name], size)] for name in agreed} if size else {}
    )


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
