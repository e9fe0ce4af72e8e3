"""Tables as people and spreadsheets save them: any usual separator, letter case and spacing, under a title or not."""

import csv
import gzip
import io
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path

from cxrviewer.errors import UserError
from trainer.data.films import NO_FINDING
from trainer.data.label_names import FINDINGS

SEPARATORS = ",;\t|"
TITLE_LINES = 30
UNKNOWN = re.compile(r"|\?|#?n/?a|nan|unknown")


def plain(text: str) -> str:
    return re.sub(r"[\s_-]+", " ", text).strip().casefold()


_FINDING_NAMES = {plain(name): name for name in (*FINDINGS, NO_FINDING)} | {
    "pleural effusion": "Effusion",
    "pulmonary fibrosis": "Fibrosis",
    "infiltrate": "Infiltration",
    "oedema": "Edema",
    "no findings": NO_FINDING,
    "normal": NO_FINDING,
}
_COLUMN_NAMES = {
    "path": ("file", "file name", "filename", "file path", "image", "image path", "image index"),
    "patient": ("patient id", "patientid"),
    "age": ("patient age",),
    "sex": ("gender", "patient sex", "patient gender"),
    "view": ("view position", "ap/pa"),
    "findings": ("finding labels", "finding label", "labels", "label"),
}


@cache
def finding_named(text: str) -> str | None:
    return _FINDING_NAMES.get(plain(text).removeprefix("prob "))


def _column_name(cell: str) -> str:
    name = plain(cell)
    return finding_named(name) or next((usual for usual, others in _COLUMN_NAMES.items() if name in others), name)


@dataclass(frozen=True)
class TableRow:
    table: Path
    line: int
    cells: Mapping[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def fault(self, text: str) -> UserError:
        return UserError(f"{self.table}, line {self.line}: {text}.")

    def number(self, column: str) -> float:
        """NaN for a blank. No column of ours holds thousands, so a comma is a decimal comma."""
        if UNKNOWN.fullmatch(self[column].casefold()):
            return math.nan
        text = unicodedata.normalize("NFKC", self[column]).replace(",", ".").replace("\N{MINUS SIGN}", "-")
        try:
            return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        except ValueError:
            raise self.fault(f"{column} must be a number, not {self[column]!r}") from None


class LabelTable:
    """Findings' columns go by NIH's spelling, and others by their usual name in lower case."""

    def __init__(self, path: Path, *required: str) -> None:
        """The header is the first row that has the first of the required columns."""
        self.path = path
        try:
            with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
                self._text = file.read()
        except UnicodeDecodeError as error:
            raise UserError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from error
        self._separator, self._header_line, self.columns = self._find_header(required[0])
        if absent := [column for column in required if column not in self.columns]:
            raise UserError(f"{path} has no column {', '.join(absent)}.")
        if repeated := {column for column in self.columns if column and self.columns.count(column) > 1}:
            raise UserError(f"{path} has more than one column for {', '.join(sorted(repeated))}.")

    def __iter__(self) -> Iterator[TableRow]:
        named = max(place for place, column in enumerate(self.columns, 1) if column)
        for line, cells in self._lines(self._separator):
            if line <= self._header_line or not any(cells):
                continue
            row = TableRow(self.path, line, dict(zip(self.columns, cells, strict=False)))
            if len(cells) < named or any(cells[len(self.columns) :]):
                raise row.fault(f"there are {len(cells)} cells, and the header has {named}")
            yield row

    def _find_header(self, key: str) -> tuple[str, int, list[str]]:
        for separator in SEPARATORS:
            for line, cells in islice(self._lines(separator), TITLE_LINES):
                if sum(map(bool, cells)) > 1 and key in (columns := list(map(_column_name, cells))):
                    return separator, line, columns
        raise UserError(f"{self.path} has no header with a {key} column.")

    def _lines(self, separator: str) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(io.StringIO(self._text), delimiter=separator, skipinitialspace=True)
        try:
            yield from ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
        except csv.Error as error:
            raise UserError(f"{self.path}, line {reader.line_num}: {error}.") from error
