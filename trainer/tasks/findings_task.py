"""Training a findings model: a label for each finding, a triage class, and a box where a radiologist drew one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from cxrviewer.analysis.label_tables import NO_FINDING
from cxrviewer.analysis.networks.definitions import load_network
from cxrviewer.analysis.packs.loading import Pack
from cxrviewer.analysis.runtimes.on_cpu import sigmoid, softmax
from cxrviewer.errors import UserError
from trainer.data.films import SPLITS, DataSet, LabelledFilm, labels_of, limited
from trainer.data.label_names import FINDINGS
from trainer.data.squares import Squares
from trainer.data.triage import organ_of, triage_targets
from trainer.evaluation.answers import Predict, answer, predictor
from trainer.evaluation.calibration import too_few
from trainer.evaluation.metrics import mean_auc, mean_of_known
from trainer.notices import notify
from trainer.packs.card_writing import measured_findings, split_squares
from trainer.recipe import Recipe
from trainer.tasks import augment, sampling
from trainer.tasks.lesions import paint_lesions
from trainer.tasks.losses import box_loss, finding_loss, map_loss
from trainer.tasks.teachers import Teachers

SCALING_FILMS = 500
MOST_BOXES = 2


class FindingsTask:
    def __init__(
        self,
        recipe: Recipe,
        data: DataSet,
        cache: Path,
        limit: int | None,
        start: Pack | None,
        peer: Path | None,
        teachers: Sequence[Pack] = (),
    ) -> None:
        data.require(*SPLITS)
        self.recipe, self.data, self.cache, self.start, self.peer = recipe, data.limited(limit), cache, start, peer
        self.names = _findings_to_learn(data.splits["train"], recipe, start)
        films = self.data.splits["train"]
        self.preprocessing = start.card.preprocessing if start and not recipe.chest_crop else recipe.preprocessing
        self.credit, self.film_count = data.credit, len(films)
        self.squares = split_squares(self.data, SPLITS, recipe.input_size, cache, self.preprocessing)
        self.architecture = (
            start.card.architecture | {"labels": len(self.names), "size": recipe.input_size}
            if start
            else self._new_architecture()
        )
        self.labels, self.triage = labels_of(films, self.names), triage_targets(films, teaching=True)
        self.weights = sampling.label_weights(films, self.names, recipe.onset_weights)
        self.teachers = Teachers(teachers, self.names, recipe) if teachers else None
        self.rates = torch.from_numpy(mean_of_known(self.labels, axis=0)).float().nan_to_num().clamp(1e-3, 1 - 1e-3)
        self.normal = np.array([not film.findings for film in films])
        self.patients = [film.patient for film in films]
        self.chances = sampling.balancing_chances(films, recipe.rebalance) if recipe.rebalance else None
        self.boxes = _boxes_of(films, self.names, self.squares["train"])
        if start:
            self._keep_what_the_films_cannot_teach(start)
        if organs := self.architecture["organs"]:
            # The second step learns only from films with a disease of the finding's organ.
            self.labels[self.triage[:, organs] == 0] = np.nan

    def _new_architecture(self) -> dict[str, Any]:
        recipe = self.recipe
        scaling: str | list[float] = recipe.scaling
        if scaling == "training set":
            sample = limited(list(range(self.film_count)), SCALING_FILMS)
            counts = sum(np.bincount(self.squares["train"][[index]].ravel(), minlength=256) for index in sample)
            mean = np.average(range(256), weights=counts)
            scaling = [float(mean), float(np.average((np.arange(256) - mean) ** 2, weights=counts) ** 0.5)]
        shared = recipe.model_dump(include={"width", "softening", "drop_path", "last_blocks", "compress_features"})
        return {
            "members": [{"backbone": name, **shared} for name in recipe.backbone],
            "labels": len(self.names),
            "size": recipe.input_size,
            "scaling": scaling,
            "dropout": recipe.dropout,
            "smooth_maps": recipe.smooth_maps,
            "organs": list(map(organ_of, self.names)) if recipe.two_step else None,
        }

    def _keep_what_the_films_cannot_teach(self, start: Pack) -> None:
        """Where `val` could not calibrate anew, the pack's own answers are the labels, so that it does not drift."""
        scarce = too_few(self.data.splits["val"], [*self.names, NO_FINDING])
        if scarce.keys() >= set(self.names):
            raise UserError("No finding has ten positives and ten negatives in val, so none can be tuned.")
        if added := [name for name in self.names[len(start.card.labels) :] if name in scarce]:
            raise UserError(f"To be added, {', '.join(added)} needs ten positives and ten negatives in val.")
        if not scarce:
            return
        films, memo = self.data.splits["train"], self.cache / "start"
        own = answer(predictor(start), films, self.squares["train"], start.card.labels, memo)
        chances, triage = sigmoid(own.logits), softmax(own.triage)
        if organs := self.architecture["organs"]:
            chances = (chances / triage[:, organs]).clip(0, 1)
        columns = [column for column, name in enumerate(self.names) if name in scarce]
        self.labels[:, columns] = chances[:, columns]
        self.triage = triage if NO_FINDING in scarce else self.triage

    def initialise(self, network: Any) -> None:
        if self.recipe.loss == "plain":
            network.bias.data = torch.from_numpy(mean_of_known(self.labels, axis=0)).float().nan_to_num().logit(1e-3)
        if self.start:
            weights, known = load_network(self.start).state_dict(), len(self.start.card.labels)
            for name, added in {"head.weight": 0 * network.head.weight.data, "bias": network.bias.data}.items():
                weights[name] = torch.cat([weights[name], added[known:]])
            network.load_state_dict(weights)

    def epoch(self, random: np.random.Generator) -> NDArray[np.intp]:
        if self.chances is not None:
            return random.choice(self.film_count, self.film_count, p=self.chances).astype(np.intp)
        normal, abnormal = (
            sampling.few_per_patient(np.flatnonzero(group), self.patients, self.recipe.films_per_patient, random)
            for group in (self.normal, ~self.normal)
        )
        chosen = [abnormal, normal[: round(len(normal) * self.recipe.normal_share)]]
        if self.recipe.box_weight:
            chosen.append(np.flatnonzero(self.boxes[..., 2].any((1, 2))))
        return random.permutation(np.concatenate(chosen))

    def batch(self, indices: NDArray[np.intp], size: int) -> tuple[Tensor, ...]:
        squares = self.squares["train"]
        films = augment.as_batch(squares.with_context(indices))
        labels, triage, boxes, weights = (
            torch.tensor(target[indices]) for target in (self.labels, self.triage, self.boxes, self.weights)
        )
        if self.recipe.painted_share:
            chosen = torch.tensor(self.normal[indices]) & (torch.rand(len(indices)) < self.recipe.painted_share)
            paint_lesions(films, chosen, squares.inner_share, self.names, labels, triage, boxes)
        poses = augment.random_poses(len(indices), self.recipe.augmentation) * squares.inner_share
        plain = augment.warp(films, poses, size)
        return augment.vary_look(plain, self.recipe.augmentation.look), plain, poses, labels, triage, boxes, weights

    def loss(self, outputs: tuple[Tensor, ...], *targets: Tensor) -> Tensor:
        logits, maps, triage_logits = outputs
        plain, poses, labels, triage, boxes, weights = targets
        recipe, share = self.recipe, self.recipe.teacher_share
        on_maps = recipe.box_weight and box_loss(maps, boxes, poses)
        if self.teachers:
            chances, taught_maps, taught_triage = self.teachers.answer(plain)
            labels = torch.where(labels.isnan(), chances, labels.lerp(chances, share))
            triage = (1 - share) * triage + (1 - (1 - share) * triage.sum(1, keepdim=True)) * taught_triage
            on_maps = (on_maps + map_loss(maps, taught_maps, chances)) / 2
        return (
            finding_loss(logits, labels, recipe, self.rates.to(logits.device), weights)
            + recipe.triage_weight * functional.cross_entropy(triage_logits, triage)
            + recipe.box_weight * on_maps
        )

    def validate(self, predict: Predict) -> dict[str, float]:
        films = limited(self.data.splits["val"], self.recipe.watched_films)
        squares = Squares([film.path for film in films], self.recipe.input_size, self.cache, self.preprocessing)
        answers, labels = answer(predict, films, squares, self.names), labels_of(films, self.names)
        loss = finding_loss(torch.from_numpy(answers.logits), torch.from_numpy(labels), self.recipe, self.rates)
        pointing = float(mean_of_known(answers.hits))
        triage = triage_targets(films)
        normal = np.where(triage.any(1), triage[:, 0], np.nan)[:, None]
        return {
            "val_triage_auc": mean_auc(normal, softmax(answers.triage)[:, :1]),
            "val_loss": loss.item(),
            "val_auc": mean_auc(labels, answers.logits),
            "val_pointing": pointing,
        }

    def measure(self, card: dict[str, Any], predict: Predict) -> dict[str, Any]:
        before = self.start.card if self.start else None
        return measured_findings(
            card | {"preprocessing": self.preprocessing},
            predict,
            self.names,
            self.data,
            self.squares,
            before,
            self.peer,
            self.cache / "end",
        )


def _boxes_of(films: Sequence[LabelledFilm], names: Sequence[str], squares: Squares) -> NDArray[np.float32]:
    """Each film's boxes of each finding, as `box_loss` takes them, in shares of its square with context."""
    boxes = np.zeros((len(films), len(names), MOST_BOXES, 4), np.float32)
    for row, film in enumerate(films):
        for name in film.boxes.keys() & names:
            for place, corners in enumerate(squares.corners(row, film.boxes[name][:MOST_BOXES])):
                first, last = (corners - 0.5) * squares.inner_share + 0.5
                boxes[row, names.index(name), place] = *first, *(last - first)
    return boxes


def _findings_to_learn(films: list[LabelledFilm], recipe: Recipe, start: Pack | None) -> list[str]:
    """A starting pack keeps its findings, and gains those of the recipe's `labels` that it lacks."""
    if start is None:
        return _learnable(films, recipe)
    added = [name for name in recipe.labels if name not in start.card.labels]
    if added and start.card.architecture.get("organs"):
        raise UserError("A two-step pack cannot gain findings.")
    return start.card.labels + (_learnable(films, recipe.model_copy(update={"labels": added})) if added else [])


def _learnable(films: list[LabelledFilm], recipe: Recipe) -> list[str]:
    """A finding with no positives is left out of the pack: it would be called unlikely on every film."""
    if not recipe.backbone:
        raise UserError(f"The recipe {recipe.id} names no backbone. Start it from a pack, with --from.")
    if unknown := [name for name in recipe.labels if name not in FINDINGS]:
        raise UserError(f"The recipe's labels must be among {', '.join(FINDINGS)}, not {', '.join(unknown)}.")
    seen = {name: {film.labels.get(name) for film in films} - {None} for name in recipe.labels or FINDINGS}
    if left_out := [name for name, marks in seen.items() if len(marks) < 2 and (marks or recipe.labels)]:
        notify(f"The training films lack positives or negatives of {', '.join(left_out)}, which the pack leaves out.")
    if names := [name for name, marks in seen.items() if len(marks) == 2]:
        return names
    raise UserError("No finding has both positives and negatives among the training films.")
