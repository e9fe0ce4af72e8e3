"""Training the gate: where the chest is, whether it is a readable frontal one, which way round, and whose."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from cxrviewer.analysis.cautions import ADULT_AGE
from cxrviewer.analysis.gate import Gate, GateVerdict
from cxrviewer.analysis.gate_outputs import KINDS, TRAITS
from cxrviewer.analysis.maps.anatomy import anatomy_of
from cxrviewer.analysis.packs.card import GateThresholds
from cxrviewer.analysis.packs.loading import find_pack
from cxrviewer.analysis.preprocess import Greys, to_square
from cxrviewer.analysis.runtimes.on_cpu import Floats, OnnxRuntime, sigmoid
from trainer.data import nih, read_data
from trainer.data.films import SPLITS, limited, split_folder
from trainer.data.squares import MOST_READERS, Squares
from trainer.evaluation.answers import Predict
from trainer.evaluation.metrics import counted
from trainer.recipe import Recipe
from trainer.tasks import augment, scenes
from trainer.tasks.made_up_pictures import made_up_picture
from trainer.tasks.spoiling import spoil

CACHED_SIDE = 256
VIEWS = ("frontal", "lateral", "other")
# How many of each kind of picture an epoch draws for every 100.
MIX = {"adult": 58, "child": 6, "frontal": 7, "lateral": 7, "other": 17, "detail": 2, "made up": 3}
MOST_NIH_FILMS = 8000
MADE_UP_PICTURES = 600
EPOCH_FILMS = 64_000
USUAL_LUNGS = (-0.75, 0.75, -0.75, 0.5)
PLACE_WEIGHT = 12
FALSE_DECLINES = 0.004
FALSE_NOTICES = 0.005


class GateTask:
    credit = (
        f"{nih.CREDIT}; VQA-Med 2019 (Ben Abacha et al., CC BY 4.0; images from NLM MedPix), model-labelled by view"
    )

    def __init__(self, recipe: Recipe, data: Path, cache: Path, limit: int | None) -> None:
        self.recipe = recipe
        self.architecture: dict[str, Any] = {
            "backbone": recipe.backbone[0],
            "width": recipe.width,
            "size": recipe.input_size,
        }
        self.films = read_data([data / "nih"], recipe.reading).limited(limit or MOST_NIH_FILMS).splits
        paths = {view: split_folder(data / "views" / view, limit) for view in VIEWS}
        paths["nih"] = {split: [film.path for film in films] for split, films in self.films.items()}
        self.squares = {
            split: {source: Squares(paths[source][split], CACHED_SIDE, cache).filled()[:] for source in paths}
            for split in SPLITS
        }
        self.film_count = sum(map(len, self.squares["train"].values()))
        self.children = {
            split: np.array([film.age for film in films], float) < ADULT_AGE for split, films in self.films.items()
        }
        self.epoch_films = limit or EPOCH_FILMS
        self._pool_pictures(min(limit or MADE_UP_PICTURES, MADE_UP_PICTURES))

    def _pool_pictures(self, made_up: int) -> None:
        """All training pictures in one array, NIH's first, each with its source and what is known of it."""
        random, own = np.random.default_rng(self.recipe.seed), self.squares["train"]
        pools = {
            "adult": own["nih"],
            **{view: own[view] for view in VIEWS},
            "detail": np.stack([_detail(square, random) for square in limited(list(own["nih"]), made_up)]),
            "made up": np.stack([made_up_picture(CACHED_SIDE, random) for _ in range(made_up)]),
        }
        self.pictures = np.concatenate(list(pools.values()))
        self.sources = np.repeat(list(pools), list(map(len, pools.values())))
        self.sources[np.flatnonzero(self.children["train"])] = "child"
        frontal = np.isin(self.sources, ["adult", "child", "frontal"])
        self.kinds = np.where(frontal, 0, np.where(self.sources == "lateral", 1, KINDS.index("other")))
        self.facts = np.full((len(self.pictures), 2), np.nan, np.float32)
        self.facts[: len(own["nih"])] = np.transpose(
            [self.children["train"], [film.view == "AP" for film in self.films["train"]]]
        )
        self.lungs = np.full((len(self.pictures), 4), np.nan, np.float32)
        self.lungs[frontal] = _model_labelled_lungs(self.pictures[frontal])
        self.chests, self.backdrops = np.flatnonzero(self.kinds < 2), np.flatnonzero(self.sources == "made up")

    def initialise(self, network: Any) -> None:
        network.answers.weight.data.zero_()

    def epoch(self, random: np.random.Generator) -> NDArray[np.intp]:
        names, source_of, counts = np.unique(self.sources, return_inverse=True, return_counts=True)
        chances = (np.array([MIX[name] for name in names]) / counts)[source_of]
        return random.choice(len(chances), self.epoch_films, p=chances / chances.sum()).astype(np.intp)

    def batch(self, indices: NDArray[np.intp], size: int) -> tuple[Tensor, ...]:
        count, random = len(indices), np.random.default_rng(indices)
        films = augment.as_batch(self.pictures[indices])
        neighbours, backdrops = (
            augment.as_batch(self.pictures[random.choice(pool, 16)])[torch.randint(16, (count,))]
            for pool in (self.chests, self.backdrops)
        )
        extents, kinds = torch.tensor(self.lungs[indices]), torch.tensor(self.kinds[indices])
        outlined = ~extents[:, 0].isnan()
        lungs = list(torch.where(outlined[:, None], extents, torch.tensor(USUAL_LUNGS)).T.reshape(4, count, 1, 1, 1))
        spoiled = spoil(films, lungs, outlined.view(-1, 1, 1, 1), kinds)
        # Every kind is turned, inverted and mirrored alike, so that none of these says anything about the kind.
        turns = torch.randint(1, 4, (count,)) * (torch.rand(count) < 0.2)
        negative, mirrored = augment.sometimes(count, 0.13), augment.sometimes(count, 0.3)
        films, place = scenes.compose(spoiled, lungs, neighbours, backdrops, negative, size, self.recipe.augmentation)
        films = torch.where(mirrored, films.flip(-1), films)
        place[:, 0] *= 1 - 2 * mirrored.flatten()
        for turn in (1, 2, 3):
            films = torch.where((turns >= turn).view(-1, 1, 1, 1), films.rot90(1, (2, 3)), films)
            place = torch.where((turns >= turn)[:, None], place[:, [1, 0, 2]] * torch.tensor([1, -1, 1]), place)
        place[((kinds == 0) & ~outlined) | (spoiled.kinds == KINDS.index("several"))] = torch.nan
        traits = torch.column_stack(
            [negative.flatten(), mirrored.flatten(), torch.tensor(self.facts[indices]), spoiled.cuts]
        )
        # The viewer reads the other traits only once the film is upright and positive.
        traits[(turns > 0) | negative.flatten() | (spoiled.kinds > 0), 1:] = torch.nan
        traits[kinds > 0] = torch.nan
        return films, spoiled.kinds, torch.where(kinds == 0, turns, -1), traits, place

    def loss(self, outputs: tuple[Tensor, ...], *targets: Tensor) -> Tensor:
        kinds, turns, traits, place = targets
        trait_losses = functional.binary_cross_entropy_with_logits(outputs[2], traits.nan_to_num(), reduction="none")
        misses = (outputs[3] - place.nan_to_num()).abs() * ~place.isnan() * torch.where(kinds == 0, 1, 0.2)[:, None]
        return (
            functional.cross_entropy(outputs[0], kinds, label_smoothing=0.02)
            + functional.cross_entropy(outputs[1], turns, ignore_index=-1, reduction="none").mean()
            + (trait_losses * ~traits.isnan()).sum(1).mean()
            + PLACE_WEIGHT * misses.mean()
        )

    def validate(self, predict: Predict) -> dict[str, float]:
        size = self.recipe.input_size
        kinds = {
            source: predict(np.stack([to_square(each, size) for each in squares[:400]]))[0]
            for source, squares in self.squares["val"].items()
        }
        return {f"val_{source}_passed": float(np.mean(logits.argmax(1) == 0)) for source, logits in kinds.items()}

    def measure(self, card: dict[str, Any], predict: Predict) -> dict[str, Any]:
        latest: list[Floats] = []

        def runtime(square: Greys) -> list[Floats]:
            latest[:] = (part[0] for part in predict(square[None]))
            return latest

        lenient = Gate(
            self.recipe.input_size, GateThresholds(frontal=0, negative=0.5, mirrored=1, child=1, ap=1), runtime
        )
        verdicts, logits = zip(
            *((lenient.judge(square), latest[2]) for square in self.squares["val"]["nih"]), strict=True
        )
        chances = dict(zip(TRAITS, sigmoid(np.array(logits)).T, strict=True))

        def rarely_reached(values: Floats, share: float) -> float:
            return float(np.quantile(values, 1 - share).clip(0.5, 0.99))

        thresholds = GateThresholds(
            frontal=float(np.quantile([verdict.frontal for verdict in verdicts], FALSE_DECLINES).clip(0.3, 0.8)),
            contrast=min(20, float(np.quantile([each.contrast or 255 for each in verdicts], FALSE_DECLINES / 2))),
            negative=0.5,
            mirrored=rarely_reached(chances["mirrored"], FALSE_NOTICES),
            child=rarely_reached(chances["child"][~self.children["val"]], 2 * FALSE_NOTICES),
            ap=0.5,
            apex_cut=0.7,
            angle_cut=0.7,
        )
        return card | {"thresholds": thresholds, "test": self._test(Gate(self.recipe.input_size, thresholds, runtime))}

    def _test(self, gate: Gate) -> dict[str, Any]:
        squares = self.squares["test"]
        children = self.children["test"]
        verdicts = {source: [gate.judge(square) for square in squares[source]] for source in squares}
        passed = {source: np.array([verdict.kind == "frontal" for verdict in verdicts[source]]) for source in verdicts}
        sample = [*squares["nih"][::5], *squares["frontal"]]
        turned = [gate.judge(np.rot90(square, 1 + n % 3)).chest.turns == 1 + n % 3 for n, square in enumerate(sample)]
        bedside = np.array([film.view == "AP" for film in self.films["test"]])
        as_filed = verdicts["nih"] + verdicts["frontal"]
        return {
            "nih_frontals_passed": counted(passed["nih"]),
            "bedside_frontals_passed": counted(passed["nih"][bedside]),
            "other_hospitals_frontals_passed": counted(passed["frontal"]),
            "laterals_declined": counted(~passed["lateral"]),
            "other_images_declined": counted(~passed["other"]),
            "rotations_corrected": counted(np.array(turned)),
            "negatives_corrected": counted(_show("negative", [gate.judge(255 - square) for square in sample])),
            "films_corrected_as_filed": counted(
                _show("negative", as_filed) | [verdict.chest.turns > 0 for verdict in as_filed]
            ),
            "mirrored_films_noticed": counted(_show("mirrored", [gate.judge(square[:, ::-1]) for square in sample])),
            "films_called_mirrored_as_filed": counted(_show("mirrored", as_filed)),
            "films_called_cut_as_filed": counted(_show("apex_cut", as_filed) | _show("angle_cut", as_filed)),
            "children_noticed": counted(_show("child", verdicts["nih"])[children]),
            "adults_called_children": counted(_show("child", verdicts["nih"])[~children]),
            "ap_told_from_pa": counted(_show("ap", verdicts["nih"]) == bedside),
        }


def _show(trait: str, verdicts: list[GateVerdict]) -> NDArray[np.bool_]:
    return np.array([trait in verdict.traits for verdict in verdicts])


def _detail(square: NDArray[np.uint8], random: np.random.Generator) -> NDArray[np.uint8]:
    """A shoulder or a stretch of ribs has NIH's look, but is no chest film."""
    side = CACHED_SIDE // 4 + random.integers(CACHED_SIDE // 5)
    top, left = random.integers(CACHED_SIDE - side, size=2)
    return to_square(square[top : top + side, left : left + side], CACHED_SIDE).astype(np.uint8)


def _model_labelled_lungs(squares: NDArray[np.uint8]) -> list[tuple[float, ...]]:
    """The lungs' left, right, top and bottom, from -1 to 1, by the anatomy pack. NaN where it is in doubt."""
    pack = find_pack("anatomy", "anatomy")
    runtime = OnnxRuntime(pack, threads=1)

    def extents(square: Greys) -> tuple[float, ...]:
        small = to_square(square, pack.input_size)
        anatomy = anatomy_of(runtime(small)[0], small)
        if not (anatomy and anatomy.lungs_are_plausible() and anatomy.stray_share < 0.15 and anatomy.aeration > 0.4):
            return (np.nan,) * 4
        points = 2 * np.concatenate([anatomy.right_lung, anatomy.left_lung]) - 1
        return tuple(np.stack([points.min(0), points.max(0)]).T.ravel())

    with ThreadPoolExecutor(min(MOST_READERS, os.cpu_count() or 1)) as pool:
        return list(pool.map(extents, squares))
