"""What each command of `cxr-train` does. torch loads only for those that need it."""

import logging
import warnings
from argparse import Namespace
from functools import reduce
from typing import TYPE_CHECKING

from cxrviewer.analysis.packs.card_text import describe
from cxrviewer.analysis.packs.loading import find_pack
from cxrviewer.errors import UserError
from trainer.recipe import Settings, built_in_recipes, load_recipe, overlaid

if TYPE_CHECKING:
    from trainer.data.held_out import DataRequest
    from trainer.training.fit import Job


def recipes(options: Namespace) -> None:
    for name in built_in_recipes():
        print(f"{name:25} {load_recipe(name).description}")


def fit(options: Namespace) -> None:
    job = _job(options)
    from trainer.training.fit import fit

    if pack := fit(job, options.out, options.resume):
        print(describe(pack))


def tune(options: Namespace) -> None:
    job = _job(options)
    from trainer.training.tune import tune

    print(tune(job, options.trials, options.out))


def evaluate(options: Namespace) -> None:
    from trainer.evaluation.evaluate import evaluate
    from trainer.evaluation.html_report import write_report

    evaluation = evaluate(options.model, options.against, _data(options), options.split, options.threshold)
    print(write_report(evaluation, options.out))


def calibrate(options: Namespace) -> None:
    from trainer.packs.recalibration import recalibrate

    print(describe(recalibrate(find_pack(options.pack), _data(options), options.id, options.out)))


def import_model(options: Namespace) -> None:
    from trainer.packs.foreign_weights import ForeignModel
    from trainer.packs.importing import import_model

    labels = options.labels and [label.strip() for label in options.labels.split(",")]
    given = options.size, options.mean, options.deviation, options.preprocessing
    model = ForeignModel(options.file, options.network, labels, *given)
    print(describe(import_model(model, _data(options), options.id, options.out)))


def ensemble(options: Namespace) -> None:
    from trainer.packs.ensemble import join

    about = {"id": options.id, "description": options.description}
    packs = list(map(find_pack, options.packs))
    joined = join(packs, about, _data(options), options.against, options.out, options.smooth_maps, options.leave_out)
    print(describe(joined))


def _data(options: Namespace) -> DataRequest:
    from trainer.data.held_out import DataRequest

    return DataRequest(options.data, _reading(options), options.limit)


def _reading(options: Namespace) -> Settings:
    return {key: value for key in ("uncertain", "agreement") if (value := getattr(options, key))}


def _job(options: Namespace) -> Job:
    changes: Settings = reduce(overlaid, options.set, {"reading": _reading(options)})
    recipe = load_recipe(options.recipe, changes)
    start = find_pack(options.start) if options.start else None
    teachers = list(map(find_pack, options.teacher))
    if (start or teachers) and recipe.task != "findings":
        raise UserError("Only a findings recipe can start or learn from a pack.")
    from trainer.data import kind_of
    from trainer.training.fit import Job

    if start:
        backbones = [member["backbone"] for member in start.card.architecture["members"]]
        # The chest's square is smaller than the film, so a pack that moves to it may keep its scale at another size.
        resized = recipe.chest_crop and "input_size" in recipe.model_fields_set
        changes |= {
            "input_size": recipe.input_size if resized else start.input_size,
            "backbone": backbones,
            "pretrained": False,
        }
        changes |= {"chest_crop": recipe.chest_crop or start.card.preprocessing == "chest-square"}
    if recipe.task == "findings":
        recipe = load_recipe(options.recipe, changes, kind_of(options.data))
    # timm warns that the ImageNet classifier goes unused, which is as meant, and of its own use of torch.
    warnings.filterwarnings("ignore", module="timm")
    logging.getLogger("timm").setLevel(logging.ERROR)
    recipe = recipe.with_epochs(options.epochs or recipe.epochs)
    return Job(recipe, options.data, options.limit, start, getattr(options, "against", None), teachers)
