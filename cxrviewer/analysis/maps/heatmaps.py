"""From a network's raw maps to a peak, a box, contours and heat."""

import numpy as np
from numpy.typing import NDArray

from cxrviewer.analysis.geometry import Grid, Points, enlarge, outlines

CONTOUR_LEVEL = 0.5
FINE_CELLS = 64

Evidence = NDArray[np.uint8]
"""A map from its median (0) to its maximum (255). It says where; `strength` says how much."""


def evidence_of(maps: Grid) -> Evidence:
    above = np.maximum(maps - np.median(maps, axis=(-2, -1), keepdims=True), 0)
    return np.rint(255 * above / np.maximum(above.max(axis=(-2, -1), keepdims=True), 1e-6)).astype(np.uint8)


def smooth(evidence: Evidence, cells: int = FINE_CELLS) -> Grid:
    return enlarge(evidence.astype(np.float32) / 255, cells)


def strength(probability: float, possible: float, flagged: float) -> float:
    """How hot a finding's peak is drawn, from 0 to 1. An unlikely finding shows next to nothing."""
    if probability < possible:
        return 0.1 * probability / possible
    return float(np.interp(probability, [possible, flagged, min(1.0, 2 * flagged)], [0.45, 0.8, 1.0]))


def locate(evidence: Evidence) -> tuple[Points, Points]:
    """The peak, and the top left and bottom right corners of the region around it."""
    fine = smooth(evidence)
    peak = (np.array(divmod(int(fine.argmax()), FINE_CELLS)[::-1]) + 0.5) / FINE_CELLS
    boxes = (np.stack([outline.min(0), outline.max(0)]) for outline in outlines(fine, CONTOUR_LEVEL)[::-1])
    one_cell = np.stack([peak - 0.5 / len(evidence), peak + 0.5 / len(evidence)]).clip(0, 1)
    # Smallest first: a large region may curl round the peak's own.
    return peak, next(
        (box for box in boxes if (box[0] <= peak + 1e-6).all() and (peak - 1e-6 <= box[1]).all()), one_cell
    )


def contours(evidence: Evidence) -> list[Points]:
    return outlines(smooth(evidence), CONTOUR_LEVEL)
