"""A table of labels as a session's reference standard."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from cxrviewer.analysis.label_tables import NO_FINDING, LabelTable, TableRow, finding_named, plain, read_plain_table
from cxrviewer.errors import UserError
from cxrviewer.imaging import FILE_SUFFIXES
from cxrviewer.review.readers.reader_panel import digests_of, readable_films
from cxrviewer.review.readers.readings import CaseReading, Statement, case_of
from cxrviewer.review.readers.session_records import ALIASES, READINGS, by_key, link_of
from cxrviewer.review.reads.compared_findings import ABNORMAL, GROUPS, with_groups
from cxrviewer.review.storage.store import Store
from cxrviewer.review.worklist import Study

_PANEL_COLUMNS = {plain(label): label for label in GROUPS} | {"Pneumothorax": "Pneumothorax"}
_PANEL_ANSWERS = {"yes": True, "no": False, "1": True, "0": False, "true": True, "false": False, "": None}


@dataclass(frozen=True)
class TableMatch:
    labels: dict[Study, dict[str, bool]]
    patients: dict[Study, str]
    unused_columns: list[str]


def match_table(path: Path, studies: Sequence[Study]) -> TableMatch:
    """The labels of each study that the table names. A finding on any of its images is the study's."""
    rows, unused = _read(path)
    by_name: dict[str, list[tuple[Study, Path]]] = defaultdict(list)
    for study in studies:
        for film in readable_films(study):
            by_name[_parts(film.location.name)[-1]].append((study, Path(str(film.location)).resolve()))
    labels: dict[Study, dict[str, bool]] = {}
    lines: dict[Path, int] = {}
    patients: dict[Study, str] = {}
    for row, known in rows:
        parts = _parts(row["path"])
        namesakes = by_name.get(parts[-1], []) if parts else []
        found = _films_named(path.parent / row["path"].replace("\\", "/"), parts, namesakes) if namesakes else []
        if len(found) > 1:
            raise row.fault(f"{len(found)} listed films are called {row['path']}. Give its folder too")
        for study, place in found:
            if lines.setdefault(place, row.line) != row.line:
                raise row.fault(f"the same image is on line {lines[place]}")
            before, patients[study] = labels.get(study, {}), row["patient"]
            labels[study] = before | {label: present or before.get(label, False) for label, present in known.items()}
    if not labels:
        raise UserError(f"{path.name} names none of the films on the worklist.")
    return TableMatch(labels, patients, unused)


def add_reference_table(store: Store, session: int, path: Path, studies: Sequence[Study]) -> str:
    """It takes the place of an earlier table of its name. Returns an account for the user."""
    match, origin = match_table(path, studies), link_of(store, session).origin
    aliases, name = ALIASES.of(store.database, session), f"Table {path.name}".encode(errors="replace").decode()
    readings = [
        CaseReading(
            case_of(digests_of(study), aliases),
            origin,
            name,
            Statement.of(labels),
            is_standard=True,
            patient=match.patients[study],
        )
        for study, labels in match.labels.items()
    ]
    with store.changing() as connection:
        stored = READINGS.of(store.database, session)
        READINGS.remove(connection, session, [k for k, x in stored.items() if (x.origin, x.reader) == (origin, name)])
        READINGS.put(connection, session, by_key(readings))
    unused = f" Columns not used: {', '.join(match.unused_columns)}." if match.unused_columns else ""
    return f"The table labels {len(readings)} of the {len(studies)} studies.{unused}"


def _films_named(place: Path, parts: tuple[str, ...], films: list[tuple[Study, Path]]) -> list[tuple[Study, Path]]:
    """The very file if it exists; else those whose paths end as the table's does."""
    if place.is_file():
        return [each for each in films if each[1] == place.resolve()]
    return [each for each in films if _parts(str(each[1]))[-len(parts) :] == parts]


def _parts(path: str) -> tuple[str, ...]:
    """Without an image's suffix, since a set is often converted after it was labelled."""
    place = PurePath(path.replace("\\", "/"))
    return (place.with_suffix("") if place.suffix.lower() in FILE_SUFFIXES else place).parts


def _read(path: Path) -> tuple[list[tuple[TableRow, Mapping[str, bool]]], list[str]]:
    table = LabelTable(path, "path")
    if {name for name in table.columns if name in _PANEL_COLUMNS or finding_named(name)} == _PANEL_COLUMNS.keys():
        # A panel's labels of NIH films, beside the labels mined from reports that they correct.
        return [(row, _panel_labels(row)) for row in table], ["Finding Labels"] * ("findings" in table.columns)
    read = read_plain_table(path)
    rows: list[tuple[TableRow, Mapping[str, bool]]] = []
    for each in read.rows:
        labels = dict(each.labels)
        abnormal = {ABNORMAL: not labels.pop(NO_FINDING)} if NO_FINDING in labels else {}
        rows.append((each.row, with_groups(labels | abnormal)))
    return rows, read.unused_columns


def _panel_labels(row: TableRow) -> dict[str, bool]:
    labels = {}
    for column, label in _PANEL_COLUMNS.items():
        if (cell := row[column].casefold()) not in _PANEL_ANSWERS:
            raise row.fault(f"{column} must be YES, NO or blank, not {row[column]!r}")
        if (present := _PANEL_ANSWERS[cell]) is not None:
            labels[label] = present
    return labels
