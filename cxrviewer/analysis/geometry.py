"""Outlines on the networks' coarse grids. Points are x, y as shares of the film's width and height."""

from functools import cache
from typing import Any

import contourpy
import numpy as np
from numpy.typing import NDArray
from PIL import Image

Points = NDArray[np.float64]
Grid = NDArray[np.floating[Any]]

_TRACING: dict[str, Any] = {
    "corner_mask": False,
    "line_type": contourpy.LineType.Separate,
    "fill_type": contourpy.FillType.OuterOffset,
    "quad_as_tri": False,
    "z_interp": contourpy.ZInterp.Linear,
}


def enlarge(grids: Grid, size: int) -> Grid:
    """Bicubic enlargement of one square grid, or of a stack of them."""
    matrix = _interpolation(grids.shape[-1], size)
    return matrix @ grids @ matrix.T


@cache
def _interpolation(cells: int, size: int) -> Grid:
    return np.asarray(Image.fromarray(np.eye(cells, dtype=np.float32)).resize((cells, size), Image.Resampling.BICUBIC))


def outlines(grid: Grid, level: float) -> list[Points]:
    """The closed outline of each region above the level, largest first."""
    # A rim far below the level closes regions at the film's edge.
    cells = len(grid)
    rimmed = np.full((cells + 2, cells + 2), level - 1e6)
    rimmed[1:-1, 1:-1] = grid
    # `contour_generator` spends most of its time on masked arrays, which we never have.
    tracer = contourpy.SerialContourGenerator(*_cell_centres(cells), rimmed, np.zeros(rimmed.shape, bool), **_TRACING)
    lines: Any = tracer.lines(level)
    return sorted(lines, key=area, reverse=True)


@cache
def _cell_centres(cells: int) -> tuple[Points, Points]:
    centres = (np.arange(cells + 2) - 0.5) / cells
    x, y = np.meshgrid(centres, centres)
    return x, y


def area(outline: Points) -> float:
    x, y = outline.T
    return abs(float(x[:-1] @ y[1:] - x[1:] @ y[:-1])) / 2


def raggedness(outline: Points) -> float:
    """An outline's length over its convex hull's, which is pi times its mean width (Cauchy). 1 if convex."""
    angles = np.linspace(0, np.pi, 32, endpoint=False)
    widths = np.ptp(outline @ np.stack([np.cos(angles), np.sin(angles)]), axis=0)
    return float(np.hypot(*np.diff(outline, axis=0).T).sum() / (np.pi * widths.mean()))


def turn_points(points: Points, turns: int) -> Points:
    """Where points go when `np.rot90` turns the film."""
    for _ in range(turns % 4):
        points = np.stack([points[..., 1], 1 - points[..., 0]], axis=-1)
    return points
