"""Writing a pack's card."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cxrviewer.analysis.packs.loading import CARD, Pack, card_checksum
from trainer import figures
from trainer.answers import Answers, Predict, answer
from trainer.calibration import calibrate
from trainer.data.films import DataSet
from trainer.data.squares import Squares
from trainer.errors import TrainingError

Card = dict[str, Any]


def write_card(card: Card, folder: Path) -> Pack:
    card = {**card, "card_checksum": card_checksum(card)}
    unfinished = folder / f"{CARD}.partial"
    unfinished.write_text(json.dumps(card, indent=1, allow_nan=False) + "\n", encoding="utf-8")
    unfinished.replace(folder / CARD)
    return Pack(folder, card)


def refuse_to_overwrite(out: Path) -> None:
    if (out / CARD).exists():
        raise TrainingError(f"{out} already holds a pack. Choose another folder.")


def split_squares(data: DataSet, splits: Sequence[str], size: int, cache: Path) -> dict[str, Squares]:
    data.require(*splits)
    paths = {split: [film.path for film in data.splits[split]] for split in splits}
    # All at once, so that one list names every image at fault.
    Squares([path for split in splits for path in paths[split]], size, cache).filled()
    return {split: Squares(paths[split], size, cache) for split in splits}


def measured_findings(
    predict: Predict,
    names: Sequence[str],
    data: DataSet,
    squares: dict[str, Squares],
    before: Card | None = None,
    peer: Path | None = None,
    memo: Path | None = None,
) -> Card:
    """The part of a findings card that comes from films: calibration on `val`, and figures on `test`."""
    val, test = (
        answer(predict, data.splits[split], squares[split], names, memo and memo / split) for split in ("val", "test")
    )
    card = calibrate(names, data, val, before)
    scored = figures.scored_by_pack("", card, data.splits["test"], test)
    # No box or panel's label of either split trains or calibrates anything, and together they are few enough.
    both = Answers(*map(np.concatenate, zip(vars(val).values(), vars(test).values(), strict=True)))
    held_out = figures.scored_by_pack("", card, data.splits["val"] + data.splits["test"], both)
    return card | {
        "dealing": (before["dealing"] if before else {}) | data.dealing,
        "test": figures.overall_figures(scored, data),
        "localisation": figures.localisation_figures(both.hits, both.overlaps),
        "radiologists": figures.agreement_with_radiologists(held_out),
        "peer": peer and figures.comparison(scored, figures.scored_by_table(peer, data, data.splits["test"])),
    }
