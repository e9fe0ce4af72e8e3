"""The loop alone, without the export."""

import math
import subprocess
import sys

import pytest
import torch

from cxrviewer.analysis.networks.definitions import FindingNetwork
from cxrviewer.analysis.packs.loading import open_pack
from cxrviewer.errors import UserError
from tests.trainer.conftest import set_options
from tests.trainer.made_up_sets import TINY
from trainer.recipe import load_recipe
from trainer.training import loop
from trainer.training.checkpoint import Checkpoint
from trainer.training.fit import Job
from trainer.training.hardware import Hardware
from trainer.training.optimising import PlateauWatch, freeze

PHASES = [{"epochs": 2, "frozen_stages": 2}, {"epochs": 2, "rate_factor": 0.5, "epoch_share": 0.7}]


@pytest.fixture
def new_run(nih, tmp_path):
    def new_run(name="run", **settings):
        task, description = Job(load_recipe("fast", TINY | {"epochs": 2} | settings), [nih]).prepare(tmp_path / "cache")
        return loop.Run(task, Checkpoint(tmp_path / f"{name}.pt", description), Hardware(torch.device("cpu")))

    return new_run


def same_weights(first, second):
    return all(map(torch.equal, first.state_dict().values(), second.state_dict().values(), strict=True))


@pytest.mark.parametrize("steps", [2, 4, 8, 9])
def test_a_run_that_was_stopped_ends_as_an_unbroken_one_does(new_run, monkeypatch, steps):
    settings = {"phases": PHASES, "patience": 2, "schedule": "plateau", "plateau_patience": 1}
    unbroken, learn, left = new_run("unbroken", **settings), loop.Run._learn, iter(range(steps, -99, -1))
    unbroken.train()
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop.Run, "_learn", lambda *arguments: learn(*arguments) + 0 / next(left))
    with pytest.raises(ZeroDivisionError):
        new_run(**settings).train()
    resumed = new_run(**settings)
    assert resumed.progress.films_seen == 16 * steps
    assert same_weights(resumed.train(), unbroken.result) and resumed.progress.history == unbroken.progress.history


def test_changed_labels_are_not_resumed(new_run, nih):
    new_run(epochs=1).train()
    table = nih / "Data_Entry_2017_v2020.csv"
    table.write_text(table.read_text().replace("Mass", "Cardiomegaly", 1))
    with pytest.raises(UserError, match="another data set"):
        new_run(epochs=1)


def test_early_stopping_goes_back_to_the_best_epoch(new_run, monkeypatch):
    run, losses, weights = new_run(epochs=9, patience=2, least_gain=0.01), iter([3, 2, 1.995, 2.5]), []

    def validate(predict):
        weights.append(run.result.head.weight.clone())
        return {"val_loss": next(losses)}

    monkeypatch.setattr(run.task, "validate", validate)
    assert torch.equal(run.train().head.weight, weights[1]) and len(weights) == 4


def test_the_rate_falls_on_a_plateau_only():
    recipe, watch, rates = load_recipe("two-step-swin"), PlateauWatch(), []
    for loss in (3, 2, 2, 2, 2, 2, 1, math.nan):
        watch.improved({"val_loss": loss}, recipe)
        rates.append(1000 * watch.rate(0.5, recipe))
    assert rates == pytest.approx([1, 1, 1, 0.9, 0.9, 0.81, 0.81, 0.81])


@pytest.mark.parametrize(("phases", "stays"), [(PHASES[:1], True), (PHASES, False)])
def test_frozen_layers_learn_only_once_unfrozen(new_run, phases, stays):
    run = new_run(phases=phases, averaging=False)
    backbone = run.network.members[0].backbone
    watched = backbone.conv_stem.weight, backbone.bn1.running_mean
    before, head = [tensor.clone() for tensor in watched], run.network.head.weight.clone()
    run.train()
    assert list(map(torch.equal, before, watched, strict=True)) == [stays] * 2 and not torch.equal(
        head, run.network.head.weight
    )


@pytest.mark.parametrize("width", [0, 16])
@pytest.mark.parametrize("backbone", ["densenet121", "legacy_xception", "swin_tiny_patch4_window7_224", "test_vit"])
def test_any_kind_of_timm_backbone_gives_maps_and_can_be_partly_frozen(backbone, width):
    network = FindingNetwork([{"backbone": backbone, "width": width, "softening": 0}], labels=3, size=64)
    freeze(network, 2)
    learning = [parameter.requires_grad for parameter in network.parameters()][1:]
    assert not learning[0] and learning[-10] and learning == sorted(learning)
    logits, maps, _ = network(255 * torch.rand(2, 1, 64, 64))
    assert maps.shape[:2] == (2, 3) and maps.shape[2] == maps.shape[3] > 1 and logits.shape == (2, 3)


@pytest.mark.parametrize("drop_path", [0, 0.5])
def test_blocks_are_dropped_in_training_only(new_run, drop_path):
    network = new_run(backbone="efficientnet_b0", dropout=0, drop_path=drop_path).network
    films = 255 * torch.rand(4, 1, 64, 64)
    assert torch.equal(network.train()(films)[0], network(films)[0]) == (not drop_path)
    assert torch.equal(network.eval()(films)[0], network(films)[0])


@pytest.mark.parametrize("precision", [torch.bfloat16, torch.float16])
def test_mixed_precision_stays_near_full(new_run, monkeypatch, precision):
    losses = []
    for each in (torch.float32, precision):
        monkeypatch.setattr(Hardware, "precision", each)
        (run := new_run(str(each), epochs=1, epoch_share=0.5, watched_films=4)).train()
        losses.append(run.progress.history[0]["loss"])
    assert losses[0] != losses[1] == pytest.approx(losses[0], rel=0.1)


def test_two_processes_train_one_pack(nih, tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    torchrun += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", "-m", "trainer"]
    settings = TINY | {"learning_rate": 8e-3, "phases": [{"epochs": 1, "frozen_stages": 1}, {"epochs": 13}]}
    command = ["fit", "fast", "--data", nih, "--out", tmp_path / "run", *set_options(settings)]
    done = subprocess.run([*torchrun, *command], capture_output=True, text=True, timeout=600, check=False)
    assert done.returncode == 0, done.stderr
    card = open_pack(tmp_path / "run").card
    assert done.stdout.count("mean AUC:") == 1 and card.training.films_seen == 14 * 64
    assert card.test["findings"]["Mass"]["auc"] > 0.9
