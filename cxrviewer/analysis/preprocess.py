"""What a network is shown, in training and in viewing alike."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

PREPROCESSING = "whole-film-square"


def to_square(rendering: NDArray[np.uint8], size: int) -> NDArray[np.uint8]:
    """Shrink the whole film to a square. A crop would lose the apices and costophrenic angles."""
    image = Image.fromarray(rendering).resize((size, size), Image.Resampling.BICUBIC, reducing_gap=2.0)
    return np.asarray(image)
