"""Training the gate: frontal chest or not, which way round, and whose."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from cxrviewer.analysis.gate import KINDS, TRAITS, Gate, Look
from cxrviewer.analysis.pipeline import ADULT_AGE
from cxrviewer.analysis.preprocess import to_square
from cxrviewer.analysis.runtimes.on_cpu import sigmoid, softmax
from trainer import augment
from trainer.answers import Predict
from trainer.data import nih, read_data
from trainer.data.films import SPLITS, split_folder
from trainer.data.squares import Squares
from trainer.metrics import counted
from trainer.recipe import Recipe
from trainer.synthetic import made_up_picture

CACHED_SIDE = 256
# How many of each kind of picture an epoch draws for every 100.
MIX = {"adult": 34, "child": 6, "frontal": 12, "lateral": 12, "other": 28, "detail": 3, "made up": 5}
EPOCH_FILMS = 6400
FALSE_DECLINES = 0.004
FALSE_NOTICES = 0.005


class GateTask:
    credit = (
        f"{nih.CREDIT}; VQA-Med 2019 (Ben Abacha et al., CC BY 4.0; images from NLM MedPix), model-labelled by view"
    )

    def __init__(self, recipe: Recipe, data: Path, cache: Path, limit: int | None) -> None:
        self.recipe = recipe
        self.architecture: dict[str, Any] = {"backbone": recipe.backbone[0], "width": recipe.width}
        self.films = read_data([data / "nih"], recipe.reading).limited(limit).splits
        paths = {kind: split_folder(data / "views" / kind, limit) for kind in KINDS}
        paths["nih"] = {split: [film.path for film in films] for split, films in self.films.items()}
        self.squares = {
            split: {source: Squares(paths[source][split], CACHED_SIDE, cache).filled() for source in paths}
            for split in SPLITS
        }
        self.film_count = sum(map(len, self.squares["train"].values()))
        self.children = {
            split: np.array([film.age for film in films], float) < ADULT_AGE for split, films in self.films.items()
        }
        self.epoch_films = limit or EPOCH_FILMS

    def initialise(self, network: Any) -> None:
        network.answers.weight.data.zero_()

    def epoch(self, random: np.random.Generator) -> NDArray[np.intp]:
        return random.choice(len(MIX), self.epoch_films, p=np.array(list(MIX.values())) / 100).astype(np.intp)

    def batch(self, indices: NDArray[np.intp], size: int) -> tuple[Tensor, ...]:
        pictures, kinds, facts = zip(*(self._draw(list(MIX)[index]) for index in indices), strict=True)
        count, frontal = len(indices), torch.tensor(kinds) == 0
        poses = augment.random_poses(count, self.recipe.augmentation)
        films = augment.vary_look(augment.warp(torch.stack(pictures), poses, size), self.recipe.augmentation.look)
        # Every kind is turned, inverted and mirrored alike, so that none of these says anything about the kind.
        turns = torch.randint(1, 4, (count,)) * (torch.rand(count) < 0.3)
        negative, mirrored = augment.sometimes(count, 0.2), augment.sometimes(count, 0.35)
        films = torch.where(negative, 255 - films, films)
        films = torch.where(mirrored, films.flip(-1), films)
        films = torch.stack([film.rot90(int(turn), (1, 2)) for film, turn in zip(films, turns, strict=True)])
        traits = torch.column_stack([negative.flatten(), mirrored.flatten(), torch.tensor(facts)])
        # The viewer reads the other traits only once the film is upright and positive.
        traits[(turns > 0) | negative.flatten(), 1:] = torch.nan
        traits[~frontal] = torch.nan
        return films, torch.tensor(kinds), turns, traits

    def _draw(self, source: str) -> tuple[Tensor, int, tuple[float, float]]:
        """A picture, its kind, and whether it is a child's and AP (NaN where unknown)."""
        unknown = (np.nan, np.nan)
        if source == "made up":
            return made_up_picture(CACHED_SIDE), KINDS.index("other"), unknown
        if source in KINDS:
            squares = self.squares["train"][source]
            return augment.as_batch(squares[[_any_below(len(squares))]])[0], KINDS.index(source), unknown
        wanted = np.flatnonzero(self.children["train"] == (source == "child"))
        index = wanted[_any_below(len(wanted))] if len(wanted) else 0
        picture = augment.as_batch(self.squares["train"]["nih"][[index]])
        if source == "detail":
            # A corner of a chest (a shoulder, a stretch of ribs) has NIH's look but is not a chest film.
            side = CACHED_SIDE // 4 + _any_below(CACHED_SIDE // 5)
            top, left = _any_below(CACHED_SIDE - side), _any_below(CACHED_SIDE - side)
            detail = picture[..., top : top + side, left : left + side]
            return augment.resize(detail, CACHED_SIDE)[0], KINDS.index("other"), unknown
        return picture[0], 0, (float(self.children["train"][index]), float(self.films["train"][index].view == "AP"))

    def loss(self, outputs: tuple[Tensor, ...], *targets: Tensor) -> Tensor:
        kinds, turns, traits = targets
        turn_losses = functional.cross_entropy(outputs[1], turns, reduction="none") * (kinds == 0)
        trait_losses = functional.binary_cross_entropy_with_logits(outputs[2], traits.nan_to_num(), reduction="none")
        return (
            functional.cross_entropy(outputs[0], kinds, label_smoothing=0.02)
            + turn_losses.mean()
            + (trait_losses * ~traits.isnan()).sum(1).mean()
        )

    def _outputs(self, predict: Predict, squares: NDArray[np.uint8]) -> list[NDArray[np.float32]]:
        return predict(np.stack([to_square(square, self.recipe.input_size) for square in squares]))

    def validate(self, predict: Predict) -> dict[str, float]:
        return {
            f"val_{source}_passed": float(np.mean(self._outputs(predict, squares[:400])[0].argmax(1) == 0))
            for source, squares in self.squares["val"].items()
        }

    def measure(self, predict: Predict) -> dict[str, Any]:
        kinds, _, traits = self._outputs(predict, self.squares["val"]["nih"][:])
        chances = dict(zip(TRAITS, sigmoid(traits).T, strict=True))
        adults = chances["child"][~self.children["val"]]
        thresholds = {
            "frontal": float(np.quantile(softmax(kinds)[:, 0], FALSE_DECLINES).clip(0.5, 0.9)),
            "negative": 0.5,
            "mirrored": float(np.quantile(chances["mirrored"], 1 - FALSE_NOTICES).clip(0.5, 0.99)),
            "child": float(np.quantile(adults, 1 - 2 * FALSE_NOTICES).clip(0.5, 0.99)),
            "ap": 0.5,
        }
        gate = Gate(self.recipe.input_size, thresholds, lambda square: [part[0] for part in predict(square[None])])
        return {"thresholds": thresholds, "test": self._test(gate)}

    def _test(self, gate: Gate) -> dict[str, Any]:
        squares = {source: cached[:] for source, cached in self.squares["test"].items()}
        children = self.children["test"]
        looks = {source: [gate.look(square) for square in squares[source]] for source in squares}
        passed = {source: np.array([look.kind == "frontal" for look in looks[source]]) for source in looks}
        sample = [*squares["nih"][::5], *squares["frontal"]]
        turned = [gate.look(np.rot90(square, 1 + n % 3)).turns == 1 + n % 3 for n, square in enumerate(sample)]
        bedside = np.array([film.view == "AP" for film in self.films["test"]])
        as_filed = looks["nih"] + looks["frontal"]
        return {
            "nih_frontals_passed": counted(passed["nih"]),
            "bedside_frontals_passed": counted(passed["nih"][bedside]),
            "other_hospitals_frontals_passed": counted(passed["frontal"]),
            "laterals_declined": counted(~passed["lateral"]),
            "other_images_declined": counted(~passed["other"]),
            "rotations_corrected": counted(np.array(turned)),
            "negatives_corrected": counted(_show("negative", [gate.look(255 - square) for square in sample])),
            "films_corrected_as_filed": counted(_show("negative", as_filed) | [look.turns > 0 for look in as_filed]),
            "mirrored_films_noticed": counted(_show("mirrored", [gate.look(square[:, ::-1]) for square in sample])),
            "films_called_mirrored_as_filed": counted(_show("mirrored", as_filed)),
            "children_noticed": counted(_show("child", looks["nih"])[children]),
            "adults_called_children": counted(_show("child", looks["nih"])[~children]),
            "ap_told_from_pa": counted(_show("ap", looks["nih"]) == bedside),
        }


def _any_below(count: int) -> int:
    return int(torch.randint(count, ()))


def _show(trait: str, looks: list[Look]) -> NDArray[np.bool_]:
    return np.array([trait in look.traits for look in looks])
