"""The films of a plain table of labels, with the patients and splits that training needs."""

import unicodedata
from pathlib import Path

from cxrviewer.analysis.label_tables import LabelledRow, plain, read_plain_table
from cxrviewer.imaging import Found, Metadata, scan
from trainer.data.films import SPLITS, LabelledFilm, LabelSource
from trainer.notices import notify
from trainer.recipe import Reading

CREDIT = "A local table of labelled films"
SPLIT_NAMES = {split: split for split in SPLITS} | {"training": "train", "valid": "val", "validation": "val"}


def read_table(path: Path, reading: Reading) -> LabelSource:
    table = read_plain_table(path)
    if unused := ", ".join(table.unused_columns):
        notify(f"These columns of {path.name} name no finding, and are not used: {unused}.")
    return LabelSource([_film(labelled) for labelled in table.rows], CREDIT)


def metadata_of(path: Path) -> Metadata:
    """Empty for a file that cannot be read: it is listed with the others when the pixels are."""
    outcomes = scan([path]) if path.is_file() else ()
    return next((found.metadata for found in outcomes if isinstance(found, Found)), Metadata())


def _film(labelled: LabelledRow) -> LabelledFilm:
    path, row = labelled.path, labelled.row
    is_described = all(row[column] for column in ("patient", "age", "sex", "view"))
    header = Metadata() if is_described else metadata_of(path)
    patient = row["patient"] if "patient" in row.cells else header.patient_key and header.patient_id
    if not patient and ("patient" in row.cells or path.is_file()):
        raise row.fault("splits are by patient, so give a patient column with no blanks, or DICOM files with an ID")
    if "split" in row.cells and plain(row["split"]) not in SPLIT_NAMES:
        raise row.fault(f"split must be train, val or test, not {row['split']!r}")
    return LabelledFilm(
        path=path,
        # Letter case, width, spacing and a spreadsheet's decimals must not let one patient into two splits.
        patient=" ".join(unicodedata.normalize("NFKC", str(patient or path)).casefold().split()).removesuffix(".0"),
        labels=labelled.labels,
        splits=(SPLIT_NAMES[plain(row["split"])],) if "split" in row.cells else SPLITS,
        age=header.age_years if (age := row.age()) is None else age,
        sex=(row["sex"] or header.sex)[:1].upper(),
        view=(row["view"] or header.view).upper(),
    )
