"""Finding text that is part of a film's pixels, and blacking it out."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cxrviewer import RESOURCES
from cxrviewer.analysis.runtimes.on_cpu import open_session

type Box = tuple[int, int, int, int]
"""Left, top, right and bottom, in the picture's pixels."""

# The network knows letters of 7 to 32 pixels. At these sizes, that is 0.5% to 8% of the film's longer side.
_LONGER_SIDES = (1400, 400)
_CELL = 4
_LIKELY, _SURE = 0.0, 2.5  # logits
_FEWEST_SURE_CELLS = 4
_WIDEST_MARGIN = 0.02  # of the film's longer side


def find_text(rendering: NDArray[np.uint8]) -> list[Box]:
    """A box around each line of text, with a margin."""
    film = Image.fromarray(rendering)
    scales = {min(1, side / max(film.size)) for side in _LONGER_SIDES}
    return sorted({box for scale in scales for box in _find_at(film, scale)})


def blacked_out(greys: NDArray[np.uint8], boxes: Iterable[Box]) -> NDArray[np.uint8]:
    greys = greys.copy()
    for left, top, right, bottom in boxes:
        greys[max(0, top) : max(0, bottom), max(0, left) : max(0, right)] = 0
    return greys


@cache
def _network() -> Any:
    return open_session((RESOURCES / "text_detector.onnx").read_bytes(), threads=1)


def _find_at(film: Image.Image, scale: float) -> list[Box]:
    size = [max(1, round(extent * scale)) for extent in film.size]
    greys = np.asarray(film.resize(size, Image.Resampling.LANCZOS), np.float32)
    greys = np.pad(greys, [(0, -extent % 8 + 8) for extent in greys.shape], mode="edge")
    logits = _network().run(None, {"greys": greys[None, None]})[0][0, 0]
    boxes = []
    for cells in _regions(logits > _LIKELY):
        if (logits[tuple(cells.T)] > _SURE).sum() >= _FEWEST_SURE_CELLS:
            first, last = cells.min(0)[::-1], cells.max(0)[::-1] + 1
            extent = last - first
            # A line's first and last letters are the likeliest to be missed.
            margin = np.where(extent == extent.max(), min(*extent.tolist(), 5, _WIDEST_MARGIN * max(logits.shape)), 1)
            corners = np.clip(np.stack([first - margin, last + margin]) * _CELL / scale, 0, film.size)
            left, top, right, bottom = corners.round().astype(int).ravel().tolist()
            boxes.append((left, top, right, bottom))
    return boxes


def _regions(mask: NDArray[np.bool_]) -> Iterable[NDArray[np.intp]]:
    """The rows and columns of each group of cells that touch, or lie a letter's gap apart."""
    left = set(map(tuple, np.argwhere(mask).tolist()))
    while left:
        region = [left.pop()]
        for row, column in region:
            near = left & {(row + down, column + across) for down in range(-2, 3) for across in range(-2, 3)}
            left -= near
            region += near
        yield np.array(region)
