"""The one training loop: seeded, resumable, and the same for every task and recipe."""

import sys
import time
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from tqdm import tqdm

from cxrviewer.analysis.networks.definitions import NETWORKS
from cxrviewer.analysis.preprocess import Greys
from cxrviewer.analysis.runtimes.on_cpu import Floats
from cxrviewer.errors import UserError
from trainer.packs.onnx_export import predict_in_batches
from trainer.recipe import Recipe
from trainer.tasks import Task
from trainer.training.checkpoint import Checkpoint, Progress, restore
from trainer.training.hardware import Hardware
from trainer.training.optimising import PlateauWatch, create_optimiser, freeze

CHECKPOINT_SECONDS = 60
AVERAGED_SHARE = 0.04


class Diverged(UserError):
    """The loss is no longer finite."""


class Run:
    def __init__(self, task: Task, checkpoint: Checkpoint, hardware: Hardware) -> None:
        recipe = task.recipe
        self.task, self.recipe, self.checkpoint, self.hardware = task, recipe, checkpoint, hardware
        saved = checkpoint.load()
        torch.manual_seed(recipe.seed)
        self.network = _create_network(task, recipe, recipe.pretrained and not saved)
        self.network.to(hardware.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

        films = len(task.epoch(np.random.default_rng(0)))
        self.share_size = min(films, recipe.batch_size) // hardware.processes
        if self.share_size < 2:
            raise UserError("Each process needs at least two films of a batch. Use more films or a larger batch.")
        full_epoch = films // (self.share_size * hardware.processes)
        self.epoch_steps = [max(1, int(full_epoch * phase.epoch_share)) for phase in recipe.phases]
        steps = sum(phase.epochs * each for phase, each in zip(recipe.phases, self.epoch_steps, strict=True))
        decay = max(0.0, 1 - 1 / (AVERAGED_SHARE * steps))
        self.averaged = None
        if recipe.averaging:
            self.averaged = AveragedModel(self.network, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True)
        self.optimiser = create_optimiser(self.network, recipe)
        self.scaler = torch.GradScaler(hardware.device.type, enabled=hardware.precision == torch.float16)
        parts = {"network": self.network, "averaged": self.averaged, "optimiser": self.optimiser}
        self.parts = {name: part for name, part in parts.items() if part is not None}
        self.progress = restore(saved, self.parts) if saved else Progress()
        self.saved_at = time.monotonic()

    @property
    def result(self) -> nn.Module:
        return self.averaged.module if self.averaged else self.network

    def train(self) -> nn.Module:
        # Counting pixels, not steps, keeps the time left honest while the films grow.
        work = [self._work_in(number, 0) for number in range(len(self.recipe.phases))]
        with tqdm(
            total=sum(work),
            initial=sum(work) - self._work_left(),
            bar_format="{l_bar}{bar}| {elapsed}, at most {remaining} left",
            mininterval=1 if sys.stderr.isatty() else 60,
            maxinterval=60,
            disable=not self.hardware.leads,
        ) as self.bar:
            while self.progress.phase < len(self.recipe.phases):
                self._run_phase()
        return self.result.cpu()

    def _run_phase(self) -> None:
        progress = self.progress
        phase, epoch_steps = self.recipe.phases[progress.phase], self.epoch_steps[progress.phase]
        frozen = freeze(self.network, phase.frozen_stages)
        learner = self.hardware.shared(self.network)
        while progress.step < phase.epochs * epoch_steps and not progress.watch.has_stalled(self.recipe):
            self.network.train()
            for layer in frozen:
                layer.eval()
            self._run_epoch(learner)
            self._review_epoch()
        if progress.best_weights:
            for network in (self.network, self.result):
                network.load_state_dict(progress.best_weights)
        self.progress = replace(progress, phase=progress.phase + 1, step=0, watch=PlateauWatch(), best_weights={})
        self.bar.update(self.bar.total - self._work_left() - self.bar.n)
        self._save()

    def _run_epoch(self, learner: nn.Module) -> None:
        progress, recipe, hardware = self.progress, self.recipe, self.hardware
        phase, steps = recipe.phases[progress.phase], self.epoch_steps[progress.phase]
        epoch = self._epoch_of(progress.phase, progress.step)
        self.bar.set_description(f"Epoch {epoch + 1}/{recipe.epochs}", refresh=False)
        order = self.task.epoch(np.random.default_rng([recipe.seed, epoch]))
        shares = order[: steps * hardware.processes * self.share_size].reshape(steps, hardware.processes, -1)
        size, started = recipe.size_at(epoch), time.monotonic()
        for position in range(progress.step % steps, steps):
            # Before a step, not after: a run is never saved between an epoch's last step and its review.
            if time.monotonic() - self.saved_at > CHECKPOINT_SECONDS:
                self._save()
            # Seeding each step makes a resumed run the same as an unbroken one.
            torch.manual_seed(
                int(np.random.SeedSequence([recipe.seed, epoch, hardware.rank, position]).generate_state(1)[0])
            )
            with hardware.device:
                batch = self.task.batch(shares[position, hardware.rank], size)
            rate = phase.rate_factor * progress.watch.rate((progress.step + 0.5) / (steps * phase.epochs), recipe)
            progress.epoch_loss += self._learn(learner, batch, rate) / steps
            progress.step += 1
            progress.films_seen += shares[position].size
            progress.seconds += time.monotonic() - started
            started = time.monotonic()
            self.bar.update(size**2)

    def _learn(self, learner: nn.Module, batch: tuple[Tensor, ...], rate: float) -> float:
        films, *targets = batch
        with self._mixed_precision():
            outputs = learner(films)
        loss = self.task.loss(tuple(output.float() for output in outputs), *targets)
        if not loss.isfinite():
            raise Diverged("The loss is no longer finite. Lower the recipe's learning_rate.")
        for group in self.optimiser.param_groups:
            group["lr"] = group["factor"] * rate
        self.optimiser.zero_grad()
        self.scaler.scale(loss).backward()
        self.scaler.unscale_(self.optimiser)
        if self.recipe.gradient_limit:
            nn.utils.clip_grad_norm_(self.network.parameters(), self.recipe.gradient_limit)
        self.scaler.step(self.optimiser)
        self.scaler.update()
        if self.averaged:
            self.averaged.update_parameters(self.network)
        return loss.item()

    def _review_epoch(self) -> None:
        progress = self.progress
        on_val = self.hardware.from_leader(lambda: self.task.validate(self.predict))
        figures = {
            "epoch": len(progress.history) + 1,
            "phase": progress.phase + 1,
            "loss": progress.epoch_loss,
            **on_val,
        }
        progress.history.append(figures)
        progress.epoch_loss = 0.0
        if progress.watch.improved(on_val, self.recipe) and self.recipe.patience:
            progress.best_weights = {name: tensor.clone() for name, tensor in self.result.state_dict().items()}
        if self.hardware.leads:
            self.bar.write("  ".join(f"{name} {value:.4g}" for name, value in figures.items()), file=sys.stderr)

    def predict(self, squares: Greys) -> list[Floats]:
        with self._mixed_precision():
            return predict_in_batches(self.result.eval(), squares, self.share_size)

    def _mixed_precision(self) -> torch.autocast:
        precision = self.hardware.precision
        return torch.autocast(self.hardware.device.type, precision, enabled=precision != torch.float32)

    def _save(self) -> None:
        if self.hardware.leads:
            self.checkpoint.save(self.parts, self.progress)
        self.saved_at = time.monotonic()

    def _epoch_of(self, phase: int, step: int) -> int:
        return sum(earlier.epochs for earlier in self.recipe.phases[:phase]) + step // self.epoch_steps[phase]

    def _work_in(self, phase: int, first_step: int) -> int:
        steps = range(first_step, self.recipe.phases[phase].epochs * self.epoch_steps[phase])
        return sum(self.recipe.size_at(self._epoch_of(phase, step)) ** 2 for step in steps)

    def _work_left(self) -> int:
        now, phases = self.progress, range(self.progress.phase, len(self.recipe.phases))
        return sum(self._work_in(phase, now.step if phase == now.phase else 0) for phase in phases)


def _create_network(task: Task, recipe: Recipe, pretrained: bool) -> nn.Module:
    try:
        network = NETWORKS[recipe.task](**task.architecture, pretrained=pretrained)
    except (RuntimeError, OSError, TypeError) as error:
        raise UserError(
            f"{' and '.join(recipe.backbone)} cannot be built or downloaded: {error}\n"
            "Name another timm model with --set backbone=NAME. The short/ recipes name stand-ins for the papers'."
        ) from error
    task.initialise(network)
    return network
