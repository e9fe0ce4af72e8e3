"""A copy of a pack whose probabilities, thresholds and figures are those of other films."""

from pathlib import Path
from tempfile import TemporaryDirectory

from cxrviewer.analysis.packs.loading import GRAPH, WEIGHTS, Pack
from cxrviewer.analysis.vocabulary import plain_name
from trainer.answers import predictor
from trainer.calibration import FEWEST_CASES, too_few
from trainer.cards import measured_findings, refuse_to_overwrite, split_squares, write_card
from trainer.data.held_out import MOST_FOR_CALIBRATING, DataRequest
from trainer.errors import TrainingError


def recalibrate(pack: Pack, request: DataRequest, new_id: str | None, out: Path) -> Pack:
    refuse_to_overwrite(out)
    data, names = request.read([pack], MOST_FOR_CALIBRATING), pack.card["labels"]
    if len(scarce := too_few(data.splits["val"], names)) == len(names):
        counts = ", ".join(f"{plain_name(name)} {pair[0]} and {pair[1]}" for name, pair in scarce.items() if any(pair))
        raise TrainingError(
            f"Too few positives or negatives to calibrate any finding: each needs {FEWEST_CASES} of both. "
            f"The {len(data.splits['val'])} films for calibrating have {counts or 'no label that the pack knows'}."
        )
    with TemporaryDirectory() as cache:
        squares = split_squares(data, ("val", "test"), pack.input_size, Path(cache))
        measured = measured_findings(predictor(pack), names, data, squares, before=pack.card)
    out.mkdir(parents=True, exist_ok=True)
    for name in (WEIGHTS, GRAPH):
        (out / name).write_bytes(pack.read(name))
    about = {"id": new_id or f"{pack.id}-local", "description": f"The pack {pack.id}, calibrated on other films"}
    return write_card(pack.card | measured | about, out)
