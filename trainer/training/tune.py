"""Optuna's TPE over the learning rate and the focal loss's alpha and gamma, for the best mean AUC on `val`."""

import csv
import json
import math
import shutil
import sys
from pathlib import Path
from typing import Any

import optuna
import tomli_w
from optuna.distributions import BaseDistribution, FloatDistribution
from optuna.trial import TrialState

from cxrviewer.errors import UserError
from cxrviewer.files import write_whole
from trainer.evaluation.metrics import figure
from trainer.tasks import Task
from trainer.training.checkpoint import CHECKPOINT, Checkpoint, refuse_changes
from trainer.training.fit import CACHE, Job
from trainer.training.hardware import Hardware, claim_hardware
from trainer.training.loop import Diverged, Run

RATE: dict[str, BaseDistribution] = {"learning_rate": FloatDistribution(1e-5, 1e-2, log=True)}
FOCAL = {"focal_alpha": FloatDistribution(0.1, 1, log=True), "focal_gamma": FloatDistribution(1, 5, log=True)}
RANDOM_TRIALS = 5
Trial = dict[str, Any]


def tune(job: Job, count: int, out: Path) -> str:
    """Goes on from what `out` holds, in the middle of a trial too. Returns an account of the best."""
    if job.recipe.task != "findings":
        raise UserError("Only a findings recipe can be tuned.")
    space = RATE | (FOCAL if job.recipe.loss == "focal" else {})
    record = out / "search.json"
    with claim_hardware() as hardware:
        task, description = hardware.leader_first(lambda: job.prepare(out / CACHE))
        search: dict[str, Any] = {"run": description, "trials": []}
        if record.exists():
            search = json.loads(record.read_text("utf-8"))
        refuse_changes(description, search["run"], out)
        trials = search["trials"]
        while len(trials) < count:
            settings = _suggest(trials, space, job.recipe.seed)
            task.recipe = job.recipe.model_copy(update=settings)
            checkpoint = Checkpoint(out / f"{len(trials) + 1}-{CHECKPOINT}", description | settings)
            trials.append({"trial": len(trials) + 1, **settings, **_try(task, checkpoint, hardware)})
            if hardware.leads:
                print("  ".join(f"{name} {value}" for name, value in trials[-1].items()), file=sys.stderr)
                write_whole(record, json.dumps(search).encode(), overwrite=True)
                checkpoint.path.unlink(missing_ok=True)
                _write_table(trials, out)
    if not hardware.leads:
        return ""
    shutil.rmtree(out / CACHE)
    _write_table(trials, out)
    best = max(trials, key=lambda trial: trial["val_auc"] or 0)
    if best["val_auc"] is None:
        raise UserError(f"No trial gave an AUC on val: see {out / 'trials.csv'}.")
    recipe = job.recipe.model_dump(mode="json") | {name: best[name] for name in space}
    (out / "best.toml").write_text(tomli_w.dumps(recipe), "utf-8")
    return (
        f"Trial {best['trial']} of {len(trials)} did best: {best['val_auc']} on val. Its recipe is {out / 'best.toml'}."
    )


def _suggest(trials: list[Trial], space: dict[str, BaseDistribution], seed: int) -> dict[str, float]:
    """Depends only on the trials so far, so a stopped search suggests the same again and finds its checkpoint."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=seed * 1000 + len(trials))
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for trial in trials:
        # One that diverged counts as chance, which steers the search away from it.
        settings, auc = {name: trial[name] for name in space}, trial["val_auc"] or 0.5
        study.add_trial(optuna.create_trial(state=TrialState.COMPLETE, params=settings, distributions=space, value=auc))
    return {name: float(f"{value:.4g}") for name, value in study.ask(space).params.items()}


def _try(task: Task, checkpoint: Checkpoint, hardware: Hardware) -> Trial:
    run = Run(task, checkpoint, hardware)
    try:
        run.train()
        auc, state = hardware.from_leader(lambda: task.validate(run.predict)["val_auc"]), "complete"
    except Diverged:
        auc, state = math.nan, "diverged"
    minutes = round(run.progress.seconds / 60, 1)
    return {"val_auc": figure(auc), "state": state, "epochs": len(run.progress.history), "minutes": minutes}


def _write_table(trials: list[Trial], out: Path) -> None:
    with (out / "trials.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, list(trials[0]))
        table.writeheader()
        table.writerows(trials)
