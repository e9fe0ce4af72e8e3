"""What is particular to each kind of model. `fit` and the loop do the rest."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from trainer.evaluation.answers import Predict
from trainer.recipe import Recipe


class Task(Protocol):
    recipe: Recipe
    architecture: dict[str, Any]
    credit: str
    film_count: int

    def epoch(self, random: np.random.Generator) -> NDArray[np.intp]:
        """The training films of one epoch, as indices. Every epoch has the same length."""

    def batch(self, indices: NDArray[np.intp], size: int) -> tuple[Tensor, ...]:
        """Augmented films, then whatever `loss` needs."""

    def loss(self, outputs: tuple[Tensor, ...], *targets: Tensor) -> Tensor: ...

    def validate(self, predict: Predict) -> dict[str, float]:
        """Figures on `val` for the log, after each epoch."""

    def measure(self, card: dict[str, Any], predict: Predict) -> dict[str, Any]:
        """The card with calibration and thresholds from `val`, and figures from `test`."""

    def initialise(self, network: Any) -> None:
        """Set the starting weights."""
