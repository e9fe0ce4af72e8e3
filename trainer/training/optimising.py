"""The parts that a recipe chooses for the loop: what is frozen, the optimiser, and the rate's course."""

import math
from collections import defaultdict
from dataclasses import dataclass

import torch
from torch import nn

from cxrviewer.analysis.networks.backbones import stages
from cxrviewer.errors import UserError
from trainer.recipe import Recipe

OPTIMISERS = {"adamw": torch.optim.AdamW, "adam": torch.optim.Adam, "radam": torch.optim.RAdam}
WARM_UP = 0.04


def create_optimiser(network: nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    grouped = defaultdict(list)
    for name, parameter in network.named_parameters():
        factor = 1.0 if "backbone." in name else recipe.head_rate_factor
        grouped[factor, recipe.weight_decay if parameter.ndim > 1 else 0.0].append(parameter)
    groups = [{"params": group, "factor": factor, "weight_decay": decay} for (factor, decay), group in grouped.items()]
    return OPTIMISERS[recipe.optimiser](groups, foreach=True)


def freeze(network: nn.Module, count: int) -> list[nn.Module]:
    """Stop each backbone's first stages from learning. Returns their layers, which must stay in evaluation mode."""
    network.requires_grad_(True)
    frozen = []
    for backbone in (module for name, module in network.named_modules() if name.endswith("backbone") and count):
        if count > len(known := stages(backbone)):
            raise UserError(f"frozen_stages is {count}, but a backbone has only {len(known)} stages.")
        layers, (_, last) = list(backbone.modules()), known[count - 1]
        for layer in layers[: layers.index(last)]:
            # A layer that holds the last stage holds later ones too. Its own weights, such as positions, come first.
            for parameter in layer.parameters(recurse=False):
                parameter.requires_grad_(False)
            frozen += [] if last in layer.modules() else [layer]
        frozen.append(last.requires_grad_(False))
    return frozen


@dataclass
class PlateauWatch:
    """The best figure on `val` in this phase, and what follows when it stops improving."""

    best: float = -math.inf
    stale_epochs: int = 0
    rate_factor: float = 1.0

    def improved(self, figures: dict[str, float], recipe: Recipe) -> bool:
        merit = figures.get(recipe.monitor, math.nan) * (-1 if recipe.monitor == "val_loss" else 1)
        if math.isnan(merit):
            return False
        if merit > self.best + recipe.least_gain:
            self.best, self.stale_epochs = merit, 0
            return True
        self.stale_epochs += 1
        if recipe.schedule == "plateau" and self.stale_epochs % recipe.plateau_patience == 0:
            self.rate_factor *= recipe.plateau_factor
        return False

    def has_stalled(self, recipe: Recipe) -> bool:
        return 0 < recipe.patience <= self.stale_epochs

    def rate(self, done: float, recipe: Recipe) -> float:
        """The learning rate when that share of the phase is done."""
        cosine = min(1.0, done / WARM_UP) * (1 + math.cos(math.pi * done)) / 2
        return recipe.learning_rate * (cosine if recipe.schedule == "cosine" else self.rate_factor)
