"""The trainer's throughput beside a plain PyTorch loop, and its memory on a large set. On an idle machine:

python -m tests.benchmarks.training speed NIH_FOLDER
python -m tests.benchmarks.training memory NIH_FOLDER
"""

import resource
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import timm
import torch
from PIL import Image
from torchvision import transforms

from tests.trainer.made_up_sets import NIH_COLUMNS, save_table
from trainer.data import read_data
from trainer.data.films import labels_of
from trainer.data.label_names import NIH_FINDINGS
from trainer.recipe import Reading, load_recipe
from trainer.training.checkpoint import Checkpoint
from trainer.training.fit import Job
from trainer.training.hardware import claim_hardware
from trainer.training.loop import Run

# Each recipe with its timed steps. Both loops use its backbone, size and batch, with nothing frozen.
RECIPES = {"mobilenet": 8, "densenet-focal": 4}
WARM_UP_STEPS = 2


def plain(recipe, data, steps):
    """A tutorial's loop: three channels, fp32, and a DataLoader that decodes and augments each file."""
    films = read_data([data], Reading()).splits["train"]
    prepare = transforms.Compose(
        [transforms.Resize(recipe.input_size), transforms.RandomAffine(10, (0.05, 0.05)), transforms.ToTensor()]
    )
    loader = torch.utils.data.DataLoader(
        films,
        recipe.batch_size,
        shuffle=True,
        collate_fn=lambda batch: (
            torch.stack([prepare(Image.open(film.path).convert("RGB")) for film in batch]),
            torch.from_numpy(labels_of(batch, NIH_FINDINGS)),
        ),
    )
    network = timm.create_model(recipe.backbone[0], num_classes=len(NIH_FINDINGS))
    optimiser, times = torch.optim.Adam(network.parameters()), []
    for pixels, labels in islice(loader, WARM_UP_STEPS + steps):
        optimiser.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(network(pixels), labels).backward()
        optimiser.step()
        times.append(time.perf_counter())
    return times


def ours(recipe, data, steps, limit):
    times = []

    class Timed(Run):
        def _learn(self, *arguments):
            loss = super()._learn(*arguments)
            times.append(time.perf_counter())
            if len(times) == WARM_UP_STEPS + steps:
                raise TimeoutError
            return loss

    with tempfile.TemporaryDirectory() as folder, claim_hardware() as hardware:
        task, description = Job(recipe, [data], limit).prepare(Path(folder))
        try:
            Timed(task, Checkpoint(Path(folder, "checkpoint.pt"), description), hardware).train()
        except TimeoutError:
            return times


def measure(which, name, data):
    recipe = load_recipe(name, {"pretrained": False, "phases": [{"epochs": 1}]})
    times = plain(recipe, data, RECIPES[name]) if which == "plain" else ours(recipe, data, RECIPES[name], 400)
    return RECIPES[name] * recipe.batch_size / (times[-1] - times[WARM_UP_STEPS - 1])


def speed(data):
    for name in RECIPES:
        # A process each, since the trainer tunes its process's allocator.
        command = [sys.executable, "-m", "tests.benchmarks.training"]
        slow, fast = (float(subprocess.check_output([*command, which, name, data])) for which in ("plain", "ours"))
        print(f"{name}: {fast:.1f} films a second; the plain loop {slow:.1f} ({fast / slow:.1f}x)", flush=True)


def memory(data, count, name="mobilenet"):
    """The set is `count` links to the 1024 px originals, in NIH's layout."""
    originals = sorted((data / "originals").resolve().iterdir())
    with tempfile.TemporaryDirectory() as temporary:
        folder, names = Path(temporary), [f"{number:08}_000.png" for number in range(count)]
        rows = ([each, NIH_FINDINGS[n % 14], n // 3, 50, "F", "PA"] for n, each in enumerate(names))
        save_table(folder / "Data_Entry_2017.csv", NIH_COLUMNS, *rows)
        (folder / "images").mkdir()
        for number, each in enumerate(names):
            (folder / "images" / each).symlink_to(originals[number % len(originals)])
        ours(load_recipe(name, {"pretrained": False}), folder, 4, None)
    print(f"{count} films: at most {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["speed", data]:
            speed(data)
        case ["memory", data, *count]:
            memory(Path(data), int(count[0]) if count else 112_120)
        case [which, name, data]:
            print(measure(which, name, Path(data)))
