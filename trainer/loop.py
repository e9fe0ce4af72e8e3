"""The one training loop: seeded, resumable, and the same for every task."""

import ctypes
import math
import platform
import sys
import time
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from tqdm import tqdm

from cxrviewer.analysis.networks import NETWORKS
from cxrviewer.analysis.preprocess import Greys
from trainer.augment import as_batch
from trainer.errors import TrainingError
from trainer.recipe import Recipe
from trainer.tasks import Task

CHECKPOINT_SECONDS = 60
WARM_UP = 0.04
AVERAGED_SHARE = 0.04


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    epoch_loss: float = 0.0
    history: list[dict[str, float]] = field(default_factory=list)


def train(task: Task, recipe: Recipe, run: dict[str, Any], checkpoint: Path) -> tuple[nn.Module, Progress]:
    """Train, from the checkpoint if there is one, and return the running average of the weights.

    `run` describes the settings and data; a checkpoint made with another description is refused.
    """
    _keep_freed_memory()
    torch.manual_seed(recipe.seed)
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    network = NETWORKS[recipe.task](**task.architecture, pretrained=recipe.pretrained and not checkpoint.exists())
    task.initialise(network)
    network.to(device, memory_format=torch.channels_last)
    frozen = [network.get_submodule(f"backbone.{name}").requires_grad_(False) for name in recipe.frozen]
    epoch_steps = max(1, len(task.epoch(np.random.default_rng(0))) // recipe.batch_size)
    steps = epoch_steps * recipe.epochs
    decay = max(0.0, 1 - 1 / (AVERAGED_SHARE * steps))
    averaged = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True).eval()
    optimiser = _optimiser(network, recipe)
    parts = {"network": network, "averaged": averaged, "optimiser": optimiser}
    progress = _restore(checkpoint, run, parts) if checkpoint.exists() else Progress()

    saved_at = time.monotonic()
    pixels = [recipe.size_at(step // epoch_steps) ** 2 for step in range(steps)]
    # Counting pixels, not steps, keeps the time left honest while the films grow.
    bar_format = "{l_bar}{bar}| {elapsed}<{remaining}"
    with tqdm(total=sum(pixels), initial=sum(pixels[: progress.step]), bar_format=bar_format, disable=None) as bar:
        while progress.step < steps:
            epoch, position = divmod(progress.step, epoch_steps)
            bar.set_description(f"Epoch {epoch + 1}/{recipe.epochs}", refresh=False)
            started = time.monotonic()
            # Seeding each step makes a resumed run the same as an unbroken one.
            torch.manual_seed(recipe.seed * 1_000_003 + progress.step)
            order = task.epoch(np.random.default_rng([recipe.seed, epoch]))
            batch = task.batch(order[position * recipe.batch_size :][: recipe.batch_size], recipe.size_at(epoch))
            for group in optimiser.param_groups:
                group["lr"] = recipe.learning_rate * _rate_share((progress.step + 0.5) / steps)
            network.train()
            for module in frozen:
                module.eval()
            progress.epoch_loss += _learn(task, network, optimiser, batch, device) / epoch_steps
            averaged.update_parameters(network)
            bar.update(pixels[progress.step])
            progress.step += 1
            progress.seconds += time.monotonic() - started
            if progress.step % epoch_steps == 0:
                on_val = task.validate(partial(_predict, averaged.module))
                figures = {"epoch": epoch + 1, "loss": progress.epoch_loss, **on_val}
                progress.history.append(figures)
                progress.epoch_loss = 0.0
                bar.write("  ".join(f"{name} {value:.4g}" for name, value in figures.items()), file=sys.stderr)
            if progress.step == steps or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                _save(checkpoint, run, parts, progress)
                saved_at = time.monotonic()
    return averaged.module.cpu(), progress


@torch.no_grad()
def _predict(network: nn.Module, squares: Greys) -> list[NDArray[np.float32]]:
    """Each of the network's outputs for all the films."""
    device = next(network.parameters()).device
    batches = [network(as_batch(squares[start : start + 16]).to(device)) for start in range(0, len(squares), 16)]
    return [torch.cat(output).cpu().numpy() for output in zip(*batches, strict=True)]


def _learn(
    task: Task, network: nn.Module, optimiser: torch.optim.Optimizer, batch: tuple[Tensor, ...], device: torch.device
) -> float:
    films, *targets = (tensor.to(device) for tensor in batch)
    with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
        outputs = network(films)
    loss = task.loss(tuple(output.float() for output in outputs), *targets)
    if not loss.isfinite():
        raise TrainingError("The loss is no longer finite. Lower the recipe's learning_rate.")
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    return loss.item()


def _optimiser(network: nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    groups = [
        {"params": [parameter for parameter in trained if parameter.ndim > 1], "weight_decay": recipe.weight_decay},
        {"params": [parameter for parameter in trained if parameter.ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, foreach=True)


def _rate_share(done: float) -> float:
    return min(1.0, done / WARM_UP) * (1 + math.cos(math.pi * done)) / 2


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def _keep_freed_memory() -> None:
    """glibc returns each large tensor to the kernel, and faulting it back in halves the speed of CPU training."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
        ctypes.CDLL(None).mallopt(mmap_max, 0)


def _save(checkpoint: Path, run: dict[str, Any], parts: dict[str, Any], progress: Progress) -> None:
    unfinished = checkpoint.with_suffix(".partial")
    states = {name: part.state_dict() for name, part in parts.items()}
    torch.save({"run": run, "progress": asdict(progress), **states}, unfinished)
    unfinished.replace(checkpoint)


def _restore(checkpoint: Path, run: dict[str, Any], parts: dict[str, Any]) -> Progress:
    saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
    if changed := [name for name, value in run.items() if saved["run"].get(name) != value]:
        raise TrainingError(f"The run in {checkpoint.parent} was started with another {', '.join(changed)}.")
    for name, part in parts.items():
        part.load_state_dict(saved[name])
    return Progress(**saved["progress"])
