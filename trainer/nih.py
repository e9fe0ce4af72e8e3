"""NIH ChestX-ray14: its label table, boxes and split lists."""

import csv
import gzip
from collections import defaultdict
from pathlib import Path

from cxrviewer.analysis.findings import NIH_FINDINGS
from trainer.errors import TrainingError
from trainer.films import SPLITS, Box, DataSet, Film

CREDIT = "NIH ChestX-ray14, provided by the NIH Clinical Center (Wang et al., CVPR 2017)"
COLUMNS = ("Image Index", "Finding Labels", "Patient ID", "Patient Age", "Patient Gender", "View Position")
BOX_FILM_SIDE = 1024


def read_nih(folder: Path) -> DataSet:
    rows = _read_labels(folder)
    images = {path.stem: path for path in sorted(folder.glob("images*/**/*")) if path.is_file()}
    boxes = _read_boxes(folder / "BBox_List_2017.csv")
    lists = {split: _read_list(folder / f"{split}_list.txt") for split in SPLITS}
    listed = [stem for stems in lists.values() for stem in stems]
    for lacking, known in (("row in the label table", rows), ("image file", images)):
        if missing := [stem for stem in listed if stem not in known]:
            raise TrainingError(f"{len(missing)} listed films have no {lacking}: {', '.join(missing)}")
    splits = {
        split: [_film(rows[stem], images[stem], boxes.get(stem, {})) for stem in stems]
        for split, stems in lists.items()
    }
    return DataSet(splits, [_findings(row) for row in rows.values()], CREDIT)


def _read_labels(folder: Path) -> dict[str, dict[str, str]]:
    tables = sorted(folder.glob("Data_Entry_2017*.csv*"))
    if not tables:
        raise TrainingError(f"{folder} holds no NIH label table (Data_Entry_2017_v2020.csv).")
    opener = gzip.open if tables[-1].suffix == ".gz" else open
    with opener(tables[-1], "rt", encoding="utf-8-sig", newline="") as table:
        rows = csv.DictReader(table)
        if absent := [column for column in COLUMNS if column not in (rows.fieldnames or [])]:
            raise TrainingError(f"{tables[-1]} is not the table as NIH publishes it: no column {', '.join(absent)}.")
        return {Path(row["Image Index"]).stem: row for row in rows if row["Image Index"]}


def _read_list(path: Path) -> list[str]:
    if not path.is_file():
        raise TrainingError(f"The list {path} is missing.")
    stems = [Path(name).stem for name in path.read_text(encoding="utf-8-sig").split()]
    if not stems:
        raise TrainingError(f"The list {path} is empty.")
    return stems


def _read_boxes(path: Path) -> dict[str, dict[str, Box]]:
    boxes: dict[str, dict[str, Box]] = defaultdict(dict)
    if path.is_file():
        for name, label, *numbers in list(csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))[1:]:
            x, y, width, height = (float(number) / BOX_FILM_SIDE for number in numbers[:4])
            boxes[Path(name).stem]["Infiltration" if label == "Infiltrate" else label] = (x, y, width, height)
    return boxes


def _findings(row: dict[str, str]) -> frozenset[str]:
    findings = frozenset(row["Finding Labels"].split("|")) - {"No Finding"}
    if unknown := findings.difference(NIH_FINDINGS):
        raise TrainingError(f"{row['Image Index']} has a label that NIH does not use: {sorted(unknown)}.")
    return findings


def _film(row: dict[str, str], path: Path, boxes: dict[str, Box]) -> Film:
    return Film(
        path=path,
        patient=row["Patient ID"],
        findings=_findings(row),
        age=float(row["Patient Age"]),
        sex=row["Patient Gender"],
        view=row["View Position"],
        boxes=boxes,
    )
