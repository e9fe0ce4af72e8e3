"""A copy of a pack whose probabilities, thresholds and figures are those of other films."""

from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from cxrviewer.analysis.calibration_fitting import FEWEST_CASES
from cxrviewer.analysis.packs.loading import GRAPH, WEIGHTS, Pack
from cxrviewer.analysis.packs.saving import write_card
from cxrviewer.analysis.vocabulary import plain_name
from cxrviewer.errors import UserError
from trainer.data.held_out import MOST_FOR_CALIBRATING, DataRequest
from trainer.evaluation.answers import predictor
from trainer.evaluation.calibration import too_few
from trainer.packs.card_writing import measured_findings, refuse_to_overwrite, split_squares


def recalibrate(pack: Pack, request: DataRequest, new_id: str | None, out: Path) -> Pack:
    refuse_to_overwrite(out)
    data, names = request.read([pack], MOST_FOR_CALIBRATING), pack.card.labels
    if len(scarce := too_few(data.splits["val"], names)) == len(names):
        counts = ", ".join(f"{plain_name(name)} {pair[0]} and {pair[1]}" for name, pair in scarce.items() if any(pair))
        raise UserError(
            f"Too few positives or negatives to calibrate any finding: each needs {FEWEST_CASES} of both. "
            f"The {len(data.splits['val'])} films for calibrating have {counts or 'no label that the pack knows'}."
        )
    with TemporaryDirectory() as cache:
        squares = split_squares(data, ("val", "test"), pack.input_size, Path(cache), pack.card.preprocessing)
        measured = measured_findings(
            msgspec.to_builtins(pack.card), predictor(pack), names, data, squares, before=pack.card
        )
    out.mkdir(parents=True, exist_ok=True)
    for name in (WEIGHTS, GRAPH):
        (out / name).write_bytes(pack.read(name))
    about = {"id": new_id or f"{pack.id}-local", "description": f"The pack {pack.id}, calibrated on other films"}
    return write_card(measured | about, out)
