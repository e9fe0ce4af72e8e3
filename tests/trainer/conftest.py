import json

import pytest

from tests.trainer.made_up_sets import TINY, make_nih
from trainer.command_line import main
from trainer.recipe import load_recipe
from trainer.training.fit import Job, fit


@pytest.fixture
def nih(tmp_path):
    return make_nih(tmp_path / "nih")


@pytest.fixture(scope="session")
def learned(tmp_path_factory):
    """A tiny pack that has learned the made-up NIH set, and that set."""
    folder = tmp_path_factory.mktemp("learned")
    recipe = load_recipe("fast", TINY | {"id": "<b>$tiny$", "epochs": 14, "learning_rate": 8e-3})
    return fit(Job(recipe, [make_nih(folder / "nih")]), folder / "run"), folder / "nih"


def set_options(settings):
    return [
        part
        for key, value in settings.items()
        for part in ("--set", f"{key}={json.dumps(value, separators=(',', '='))}")
    ]


@pytest.fixture
def train(capsys):
    """Runs `cxr-train`, with keywords as --set. Gives the status, and all that it printed."""

    def train(*arguments, **settings):
        status = main([*map(str, arguments), *set_options(settings)])
        return status, "".join(capsys.readouterr())

    return train
