"""Laying a prior over the current film by the outlines of the lungs, and the difference between the two."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from cxrviewer.analysis.burned_in import Box
from cxrviewer.analysis.geometry import Points
from cxrviewer.analysis.results import Analysis, Point

LEAST_OVERLAP = 0.75
"""Below this Dice the two chests are too unlike for their outlines to say where a rib is."""
DIFFERENCE_SIDE = 1024
_OUTLINE_POINTS, _SAMPLED, _ROUNDS, _MASK_SIDE = 192, 6, 12, 256
_DIFFERENCE_GAIN = 1.5
type Grey = NDArray[np.uint8]


@dataclass(frozen=True, eq=False)
class Alignment:
    matrix: NDArray[np.float64]
    """3 x 3 and affine: a row (x, y, 1) of the prior's pixels times this gives the current film's."""
    overlap: float
    """Dice of the two films' lungs, once aligned."""


@lru_cache(maxsize=8)
def align(prior: Analysis, current: Analysis) -> Alignment | None:
    """None unless the lungs were outlined on both films, both lie the same way up, and the fit is close."""
    if not (prior.organs and current.organs) or prior.turns != current.turns:
        return None
    fitted = fit_lungs(prior.organs[:2], current.organs[:2])
    return fitted if fitted.overlap >= LEAST_OVERLAP and np.linalg.det(fitted.matrix) > 0 else None


def fit_lungs(prior: Sequence[Sequence[Point]], current: Sequence[Sequence[Point]]) -> Alignment:
    """Iterative closest points, each lung to its own side, from a start that matches the lungs as a whole."""
    sources, targets = ([_evenly_spaced(np.array(lung)) for lung in lungs] for lungs in (prior, current))
    matrix = np.linalg.inv(_from_upright(sources)) @ _from_upright(targets)
    for _ in range(_ROUNDS):
        starts, ends = [], []
        for own, other in zip(sources, targets, strict=True):
            # Both ways, or the prior could shrink onto one border.
            placed = moved(own, matrix)
            starts += [own[::_SAMPLED], own[_nearest(other[::_SAMPLED], placed)]]
            ends += [other[_nearest(placed[::_SAMPLED], other)], other[::_SAMPLED]]
        start = np.concatenate(starts)
        matrix[:, :2] = np.linalg.lstsq(np.c_[start, np.ones(len(start))], np.concatenate(ends))[0]
    return Alignment(matrix, dice([moved(np.array(lung), matrix) for lung in prior], list(map(np.array, current))))


def moved(points: Points, matrix: NDArray[np.float64]) -> Points:
    return points @ matrix[:2, :2] + matrix[2, :2]


def dice(one: Sequence[Points], other: Sequence[Points]) -> float:
    """The overlap of what two sets of outlines enclose."""
    everything = np.concatenate([*one, *other])
    corner, extent = everything.min(axis=0), np.ptp(everything, axis=0)
    first, second = (
        _filled([(outline - corner) / extent * _MASK_SIDE for outline in outlines], (_MASK_SIDE, _MASK_SIDE))
        for outlines in (one, other)
    )
    return float(2 * (first & second).sum() / (first.sum() + second.sum()))


def subtract(
    current: Grey, prior: Grey, alignment: Alignment, hidden: tuple[Sequence[Box], Sequence[Box]] = ((), ())
) -> Grey:
    """Current less prior, over the current film: mid-grey is no change, and white is denser now.

    It is black where the prior does not reach, and in the `hidden` boxes of either film.
    """
    (now, step), (before, prior_step) = _reduced(current), _reduced(prior)
    back = np.diag([step, step, 1.0]) @ np.linalg.inv(alignment.matrix) @ np.diag([1 / prior_step, 1 / prior_step, 1])
    warped, reach = (
        np.asarray(image.transform(now.size, Image.Transform.AFFINE, back[:, :2].T.ravel().tolist(), resample))
        for image, resample in (
            (before, Image.Resampling.BILINEAR),
            (_showing(before.size, prior_step, hidden[1]), Image.Resampling.NEAREST),
        )
    )
    reach = reach & np.asarray(_showing(now.size, step, hidden[0]))
    greys, (rows, columns) = np.asarray(now), reach.shape
    middle = np.s_[rows // 8 : -rows // 8, columns // 8 : -columns // 8]
    if not (shared := reach[middle]).any():
        return np.zeros_like(greys)
    # Two exposures differ in their grey scale, which is no change in the patient.
    shares = np.linspace(0, 1, 9)
    theirs, ours = (np.quantile(film[middle][shared], shares) for film in (warped, greys))
    difference = greys - np.interp(np.arange(256), theirs, ours)[warped]
    return np.where(reach, (128 + _DIFFERENCE_GAIN * difference).clip(0, 255), 0).astype(np.uint8)


def _from_upright(lungs: Sequence[Points]) -> NDArray[np.float64]:
    """The matrix that gives two lungs their place, tilt and spread. Taken away, every chest is much alike."""
    points, across = np.concatenate(lungs), lungs[1].mean(axis=0) - lungs[0].mean(axis=0)
    cos, sin = across / np.hypot(*across)
    turn, matrix = np.array([[cos, sin], [-sin, cos]]), np.eye(3)
    matrix[:2, :2], matrix[2, :2] = np.diag((points @ turn.T).std(axis=0)) @ turn, points.mean(axis=0)
    return matrix


def _nearest(points: Points, candidates: Points) -> NDArray[np.intp]:
    return np.argmin((candidates**2).sum(axis=1) - 2 * points @ candidates.T, axis=1)


def _showing(size: tuple[int, int], step: int, hidden: Sequence[Box]) -> Image.Image:
    """A mask of a reduced film, less the boxes."""
    mask = Image.new("1", size, 1)
    for left, top, right, bottom in hidden:
        ImageDraw.Draw(mask).rectangle((left // step - 2, top // step - 2, right // step + 2, bottom // step + 2), 0)
    return mask


def _reduced(film: Grey) -> tuple[Image.Image, int]:
    step = -(-max(film.shape) // DIFFERENCE_SIDE)
    return Image.fromarray(film).reduce(step), step


def _evenly_spaced(outline: Points) -> Points:
    closed = np.concatenate([outline, outline[:1]])
    along = np.r_[0, np.hypot(*np.diff(closed, axis=0).T).cumsum()]
    places = np.linspace(0, along[-1], _OUTLINE_POINTS, endpoint=False)
    return np.stack([np.interp(places, along, axis) for axis in closed.T], axis=1)


def _filled(outlines: Sequence[Points], size: tuple[int, int]) -> NDArray[np.bool_]:
    mask = Image.new("1", size)
    for outline in outlines:
        ImageDraw.Draw(mask).polygon(outline.ravel().tolist(), fill=1)
    return np.asarray(mask)
