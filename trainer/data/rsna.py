"""Radiologists' classes and boxes from the RSNA Pneumonia Detection Challenge, whose films are NIH's."""

from collections import defaultdict
from pathlib import Path

from cxrviewer.analysis.label_tables import NO_FINDING, LabelTable, TableRow, plain
from trainer.data.films import Box, LabelledFilm, LabelSource, RadiologistsClass
from trainer.data.label_names import OPACITY
from trainer.data.table import metadata_of
from trainer.notices import notify
from trainer.recipe import Reading

RSNA_CREDIT = (
    "RSNA Pneumonia Detection Challenge (RSNA and the Society of Thoracic Radiology, Shih et al., Radiology: AI 2019)"
)
FILM_SIDE = 1024
CLASS_TABLE, BOX_TABLE = "stage_2_detailed_class_info.csv", "stage_2_train_labels.csv"
CLASSES: dict[str, RadiologistsClass] = {
    "normal": "normal",
    "opacity": "opacity",
    "lung opacity": "opacity",
    "other abnormal": "other abnormal",
    "no lung opacity / not normal": "other abnormal",
}


def read_rsna(folder: Path, reading: Reading) -> LabelSource:
    """The challenge's own download. Its patientId is a random name for each film."""
    classes, boxes = read_classes(folder / CLASS_TABLE, "patient"), read_boxes(folder / BOX_TABLE, "patient")
    notify(
        "RSNA's download names no patients, so one patient may be in two splits, and a pack that learned from NIH has"
        " seen many of its films. Figures measured on it may be too good."
    )
    films = []
    for name, found in classes.items():
        path = folder / "stage_2_train_images" / f"{name}.dcm"
        header = metadata_of(path)
        films.append(
            LabelledFilm(
                path=path,
                patient=name,
                labels=labels_of_class(found) | {NO_FINDING: found == "normal"},
                age=header.age_years,
                sex=header.sex,
                view=header.view,
                boxes={OPACITY: boxes[name]} if name in boxes else {},
                radiologists_class=found,
            )
        )
    return LabelSource(films, RSNA_CREDIT)


def read_rsna_tables(folder: Path) -> tuple[dict[str, RadiologistsClass], dict[str, list[Box]]]:
    """The classes and boxes that lie beside NIH's table, by the stem of NIH's file name."""
    classes, boxes = folder / "rsna_classes.csv", folder / "rsna_boxes.csv"
    return (
        read_classes(classes, "path") if classes.is_file() else {},
        read_boxes(boxes, "path") if boxes.is_file() else {},
    )


def read_classes(path: Path, key: str) -> dict[str, RadiologistsClass]:
    return {Path(row[key]).stem: _class_in(row) for row in LabelTable(path, key, "class")}


def read_boxes(path: Path, key: str) -> dict[str, list[Box]]:
    boxes = defaultdict(list)
    for row in LabelTable(path, key, "x", "y", "width", "height"):
        x, y, width, height = (row.number(column) / FILM_SIDE for column in ("x", "y", "width", "height"))
        if width > 0:
            boxes[Path(row[key]).stem].append((x, y, width, height))
    return boxes


def labels_of_class(radiologists_class: RadiologistsClass | None) -> dict[str, bool]:
    return {OPACITY: radiologists_class == "opacity"} if radiologists_class else {}


def _class_in(row: TableRow) -> RadiologistsClass:
    if found := CLASSES.get(plain(row["class"])):
        return found
    raise row.fault(f"class must be normal, opacity or other abnormal, not {row['class']!r}")
