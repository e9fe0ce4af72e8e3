"""CSV in which text stays text."""

import csv
import io
from collections.abc import Iterable


def csv_line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_never_a_formula, cells))
    return line.getvalue()


def _never_a_formula(cell: object) -> object:
    is_risky = isinstance(cell, str) and (cell.lstrip().startswith(tuple("=+-@")) or cell.startswith(tuple("\t\r")))
    return f"'{cell}" if is_risky else cell


def csv_file(lines: Iterable[str]) -> bytes:
    """With a byte order mark, without which Excel garbles every name that is not ASCII."""
    return "".join(lines).encode("utf-8-sig", "backslashreplace")
