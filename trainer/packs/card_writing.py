"""Writing a pack's card."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from cxrviewer.analysis.packs.card import FindingsCard, Preprocessing
from cxrviewer.analysis.packs.loading import CARD
from cxrviewer.errors import UserError
from trainer.data.films import DataSet
from trainer.data.squares import Squares
from trainer.evaluation import figures
from trainer.evaluation.answers import Answers, Predict, answer
from trainer.evaluation.calibration import calibrate

type CardFields = dict[str, Any]
"""A card while it is being put together."""


def refuse_to_overwrite(out: Path) -> None:
    if (out / CARD).exists():
        raise UserError(f"{out} already holds a pack. Choose another folder.")


def split_squares(
    data: DataSet, splits: Sequence[str], size: int, cache: Path, preprocessing: Preprocessing
) -> dict[str, Squares]:
    data.require(*splits)
    paths = {split: [film.path for film in data.splits[split]] for split in splits}
    # All at once, so that one list names every image at fault.
    Squares([path for split in splits for path in paths[split]], size, cache, preprocessing).filled()
    return {split: Squares(paths[split], size, cache, preprocessing) for split in splits}


def measured_findings(
    fields: CardFields,
    predict: Predict,
    names: Sequence[str],
    data: DataSet,
    squares: dict[str, Squares],
    before: FindingsCard | None = None,
    peer: Path | None = None,
    memo: Path | None = None,
) -> CardFields:
    """A findings card with what comes from films: calibration on `val`, and figures on `test`."""
    val, test = (
        answer(predict, data.splits[split], squares[split], names, memo and memo / split) for split in ("val", "test")
    )
    fields = fields | calibrate(names, data, val, before)
    card = msgspec.json.decode(msgspec.json.encode(fields), type=FindingsCard)
    scored = figures.scored_by_pack("", card, data.splits["test"], test)
    # Boxes and a panel's labels are few, and none of them trains or calibrates, so their figures take both splits.
    both = Answers(*map(np.concatenate, zip(vars(val).values(), vars(test).values(), strict=True)))
    held_out = figures.scored_by_pack("", card, data.splits["val"] + data.splits["test"], both)
    return fields | {
        "dealing": (before.dealing if before else {}) | data.dealing,
        "test": figures.overall_figures(scored, data),
        "localisation": figures.card_localisation(both, names),
        "radiologists": figures.flags_by_class(scored) | figures.agreement_with_radiologists(held_out),
        "peer": peer and figures.comparison(scored, figures.scored_by_table(peer, data, data.splits["test"])),
    }
