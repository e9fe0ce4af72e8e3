"""A plain CSV of paths and labels, as the viewer exports it or a person types it."""

import re
from dataclasses import dataclass
from pathlib import Path

from cxrviewer.analysis.label_tables.spellings import NO_FINDING, Labels, finding_named
from cxrviewer.analysis.label_tables.table_rows import UNKNOWN, LabelTable, TableRow
from cxrviewer.analysis.vocabulary import known_terms, usual_labels
from cxrviewer.errors import UserError

_MARKS = {
    True: re.compile(r"\+?1([.,]0*)?(e\+0+)?|yes|y|true|present"),
    False: re.compile(r"0([.,]0*)?(e\+0+)?|no|n|false|absent"),
    None: UNKNOWN,
}
_DESCRIBING = ("", "path", "patient", "split", "age", "sex", "view", "findings")


@dataclass(frozen=True)
class LabelledRow:
    """One film of a plain table. `row` has the cells that describe it."""

    path: Path
    labels: Labels
    row: TableRow


@dataclass(frozen=True)
class PlainTable:
    rows: list[LabelledRow]
    unused_columns: list[str]
    """Those that neither name a finding nor describe the film. The user should be told of them."""


def read_plain_table(path: Path) -> PlainTable:
    """No film is opened. Whatever has two meanings is a UserError that names its line."""
    table = LabelTable(path, "path")
    columns = [column for column in table.columns if finding_named(column)]
    if bool(set(columns) - {NO_FINDING}) == ("findings" in table.columns):
        raise UserError(f"{path} needs either a column for each finding, such as Effusion, or one findings column.")
    rows = list(table)
    labels = _listed_labels(rows) if "findings" in table.columns else [_marked_labels(row, columns) for row in rows]
    for name in columns:
        if {known.get(name) for known in labels} == {True, None} and name != NO_FINDING:
            raise UserError(f"{path}: {name} has blanks and no 0. A blank means unknown: write 0 for absent.")
    films: dict[Path, LabelledRow] = {}
    for row, known in zip(rows, labels, strict=True):
        if not row["path"]:
            raise row.fault("the path is blank")
        film = (path.parent / row["path"].replace("\\", "/")).resolve()
        if film in films:
            raise row.fault(f"the same image is on line {films[film].row.line}")
        films[film] = LabelledRow(film, known, row)
    return PlainTable(list(films.values()), [name for name in table.columns if name not in (*columns, *_DESCRIBING)])


def _marked_labels(row: TableRow, columns: list[str]) -> Labels:
    labels = {}
    for name in columns:
        meanings = [meaning for meaning, pattern in _MARKS.items() if pattern.fullmatch(row[name].casefold())]
        if not meanings:
            raise row.fault(f"{name} must be 1, 0 or blank, not {row[name]!r}")
        if meanings[0] is not None:
            labels[name] = meanings[0]
    abnormal = any(labels.get(name) for name in known_terms())
    if abnormal and labels.get(NO_FINDING):
        raise row.fault("the film is marked as normal and has a finding")
    if abnormal or labels.keys() >= set(usual_labels()):
        labels.setdefault(NO_FINDING, not abnormal)
    return labels


def _listed_labels(rows: list[TableRow]) -> list[Labels]:
    """A finding that some row names is absent from the rows that do not. One that no row names is unknown."""
    listed = []
    for row in rows:
        names = {finding_named(part) for part in re.split("[|,;]", row["findings"])}
        if None in names or (NO_FINDING in names and len(names) > 1):
            raise row.fault(f"findings must be No Finding, or findings such as Mass|Effusion, not {row['findings']!r}")
        listed.append(names)
    named = [name for name in known_terms() if any(name in names for names in listed)]
    return [{name: name in names for name in (*named, NO_FINDING)} for names in listed]
