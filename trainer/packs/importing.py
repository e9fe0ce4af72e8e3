"""A pack from another's classifier, calibrated on the user's films."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from cxrviewer.analysis.calibration_fitting import FEWEST_CASES
from cxrviewer.analysis.label_tables import NO_FINDING, finding_named
from cxrviewer.analysis.networks.definitions import FindingNetwork
from cxrviewer.analysis.packs.loading import Pack
from cxrviewer.analysis.packs.saving import write_card
from cxrviewer.errors import UserError
from trainer.data.films import LabelledFilm, labels_of
from trainer.data.held_out import MOST_FOR_CALIBRATING, DataRequest
from trainer.data.triage import has_classes, triage_targets
from trainer.evaluation.answers import answer
from trainer.evaluation.calibration import too_few
from trainer.evaluation.metrics import Array, aucs
from trainer.notices import notify
from trainer.packs.card_writing import measured_findings, refuse_to_overwrite, split_squares
from trainer.packs.foreign_weights import ForeignModel, convert
from trainer.packs.onnx_export import export_network, predict_in_batches

LEAST_AUC = 0.6
TRIAGE_SHRINKAGE = 5.0


def import_model(model: ForeignModel, request: DataRequest, new_id: str | None, out: Path) -> Pack:
    refuse_to_overwrite(out)
    network, architecture = convert(model)
    names = [finding_named(label) or label for label in model.outputs()]
    data = request.read([], MOST_FOR_CALIBRATING)
    if too_few(data.splits["val"], [NO_FINDING]) and not has_classes(data.splits["val"]):
        raise UserError(
            f"The chance that a film is abnormal needs {FEWEST_CASES} normal and {FEWEST_CASES} abnormal films for "
            "calibrating. Give the table a No Finding column."
        )
    films, preprocessing = data.splits["val"], model.own_preprocessing()
    with TemporaryDirectory() as cache:
        squares = split_squares(data, ("val", "test"), architecture["size"], Path(cache), preprocessing)
        logits = answer(partial(predict_in_batches, network, batch_size=8), films, squares["val"], names).logits
        kept = _proven_outputs(names, films, logits)
        _keep_outputs(network, kept)
        _fit_triage(network, logits[:, kept], triage_targets(films))
        card = {
            "id": new_id or model.path.stem,
            "task": "findings",
            "description": f"{model.network}, imported from {model.path.name}",
            "known_failures": ["If it learned from the films that measured it here, its figures are too good."],
            "input_size": architecture["size"],
            "architecture": architecture | {"labels": len(kept)},
            "preprocessing": preprocessing,
            "training": {"data": f"Its maker's; calibrated on {data.credit}", "films": 0, "recipe": {"reading": {}}},
        }
        card, predict = export_network(network, card, out)
        return write_card(measured_findings(card, predict, [names[n] for n in kept], data, squares), out)


def _proven_outputs(names: Sequence[str], films: Sequence[LabelledFilm], logits: Array) -> list[int]:
    """Published models have outputs that were never trained, so only those that work on these films are kept."""
    scarce, merits = too_few(films, names), aucs(labels_of(films, names), logits)
    kept = [
        n for n, name in enumerate(names) if name not in scarce and merits[n] >= LEAST_AUC and name not in names[:n]
    ]
    needs = f"{FEWEST_CASES} positives, {FEWEST_CASES} negatives and an AUC of {LEAST_AUC} on the films for calibrating"
    if not kept:
        raise UserError(f"No output has {needs}. Check --labels and the preprocessing.")
    if left_out := [name for n, name in enumerate(names) if name and n not in kept]:
        notify(f"An output needs {needs}. The pack leaves out: {', '.join(left_out)}.")
    return kept


def _keep_outputs(network: FindingNetwork, kept: list[int]) -> None:
    network.head.weight, network.bias = (torch.nn.Parameter(each[kept]) for each in (network.head.weight, network.bias))


def _fit_triage(network: FindingNetwork, logits: Array, targets: Array) -> None:
    """The model has no triage, so it gets a linear one over its findings' logits."""
    mean, deviation = logits.mean(0), logits.std(0)
    inputs = np.column_stack([(logits - mean) / deviation, np.ones(len(logits))])

    def cost(flat: Array) -> tuple[float, Array]:
        scores = inputs @ flat.reshape(-1, 3)
        slope = inputs.T @ (softmax(scores, axis=1) * targets.sum(1, keepdims=True) - targets)
        value = TRIAGE_SHRINKAGE * flat @ flat / 2 - (targets * log_softmax(scores, axis=1)).sum()
        return value, slope.ravel() + TRIAGE_SHRINKAGE * flat

    fitted = minimize(cost, np.zeros(3 * inputs.shape[1]), jac=True).x.reshape(-1, 3)
    mixing, offsets = torch.tensor(fitted[:-1].T / deviation).float(), torch.tensor(fitted[-1]).float()
    network.triage.weight.data = mixing @ network.head.weight.data.flatten(1)
    network.triage.bias.data = offsets + mixing @ (network.bias.data - torch.tensor(mean))
