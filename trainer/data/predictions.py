"""Another model's probabilities, from a CSV with a row for each image."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath

import numpy as np
from numpy.typing import NDArray

from cxrviewer.analysis.label_tables import LabelTable
from cxrviewer.errors import UserError
from trainer.data.films import LabelledFilm
from trainer.data.label_names import FINDINGS


def read_predictions(path: Path, films: Sequence[LabelledFilm]) -> tuple[list[str], NDArray[np.float64]]:
    """The findings that the table has, and each film's probabilities: NaN where it gives none."""
    table = LabelTable(path, "path")
    names = [name for name in FINDINGS if name in table.columns]
    if not names:
        raise UserError(f"{path} has no column for a finding, such as Effusion or prob_Effusion.")
    matches = defaultdict(set)
    for index, film in enumerate(films):
        for ending in _endings(str(film.path)):
            matches[ending].add(index)
    probabilities = np.full((len(films), len(names)), np.nan)
    lines: dict[int, int] = {}
    for row in table:
        found = next((matches[ending] for ending in _endings(row["path"]) if ending in matches), ())
        if len(found) != 1:
            continue
        (index,) = found
        if lines.setdefault(index, row.line) != row.line:
            raise row.fault(f"line {lines[index]} is also about {films[index].path.name}")
        for column, name in enumerate(names):
            probabilities[index, column] = chance = row.number(name)
            if chance < 0 or chance > 1:
                raise row.fault(f"{name} must be a probability from 0 to 1, not {row[name]!r}")
    return names, probabilities


def _endings(path: str) -> Iterator[str]:
    """The path's last few parts, most telling first, and then again without the extension."""
    parsed = PureWindowsPath(path.casefold())
    for name in (parsed.name, parsed.stem):
        for depth in (4, 3, 2, 1):
            yield "/".join([*parsed.parts[-depth:-1], name])
