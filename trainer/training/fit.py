"""From a recipe and data to a finished pack."""

import hashlib
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cxrviewer.analysis.packs.loading import Pack
from cxrviewer.analysis.packs.saving import write_card
from cxrviewer.errors import UserError
from trainer.data import read_data
from trainer.evaluation.figures import scored_by_table
from trainer.evaluation.metrics import figure
from trainer.packs.card_writing import refuse_to_overwrite
from trainer.packs.onnx_export import export_network
from trainer.recipe import Recipe
from trainer.tasks import Task
from trainer.tasks.anatomy_task import AnatomyTask
from trainer.tasks.findings_task import FindingsTask
from trainer.tasks.gate_task import GateTask
from trainer.training.checkpoint import CHECKPOINT, Checkpoint
from trainer.training.hardware import claim_hardware
from trainer.training.loop import Run

CACHE = "cache"


@dataclass(frozen=True)
class Job:
    """A recipe, and what it is run on."""

    recipe: Recipe
    data: Sequence[Path]
    limit: int | None = None
    start: Pack | None = None
    peer: Path | None = None
    teachers: Sequence[Pack] = ()

    def prepare(self, cache: Path) -> tuple[Task, dict[str, Any]]:
        """The task, with its films read, and a description that is equal only for the same run."""
        recipe, start = self.recipe, self.start
        # Neither changes the training, so both may be rewritten when a finished run is exported again.
        run = recipe.model_dump(mode="json", exclude={"description", "known_failures"}) | {"limit": self.limit}
        if recipe.task != "findings":
            task = GateTask if recipe.task == "gate" else AnatomyTask
            return task(recipe, self.data[0], cache, self.limit), run
        data = read_data(self.data, recipe.reading)
        if self.peer:
            # A fault in that table must not wait for the end of the run.
            scored_by_table(self.peer, data, data.splits["test"])
        digest = hashlib.sha256()
        for split, films in data.splits.items():
            for film in films:
                digest.update(repr((split, film.path.name, film.patient, sorted(film.labels.items()))).encode())
        run |= {"data set": digest.hexdigest(), "starting pack": start and start.checksum}
        run |= {"teacher": [teacher.checksum for teacher in self.teachers]}
        return FindingsTask(recipe, data, cache, self.limit, start, self.peer, self.teachers), run


def fit(job: Job, out: Path, resume: bool = False) -> Pack | None:
    """Train in `out`, which then is the pack. Under `torchrun`, only the first process writes and returns it."""
    if not (out / CHECKPOINT).exists():
        refuse_to_overwrite(out)
        # Answers kept from an earlier start may be of other films.
        for memo in ("start", "end"):
            shutil.rmtree(out / CACHE / memo, ignore_errors=True)
    elif not resume:
        raise UserError(f"{out} already holds a run. Add --resume to continue it, or choose another folder.")
    with claim_hardware() as hardware:
        task, description = hardware.leader_first(lambda: job.prepare(out / CACHE))
        run = Run(task, Checkpoint(out / CHECKPOINT, description), hardware)
        trained = run.train()
    if not hardware.leads:
        return None
    training: dict[str, Any] = {
        "films": task.film_count,
        "films_seen": run.progress.films_seen,
        "started_from": job.start and job.start.id,
        "teachers": [teacher.id for teacher in job.teachers],
        "recipe": job.recipe.model_dump(mode="json"),
        "minutes": round(run.progress.seconds / 60, 1),
        "history": [{name: figure(value) for name, value in epoch.items()} for epoch in run.progress.history],
    }
    credits = [*(pack.card.training.data for pack in filter(None, [job.start, *job.teachers])), task.credit]
    training["data"] = "; ".join(dict.fromkeys(part for credit in credits for part in credit.split("; ")))
    about = job.recipe.model_dump(include={"id", "task", "description", "known_failures", "input_size"})
    about |= {"architecture": task.architecture, "preprocessing": job.recipe.preprocessing, "training": training}
    pack = write_card(task.measure(*export_network(trained, about, out)), out)
    # The cache holds patients' films, and a pack's folder gets passed around.
    shutil.rmtree(out / CACHE)
    return pack
