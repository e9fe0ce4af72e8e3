"""From a recipe and a data folder to a finished pack."""

import logging
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import numpy as np

from cxrviewer.analysis.packs import CARD, FORMAT_VERSION, Pack
from cxrviewer.analysis.preprocess import PREPROCESSING
from cxrviewer.analysis.runtime import OnnxRuntime
from trainer.errors import TrainingError
from trainer.export import write_card, write_network
from trainer.loop import train
from trainer.metrics import figure
from trainer.recipe import Recipe
from trainer.tasks import Task
from trainer.tasks.anatomy import AnatomyTask
from trainer.tasks.findings import FindingsTask
from trainer.tasks.gate import GateTask

TASKS: dict[str, Callable[[Recipe, Path, Path, int | None], Task]] = {
    "findings": FindingsTask,
    "gate": GateTask,
    "anatomy": AnatomyTask,
}


def fit(recipe: Recipe, data: Path, out: Path, limit: int | None = None, resume: bool = False) -> Pack:
    """Train in `out`, which then is the pack: the checkpoint and the cache lie beside its three files."""
    checkpoint = out / "checkpoint.pt"
    # timm warns that the ImageNet classifier goes unused, which is as meant.
    logging.getLogger("timm").setLevel(logging.ERROR)
    if recipe.task not in TASKS:
        raise TrainingError(f"The recipe's task must be one of {', '.join(TASKS)}, not {recipe.task}.")
    if checkpoint.exists() and not resume:
        raise TrainingError(f"{out} already holds a run. Add --resume to continue it, or choose another folder.")
    if (out / CARD).exists() and not checkpoint.exists():
        raise TrainingError(f"{out} already holds a pack. Choose another folder.")
    task = TASKS[recipe.task](recipe, data, out / "cache", limit)
    trained, progress = train(task, recipe, {**asdict(recipe), "limit": limit}, checkpoint)
    card = {
        "format_version": FORMAT_VERSION,
        "id": recipe.id,
        "task": recipe.task,
        "description": recipe.description,
        "architecture": task.architecture,
        "input_size": recipe.input_size,
        "preprocessing": PREPROCESSING,
        "training": {
            "data": task.credit,
            "films": task.film_count,
            "recipe": asdict(recipe),
            "minutes": round(progress.seconds / 60, 1),
            "history": [{name: figure(value) for name, value in epoch.items()} for epoch in progress.history],
        },
        "checksums": write_network(trained, recipe.input_size, out),
    }
    # Calibration and figures come from the exported files, run as the viewer runs them.
    runtime = OnnxRuntime(Pack(out, card))
    card |= task.measure(lambda squares: [np.stack(output) for output in zip(*map(runtime, squares), strict=True)])
    return write_card(card, out)
