"""NIH ChestX-ray14, as published or with three lists of its own."""

from collections import defaultdict
from functools import cache
from pathlib import Path

from cxrviewer.analysis.label_tables import NO_FINDING, Labels, LabelTable, TableRow, finding_named
from cxrviewer.errors import UserError
from trainer.data.films import SPLITS, Box, LabelledFilm, LabelSource
from trainer.data.label_names import NIH_FINDINGS, OPACITY
from trainer.data.rsna import RSNA_CREDIT, labels_of_class, read_rsna_tables
from trainer.recipe import Reading

CREDIT = "NIH ChestX-ray14, provided by the NIH Clinical Center (Wang et al., CVPR 2017)"
TABLES = "Data_Entry_2017*.csv*"
BOX_FILM_SIDE = 1024
OWN_LISTS = {f"{split}_list.txt": (split,) for split in SPLITS}
PUBLISHED_LISTS = {"train_val_list.txt": ("train", "val"), "test_list.txt": ("test",)}
UNSURE_IF_UPSCALED = ("Infiltration", "Consolidation", "Pneumonia", NO_FINDING)
ADJUDICATED = ("Pneumothorax", "airspace opacity", "nodule or mass")


def read_nih(folder: Path, reading: Reading) -> LabelSource:
    table = LabelTable(max(folder.glob(TABLES)), "path", "findings", "patient", "age", "sex", "view")
    rows = {_stem(row): row for row in table}
    images = {path.stem: path for path in sorted(folder.glob("images*/**/*.*"))}
    boxes, adjudicated = (
        _read_boxes(folder / "BBox_List_2017.csv"),
        _read_adjudicated(folder / "radiologist_labels.csv"),
    )
    listed = _read_lists(folder) or [(stem, SPLITS) for stem in rows]
    if unknown := [stem for stem, _ in listed if stem not in rows]:
        raise UserError(f"{len(unknown)} listed films have no row in {table.path}: {', '.join(unknown)}")
    classes, opacities = read_rsna_tables(folder)
    upscaled = set(_names_in(folder / "upscaled_list.txt"))
    earlier = _earlier_labels(rows)
    films = [
        LabelledFilm(
            path=images.get(stem) or folder / "images" / row["path"],
            patient=row["patient"],
            labels=_trusted(_labels(row), stem in upscaled) | labels_of_class(classes.get(stem)),
            splits=splits,
            age=row.age(),
            sex=row["sex"].upper(),
            view=row["view"].upper(),
            boxes=boxes.get(stem, {}) | ({OPACITY: opacities[stem]} if stem in opacities else {}),
            adjudicated=adjudicated.get(stem, {}),
            radiologists_class=classes.get(stem),
            before=earlier[stem][0],
            ever_before=earlier[stem][1],
        )
        for stem, splits in listed
        for row in [rows[stem]]
    ]
    used = dict(listed)
    credit = f"{CREDIT}; {RSNA_CREDIT}" if classes else CREDIT
    return LabelSource(films, credit, [_labels(row) for stem, row in rows.items() if stem not in used])


def _stem(row: TableRow) -> str:
    return row["path"].partition(".")[0]


def _trusted(labels: Labels, upscaled: bool) -> dict[str, bool]:
    """Enlarged copies were chosen for lacking an opacity, and their softness would give these labels away."""
    return {name: mark for name, mark in labels.items() if not (upscaled and name in UNSURE_IF_UPSCALED)}


def _earlier_labels(rows: dict[str, TableRow]) -> dict[str, tuple[Labels | None, frozenset[str]]]:
    """For each film, the labels of the one before and all findings so far. NIH numbers a patient's films in order."""
    earlier = {}
    latest: dict[str, tuple[Labels | None, frozenset[str]]] = {}
    for stem, row in sorted(rows.items()):
        earlier[stem] = _, ever = latest.get(row["patient"], (None, frozenset()))
        labels = _labels(row)
        latest[row["patient"]] = labels, ever.union(name for name, mark in labels.items() if mark)
    return earlier


def _names_in(path: Path) -> list[str]:
    names = path.read_text(encoding="utf-8-sig").split() if path.is_file() else []
    return [Path(name).stem for name in dict.fromkeys(names)]


def _read_lists(folder: Path) -> list[tuple[str, tuple[str, ...]]]:
    present = {name for name in OWN_LISTS | PUBLISHED_LISTS if (folder / name).is_file()}
    lists = PUBLISHED_LISTS if "train_val_list.txt" in present and "train_list.txt" not in present else OWN_LISTS
    listed = []
    for name, splits in lists.items() if present else ():
        names = _names_in(folder / name)
        if not names:
            raise UserError(f"The list {folder / name} is missing or empty.")
        listed += [(stem, splits) for stem in names]
    return listed


def _read_boxes(path: Path) -> dict[str, dict[str, list[Box]]]:
    boxes: dict[str, dict[str, list[Box]]] = defaultdict(dict)
    for row in LabelTable(path, "path", "findings", "bbox [x", "y", "w", "h]") if path.is_file() else ():
        x, y, width, height = (row.number(column) / BOX_FILM_SIDE for column in ("bbox [x", "y", "w", "h]"))
        boxes[_stem(row)][finding_named(row["findings"]) or row["findings"]] = [(x, y, width, height)]
    return boxes


def _read_adjudicated(path: Path) -> dict[str, Labels]:
    rows = LabelTable(path, "path", *ADJUDICATED) if path.is_file() else ()
    return {_stem(row): {name: row[name].upper() == "YES" for name in ADJUDICATED if row[name]} for row in rows}


def _labels(row: TableRow) -> Labels:
    if labels := _parse(row["findings"]):
        return labels
    raise row.fault(f"NIH has no label {row['findings']!r}")


@cache
def _parse(text: str) -> Labels | None:
    present = set(map(finding_named, text.split("|")))
    names = (*NIH_FINDINGS, NO_FINDING)
    return {name: name in present for name in names} if present.issubset(names) else None
