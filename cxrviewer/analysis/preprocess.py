"""What a network is shown, in training and in viewing alike."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cxrviewer.analysis.geometry import Points, turn_points

Greys = NDArray[np.uint8 | np.float32]
"""An image in grey levels from 0 to 255."""
type Region = tuple[float, float, float, float]
"""Left, top, width and height, as shares of a film's width and height. It may reach past the film."""
WHOLE_FILM: Region = (0.0, 0.0, 1.0, 1.0)
CONTEXT = 1.25
"""How much wider than the chest's square the gate, the anatomy model and augmentation look."""
MOST_BRIGHTENING = 3
"""Limited, so that a film with too few greys stays flat enough to be declined."""


@dataclass(frozen=True)
class Crop:
    """A part of a film, and what sets it upright and positive."""

    region: Region = WHOLE_FILM
    turns: int = 0
    """Quarter turns, counter-clockwise, that the film is away from upright."""
    negative: bool = False
    flipped: bool = False

    @staticmethod
    def around(film: Greys) -> Crop:
        """The smallest square that holds the whole film."""
        width, height = max(film.shape) / film.shape[1], max(film.shape) / film.shape[0]
        return Crop(((1 - width) / 2, (1 - height) / 2, width, height))

    @staticmethod
    def within(film: Greys) -> Crop:
        """The largest square in the middle of the film."""
        return Crop.around(film).part(np.array([0.5, 0.5]), min(film.shape) / max(film.shape))

    def part(self, centre: Points, share: float) -> Crop:
        """The square around a point of this one, with that share of its side."""
        size = share * np.array(self.region[2:])
        left, top = (self.to_film(centre) - size / 2).tolist()
        return replace(self, region=(left, top, float(size[0]), float(size[1])))

    def with_context(self) -> Crop:
        return self.part(np.array([0.5, 0.5]), CONTEXT)

    def to_film(self, points: Points) -> Points:
        """From shares of the upright square to shares of the film."""
        return turn_points(self._flip(points), self.turns) * self.region[2:] + self.region[:2]

    def from_film(self, points: Points) -> Points:
        return self._flip(turn_points((points - self.region[:2]) / self.region[2:], -self.turns))

    def as_on_film[Cell: np.generic](self, grid: NDArray[Cell]) -> NDArray[Cell]:
        """A map of the upright square, turned to lie as the film does."""
        return np.rot90(grid[:, ::-1] if self.flipped else grid, self.turns).copy()

    def cut(self, film: Greys, size: int) -> NDArray[np.float32]:
        """The upright, positive square. What lies outside the film is black."""
        picture = Image.fromarray(255 - film if self.negative else film)
        left, top, width, height = (np.array(self.region) * (picture.size * 2)).tolist()
        x, y = math.floor(left), math.floor(top)
        picture = picture.crop((x, y, math.ceil(left + width), math.ceil(top + height)))
        square = np.rot90(_resized(picture, (left - x, top - y, width, height), size), -self.turns)
        return np.ascontiguousarray(square[:, ::-1] if self.flipped else square)

    def _flip(self, points: Points) -> Points:
        return points * (-1, 1) + (1, 0) if self.flipped else points


def to_square(film: Greys, size: int) -> NDArray[np.float32]:
    """The whole film, squeezed into a square."""
    return _resized(Image.fromarray(film), (0, 0, film.shape[1], film.shape[0]), size)


def brightened_and_shrunk(film: NDArray[np.uint8], size: int) -> NDArray[np.uint8]:
    """Brightened only if it is dark. Shrunk as far as crops of that size allow, which makes each of them quicker."""
    factor, gain = max(film.shape) // (3 * max(size, 256)), brightening_of(film)
    film = np.asarray(Image.fromarray(film).reduce(factor)) if factor > 1 else film
    return film if gain == 1 else (film * gain).round().clip(0, 255).astype(np.uint8)


def brightening_of(film: NDArray[np.uint8]) -> float:
    """The factor for its greys. An export that is scaled to a white side marker leaves the chest in the darker half."""
    step = max(1, max(film.shape) // 64)
    greys = film[::step, ::step]
    # Above the median, so that a wide black margin does not count.
    paler = greys[greys > np.median(greys)]
    palest = float(np.percentile(paler, 98)) if paler.size else 255
    return 255 / max(palest, 255 / MOST_BRIGHTENING) if palest < 128 else 1


def _resized(picture: Image.Image, box: tuple[float, ...], size: int) -> NDArray[np.float32]:
    """The last step is not rounded: at this size, rounding is noise enough to move a probability."""
    left, top, width, height = box
    across, down = max(1, int(width // (2 * size))), max(1, int(height // (2 * size)))
    corners = left / across, top / down, (left + width) / across, (top + height) / down
    floats = picture.reduce((across, down)).convert("F")
    return np.asarray(floats.resize((size, size), Image.Resampling.BICUBIC, corners)).clip(0, 255)
