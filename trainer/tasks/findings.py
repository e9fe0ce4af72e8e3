"""Training the findings model: a label for each finding, a triage class, and a box where a radiologist drew one."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from cxrviewer.analysis.calibration import finding_probabilities
from cxrviewer.analysis.findings import NIH_FINDINGS
from trainer import augment, calibration, nih
from trainer.augment import as_batch
from trainer.evaluation import findings_figures, localisation_figures
from trainer.films import cached_squares, label_matrix
from trainer.metrics import localisation, mean_auc, mean_of_known, triage_targets
from trainer.recipe import Recipe
from trainer.table import read_table
from trainer.tasks import Predict

TRIAGE_WEIGHT = 0.05
MAP_TEMPERATURE = 4.0


class FindingsTask:
    def __init__(self, recipe: Recipe, data: Path, cache: Path, limit: int | None) -> None:
        data_set = (read_table(data) if data.is_file() else nih.read_nih(data)).limited(limit)
        self.credit = data_set.credit
        self.recipe = recipe
        self.architecture: dict[str, Any] = {
            "backbone": recipe.backbone,
            "labels": len(NIH_FINDINGS),
            "width": recipe.width,
            "softening": recipe.softening,
        }
        self.population = label_matrix(data_set.population, NIH_FINDINGS)
        self.films = data_set.splits
        self.film_count = len(self.films["train"])
        self.squares = {
            split: cached_squares([film.path for film in films], recipe.input_size, cache)
            for split, films in self.films.items()
        }
        self.labels = {
            split: label_matrix([film.findings for film in films], NIH_FINDINGS) for split, films in self.films.items()
        }
        self.boxes = np.array(
            [[film.boxes.get(label, (0, 0, 0, 0)) for label in NIH_FINDINGS] for film in self.films["train"]],
            dtype=np.float32,
        )

    def initialise(self, network: Any) -> None:
        network.bias.data = torch.logit(torch.from_numpy(self.labels["train"].mean(0)).float(), eps=1e-3)

    def epoch(self, random: np.random.Generator) -> NDArray[np.intp]:
        abnormal = self.labels["train"].any(1)
        normal = random.permutation(np.flatnonzero(~abnormal))
        chosen = [np.flatnonzero(abnormal), normal[: round(len(normal) * self.recipe.normal_share)]]
        if self.recipe.box_weight:
            chosen.append(np.flatnonzero(self.boxes[..., 2].any(1)))
        return random.permutation(np.concatenate(chosen))

    def batch(self, indices: NDArray[np.intp], size: int) -> tuple[Tensor, ...]:
        poses = augment.random_poses(len(indices))
        films = augment.vary_look(augment.warp(as_batch(self.squares["train"][indices]), poses, size))
        labels = self.labels["train"][indices]
        targets = (labels, triage_targets(labels, NIH_FINDINGS), self.boxes[indices])
        return films, poses, *(torch.from_numpy(target).float() for target in targets)

    def loss(self, outputs: tuple[Tensor, ...], *targets: Tensor) -> Tensor:
        logits, maps, triage_logits = outputs
        poses, labels, triage, boxes = targets
        return (
            functional.binary_cross_entropy_with_logits(logits, labels)
            + TRIAGE_WEIGHT * functional.cross_entropy(triage_logits, triage)
            + self.recipe.box_weight * box_loss(maps, boxes, poses)
        )

    def validate(self, predict: Predict) -> dict[str, float]:
        logits, maps, _ = predict(self.squares["val"])
        hits, _ = localisation(self.films["val"], maps, NIH_FINDINGS)
        return {"val_auc": mean_auc(self.labels["val"], logits), "val_pointing": mean_of_known(hits)}

    def measure(self, predict: Predict) -> dict[str, Any]:
        val, test = predict(self.squares["val"]), predict(self.squares["test"])
        card = self._calibrate(val[0], val[2])
        weights = calibration.population_weights(self.labels["test"], self.population)
        # No box of either split trains or calibrates anything, and together they are few enough.
        boxed = localisation_figures(
            self.films["val"] + self.films["test"], np.concatenate([val[1], test[1]]), NIH_FINDINGS
        )
        return {**card, "test": findings_figures(card, self.films["test"], test, weights), "localisation": boxed}

    def _calibrate(self, logits: NDArray[np.float32], triage: NDArray[np.float32]) -> dict[str, Any]:
        labels = self.labels["val"]
        weights = calibration.population_weights(labels, self.population)
        platt = calibration.fit_platt(logits, labels, weights).tolist()
        card: dict[str, Any] = {
            "labels": list(NIH_FINDINGS),
            "calibration": {
                "findings": dict(zip(NIH_FINDINGS, platt, strict=True)),
                "triage": calibration.fit_triage(triage, triage_targets(labels, NIH_FINDINGS), weights).tolist(),
            },
        }
        thresholds = calibration.fit_thresholds(finding_probabilities(logits, card), labels, self.population.mean(0))
        return {**card, "thresholds": dict(zip(NIH_FINDINGS, thresholds, strict=True))}


def box_loss(maps: Tensor, boxes: Tensor, poses: Tensor) -> Tensor:
    """How far each boxed finding's map, as a distribution over places, is from a bell that fills its box."""
    film, label = torch.nonzero(boxes[..., 2], as_tuple=True)
    corner, extent = boxes[film, label, None, :2], boxes[film, label, None, 2:]
    places = (augment.sampling_grid(poses, maps.shape[-1])[film].flatten(1, 2) + 1) / 2
    spread = (extent / 4).clamp(min=0.5 / maps.shape[-1])
    bell = (-((places - corner - extent / 2) / spread).square().sum(-1) / 2).softmax(-1)
    predicted = (maps[film, label].flatten(1) / MAP_TEMPERATURE).log_softmax(-1)
    return functional.kl_div(predicted, bell, reduction="sum") / len(maps)
