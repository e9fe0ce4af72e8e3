"""NIH ChestX-ray14, as published or with three lists of its own."""

from collections import defaultdict
from functools import cache
from pathlib import Path

from trainer.data.films import NO_FINDING, SPLITS, Box, Film, Labels, Source
from trainer.data.label_names import NIH_FINDINGS
from trainer.data.rows import Row, Table, finding_named
from trainer.errors import TrainingError
from trainer.recipe import Reading

CREDIT = "NIH ChestX-ray14, provided by the NIH Clinical Center (Wang et al., CVPR 2017)"
TABLES = "Data_Entry_2017*.csv*"
BOX_FILM_SIDE = 1024
OWN_LISTS = {f"{split}_list.txt": (split,) for split in SPLITS}
PUBLISHED_LISTS = {"train_val_list.txt": ("train", "val"), "test_list.txt": ("test",)}
ADJUDICATED = ("Pneumothorax", "airspace opacity", "nodule or mass")


def read_nih(folder: Path, reading: Reading) -> Source:
    table = Table(max(folder.glob(TABLES)), "path", "findings", "patient", "age", "sex", "view")
    rows = {_stem(row): row for row in table}
    images = {path.stem: path for path in sorted(folder.glob("images*/**/*.*"))}
    boxes, adjudicated = (
        _read_boxes(folder / "BBox_List_2017.csv"),
        _read_adjudicated(folder / "radiologist_labels.csv"),
    )
    listed = _read_lists(folder) or [(stem, SPLITS) for stem in rows]
    if unknown := [stem for stem, _ in listed if stem not in rows]:
        raise TrainingError(f"{len(unknown)} listed films have no row in {table.path}: {', '.join(unknown)}")
    films = [
        Film(
            path=images.get(stem) or folder / "images" / row["path"],
            patient=row["patient"],
            labels=_labels(row),
            splits=splits,
            age=row.number("age"),
            sex=row["sex"].upper(),
            view=row["view"].upper(),
            boxes=boxes.get(stem, {}),
            adjudicated=adjudicated.get(stem, {}),
        )
        for stem, splits in listed
        for row in [rows[stem]]
    ]
    used = dict(listed)
    return Source(films, CREDIT, [_labels(row) for stem, row in rows.items() if stem not in used])


def _stem(row: Row) -> str:
    return row["path"].partition(".")[0]


def _read_lists(folder: Path) -> list[tuple[str, tuple[str, ...]]]:
    present = {name for name in OWN_LISTS | PUBLISHED_LISTS if (folder / name).is_file()}
    lists = PUBLISHED_LISTS if "train_val_list.txt" in present and "train_list.txt" not in present else OWN_LISTS
    listed = []
    for name, splits in lists.items() if present else ():
        names = (folder / name).read_text(encoding="utf-8-sig").split() if name in present else []
        if not names:
            raise TrainingError(f"The list {folder / name} is missing or empty.")
        listed += [(Path(name).stem, splits) for name in dict.fromkeys(names)]
    return listed


def _read_boxes(path: Path) -> dict[str, dict[str, Box]]:
    boxes: dict[str, dict[str, Box]] = defaultdict(dict)
    for row in Table(path, "path", "findings", "bbox [x", "y", "w", "h]") if path.is_file() else ():
        x, y, width, height = (row.number(column) / BOX_FILM_SIDE for column in ("bbox [x", "y", "w", "h]"))
        boxes[_stem(row)][finding_named(row["findings"]) or row["findings"]] = (x, y, width, height)
    return boxes


def _read_adjudicated(path: Path) -> dict[str, Labels]:
    rows = Table(path, "path", *ADJUDICATED) if path.is_file() else ()
    return {_stem(row): {name: row[name].upper() == "YES" for name in ADJUDICATED if row[name]} for row in rows}


def _labels(row: Row) -> Labels:
    if labels := _parse(row["findings"]):
        return labels
    raise row.fault(f"NIH has no label {row['findings']!r}")


@cache
def _parse(text: str) -> Labels | None:
    present = set(map(finding_named, text.split("|")))
    names = (*NIH_FINDINGS, NO_FINDING)
    return {name: name in present for name in names} if present.issubset(names) else None
