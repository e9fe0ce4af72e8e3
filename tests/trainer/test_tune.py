import csv

import pytest

from tests.trainer.made_up_sets import TINY
from trainer.recipe import load_recipe
from trainer.training import loop, tune


def trials(folder):
    return [row | {"minutes": ""} for row in csv.DictReader((folder / "trials.csv").read_text().splitlines())]


def test_a_stopped_search_ends_as_an_unbroken_one_does(nih, tmp_path, train, monkeypatch):
    def search(out, count, **settings):
        options = "--data", nih, "--out", tmp_path / out, "--trials", count, "--limit", 32, "--epochs", 2
        return train("tune", "densenet-focal", *options, **TINY | settings)

    monkeypatch.setattr(tune, "RANDOM_TRIALS", 2)
    assert search("unbroken", 4)[0] == 0
    found = trials(tmp_path / "unbroken")
    assert len({(row["learning_rate"], row["focal_alpha"], row["focal_gamma"]) for row in found}) == 4
    best, recipe = max(found, key=lambda row: float(row["val_auc"])), load_recipe(str(tmp_path / "unbroken/best.toml"))
    assert (recipe.focal_gamma, recipe.input_size) == (float(best["focal_gamma"]), 64)

    learn, left = loop.Run._learn, iter(range(6, -99, -1))
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop.Run, "_learn", lambda *arguments: learn(*arguments) + 0 / next(left))
    with pytest.raises(ZeroDivisionError):
        search("stopped", 3)
    assert trials(tmp_path / "stopped") == found[:1]
    assert search("stopped", 4)[0] == 0 and trials(tmp_path / "stopped") == found
    assert "another batch_size" in search("stopped", 5, batch_size=8)[1]


def test_the_search_closes_in_on_what_did_well():
    tried = []
    for _ in range(30):
        settings = tune._suggest(tried, tune.RATE, seed=0)
        tried.append(settings | {"val_auc": 0.9 - abs(settings["learning_rate"] ** 0.1 - 1e-4**0.1)})
    assert sum(3e-5 < trial["learning_rate"] < 3e-4 for trial in tried[10:]) >= 11
