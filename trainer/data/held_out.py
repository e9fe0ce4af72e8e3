"""Data for finished packs, split as it was when they learned, so that none is measured on films that it has seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cxrviewer.analysis.packs.loading import Pack
from trainer.data import find_sources, read_data
from trainer.data.films import DataSet
from trainer.recipe import Reading, Settings

ALL_FOR_TESTING = (0, 0, 100)
MOST_FOR_CALIBRATING = (0, 70, 30)


@dataclass(frozen=True)
class DataRequest:
    paths: Sequence[Path]
    reading: Settings
    """What the user asked for, over what the packs were trained with."""
    limit: int | None = None

    def read(self, packs: Sequence[Pack], shares_if_new: tuple[int, int, int]) -> DataSet:
        """A kind of source that no pack has met needs no films for training, and is divided by `shares_if_new`."""
        dealings = [entry for pack in packs for entry in pack.card.dealing.items()]
        # Patients are divided in one order with test last, so the smallest test share lies inside the others.
        dealing = dict(sorted(dealings, key=lambda entry: entry[1][2] / sum(entry[1]), reverse=True))
        kinds = {kind for kind, _ in find_sources(self.paths)}
        as_trained = packs[0].card.training.recipe["reading"] if packs and kinds <= dealing.keys() else {}
        reading = Reading(**as_trained | self.reading | {"split": shares_if_new})
        return read_data(self.paths, reading, dealing).limited(self.limit)
