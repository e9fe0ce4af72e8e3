"""Training the anatomy model on outlined lungs and hearts."""

import csv
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from torch.nn import functional

from cxrviewer.analysis.geometry import enlarge
from cxrviewer.analysis.maps.anatomy import ORGANS, anatomy_of
from cxrviewer.errors import UserError
from trainer.data.films import split_folder
from trainer.data.squares import Squares
from trainer.evaluation.answers import Predict
from trainer.evaluation.metrics import counted, figure, mean_of_known
from trainer.recipe import Recipe
from trainer.tasks import augment

MASK_SIDE = 256
REPEATS = 20


class AnatomyTask:
    credit = "The Wingspan set (Dong et al., MICCAI 2018; MIT licence)"

    def __init__(self, recipe: Recipe, data: Path, cache: Path, limit: int | None) -> None:
        self.architecture: dict[str, Any] = {"backbone": recipe.backbone[0], "width": recipe.width}
        self.recipe = recipe
        self.paths = split_folder(data / "images", limit)
        self.film_count = len(self.paths["train"])
        self.repeats = 1 if limit else REPEATS
        self.squares = {
            split: Squares(paths, MASK_SIDE if split == "train" else recipe.input_size, cache).filled()[:]
            for split, paths in self.paths.items()
        }
        try:
            self.masks = {split: np.stack([_mask(data, path) for path in paths]) for split, paths in self.paths.items()}
            rows = csv.DictReader((data / "ctr.csv").read_text(encoding="utf-8-sig").splitlines())
            self.ratios = {row["image"]: float(row["ctr"] or "nan") for row in rows}
        except (OSError, KeyError, ValueError) as error:
            raise UserError(f"{data} needs a mask for each image, and ctr.csv (image, ctr): {error}") from error

    def initialise(self, network: Any) -> None:
        network.head.bias.data = torch.from_numpy(np.bincount(self.masks["train"].ravel())).float().log()

    def epoch(self, random: np.random.Generator) -> NDArray[np.intp]:
        return random.permutation(np.tile(np.arange(self.film_count), self.repeats))

    def batch(self, indices: NDArray[np.intp], size: int) -> tuple[Tensor, ...]:
        count = len(indices)
        films = augment.as_batch(self.squares["train"][indices])
        darkest, brightest = films.amin((2, 3), keepdim=True), films.amax((2, 3), keepdim=True)
        films = 255 * (films - darkest) / (brightest - darkest + 1)
        # All the films come from one provider and are mostly clear: bend them, and cloud their lungs.
        clouds = (augment.resize(torch.randn(count, 1, 7, 7), MASK_SIDE) - 0.2).clamp(0, 1)
        films = films + (0.8 * 255 - films).clamp(min=0) * clouds * augment.uniform(count, -0.5, 0.9).clamp(min=0)
        bend = functional.interpolate(0.035 * torch.randn(count, 2, 4, 4), size=(size, size), mode="bicubic")
        poses = augment.random_poses(count, self.recipe.augmentation)
        grid = augment.sampling_grid(poses, size) + bend.permute(0, 2, 3, 1)
        organs = functional.one_hot(torch.tensor(self.masks["train"][indices]).long(), 1 + len(ORGANS))
        organs = functional.grid_sample(organs[..., 1:].permute(0, 3, 1, 2).float(), grid, align_corners=False)
        films = augment.vary_look(
            functional.grid_sample(films, grid, align_corners=False), self.recipe.augmentation.look
        )
        return films, torch.cat([1 - organs.sum(1, keepdim=True), organs], dim=1)

    def loss(self, outputs: tuple[Tensor, ...], *targets: Tensor) -> Tensor:
        (shares,) = targets
        logits = functional.interpolate(outputs[0], size=shares.shape[2:], mode="bilinear")
        predicted = logits.softmax(1)
        dice = 2 * (predicted * shares).sum((2, 3)) / (predicted + shares).sum((2, 3))
        return functional.cross_entropy(logits, shares) + 1 - dice[:, 1:].mean()

    def validate(self, predict: Predict) -> dict[str, float]:
        dice, ratios, truth = self._compare(predict, "val")
        return {"val_dice": float(dice.mean()), "val_ctr_error": mean_of_known(abs(ratios - truth))}

    def measure(self, card: dict[str, Any], predict: Predict) -> dict[str, Any]:
        dice, ratios, truth = self._compare(predict, "test")
        return card | {
            "test": {
                **{f"dice_{organ.replace(' ', '_')}": figure(mean) for organ, mean in zip(ORGANS, dice, strict=True)},
                "films_given_a_ratio": counted(~np.isnan(ratios)),
                "ratios_compared": int((~np.isnan(ratios - truth)).sum()),
                "mean_ratio_error": figure(mean_of_known(abs(ratios - truth))),
                "mean_ratio_bias": figure(mean_of_known(ratios - truth)),
            }
        }

    def _compare(self, predict: Predict, split: str) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """Each organ's mean Dice, each film's ratio and the authors' ratio for it."""
        (logits,) = predict(self.squares[split])
        organs = np.arange(1, 1 + len(ORGANS))[:, None, None, None]
        ours, theirs = enlarge(logits, MASK_SIDE).argmax(1) == organs, self.masks[split] == organs
        dice = 2 * (ours & theirs).sum((2, 3)) / (ours.sum((2, 3)) + theirs.sum((2, 3)))
        ratios = [anatomy and anatomy.ratio() for anatomy in map(anatomy_of, logits, self.squares[split], strict=True)]
        truth = [self.ratios.get(path.name) for path in self.paths[split]]
        return dice.mean(1), np.array(ratios, dtype=float), np.array(truth, dtype=float)


def _mask(data: Path, image: Path) -> NDArray[np.uint8]:
    with Image.open(data / "masks" / f"{image.stem}.png") as mask:
        return np.asarray(mask.resize((MASK_SIDE, MASK_SIDE), Image.Resampling.NEAREST))
