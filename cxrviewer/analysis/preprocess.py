"""What a network is shown, in training and in viewing alike."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

PREPROCESSING = "whole-film-square"

Greys = NDArray[np.uint8 | np.float32]
"""An image in grey levels from 0 to 255."""


def to_square(film: Greys, size: int) -> NDArray[np.float32]:
    """Shrink the whole film to a square. A crop would lose the apices and costophrenic angles.

    The last step is not rounded: at this size, rounding is noise enough to move a probability.
    """
    height, width = film.shape
    factors = max(1, width // (2 * size)), max(1, height // (2 * size))
    reduced = Image.fromarray(film).reduce(factors).convert("F")
    whole = 0, 0, width / factors[0], height / factors[1]
    return np.asarray(reduced.resize((size, size), Image.Resampling.BICUBIC, whole)).clip(0, 255)
