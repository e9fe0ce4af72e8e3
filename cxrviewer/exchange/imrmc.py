"""A reader study as the table that iMRMC analyses."""

from cxrviewer.errors import UserError
from cxrviewer.exchange.spreadsheet import csv_line
from cxrviewer.review.readers.comparison import Comparison
from cxrviewer.review.readers.readings import CaseReading, Statement

COLUMNS = ("readerID", "caseID", "modalityID", "score", "finding", "seconds")
TRUTH = "truth"


def imrmc_table(comparison: Comparison, reference: str) -> bytes:
    """A row for each reader, case, finding and condition, after each case's row of truth.

    A finding that anyone rated is scored by confidence alone, 1 to 5. Any other is scored 1 or 0.
    """
    panel, lines = comparison.panel, []
    rated = {label for case in panel.cases for each in case.people.values() for label in each.final.confidence}
    for label in comparison.labels:
        for case, truth in zip(panel.cases, comparison.calls(reference, label).tolist(), strict=True):
            rows = [
                [_reader_id(name), f"case-{case.id[:12]}", condition, score, label, statement.seconds]
                for name, reading in case.people.items()
                for condition, statement in _conditions(reading).items()
                if name != reference and truth >= 0 and (score := _score(statement, label, label in rated)) is not None
            ]
            lines += [[TRUTH, rows[0][1], TRUTH, truth, label, None], *rows] if rows else []
    if not lines:
        raise UserError("There is nothing to export: no reader states a finding that the reference labels.")
    # R takes a byte order mark for part of the first column's name.
    return "".join(map(csv_line, [COLUMNS, *lines])).encode()


def _reader_id(name: str) -> str:
    return f"reader {name}" if name in (TRUTH, "-1") else name


def _conditions(reading: CaseReading) -> dict[str, Statement]:
    if reading.shown is None:
        return {"unaided": reading.first}
    return ({"unaided": reading.unaided} if reading.unaided else {}) | {"aided": reading.final}


def _score(statement: Statement, label: str, is_rated: bool) -> int | None:
    if is_rated:
        return statement.confidence.get(label)
    return 1 if label in statement.present else 0 if label in statement.absent else None
