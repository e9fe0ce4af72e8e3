"""Judging a file's own VOI transforms, and finding others from the pixels."""

from collections.abc import Iterable

import numpy as np

from cxrviewer.imaging.voi import Floats, Voi, VoiLut, Window

AUTOMATIC = "Automatic"
_QUANTILES = 1001
_CORE_MARGIN = 50  # quantiles at each end that may be something other than anatomy
_LEAST_CONTRAST = 20 / 255  # a 16-bit window on 12-bit pixels leaves 16 grey levels
_BLACK_OR_WHITE = 5 / 255
_CELLS = 32  # along each side of the image
_LEAST_CURVATURE = 0.015  # between neighbouring cells, as a share of the automatic window
_CURVE_LENGTHS = range(16, 2**18)


def shows_something(stated: Iterable[Voi], sorted_values: Floats) -> list[Voi]:
    """Those that do not draw the whole image black, white or flat, as one written for other pixels does."""
    typical = _quantiles(sorted_values)[1:-1]
    return [voi for voi in stated if np.ptp(voi.apply(typical)) >= _LEAST_CONTRAST]


def anatomy_values(spread: Floats, automatic: Window) -> Floats:
    """Of an even spread of the image's values (NaN where blank), those where it has structure.

    Air and the collimator's shadow may cover most of a plate, and are rightly drawn black or white. They are flat or
    slope evenly, once their noise is averaged away.
    """
    cell_rows, cell_columns = (max(side // _CELLS, 1) for side in spread.shape)
    rows, columns = spread.shape[0] // cell_rows, spread.shape[1] // cell_columns
    cells = spread[: rows * cell_rows, : columns * cell_columns].reshape(rows, cell_rows, columns, cell_columns)
    means = automatic.apply(cells.mean(axis=(1, 3)))
    down = np.abs(np.diff(means[:, 1:-1], 2, axis=0))
    across = np.abs(np.diff(means[1:-1], 2, axis=1))
    values = cells[1:-1, :, 1:-1].swapaxes(1, 2)[down + across > _LEAST_CURVATURE]
    return np.sort(values, axis=None)


def shows_anatomy(voi: Voi, sorted_anatomy: Floats) -> bool:
    """False where most of the anatomy would be white or black."""
    if sorted_anatomy.size == 0:
        return True
    return bool(np.mean(np.abs(voi.apply(_quantiles(sorted_anatomy)) - 0.5) >= 0.5 - _BLACK_OR_WHITE) <= 0.5)


def logarithmic_curve(sorted_anatomy: Floats, no_dose: float) -> VoiLut | None:
    """For raw detector data: tissue weakens the beam exponentially, so a film shows the logarithm of the dose.

    `no_dose` is the value of an unexposed pixel, which may lie above the others or below.
    """
    if sorted_anatomy.size == 0:
        return None
    first, last = (int(value) for value in _quantiles(sorted_anatomy)[[5, -6]])
    if last - first not in _CURVE_LENGTHS:
        return None
    dose = np.abs(np.arange(first, last + 1) - no_dose)
    curve = np.log(np.maximum(dose, dose.max() / 200))  # less than that is the detector's noise
    return VoiLut(first, (curve - curve[0]) / (curve[-1] - curve[0]), "Logarithmic") if curve[0] != curve[-1] else None


def automatic_window(sorted_values: Floats) -> Window:
    """Span the whole anatomy, but no marker or border whose values lie far beyond it.

    Fixed percentiles would clip the lungs or the spine. Instead the window grows outwards from the core of the
    histogram, and as a rule reaches both extremes.
    """
    lowest, highest = sorted_values[0], sorted_values[-1]
    # A marker or border of one value may cover any share of the image, so the extremes count only once.
    inner = sorted_values[(sorted_values > lowest) & (sorted_values < highest)]
    if inner.size == 0:
        margin = 0.5 if lowest == highest else 0
        return Window.between(lowest - margin, highest + margin, AUTOMATIC)
    steps = np.concatenate([[lowest], _quantiles(inner), [highest]])
    core = steps[-1 - _CORE_MARGIN] - steps[_CORE_MARGIN]
    black = _reach(steps[_CORE_MARGIN::-1], core)
    white = _reach(steps[-1 - _CORE_MARGIN :], core)
    return Window.between(black, white, AUTOMATIC)


def _quantiles(sorted_values: Floats) -> Floats:
    return sorted_values[np.linspace(0, len(sorted_values) - 1, _QUANTILES).astype(int)]


def _reach(outwards: Floats, core: float) -> float:
    """The last value to include on one side: the extreme, unless that is far out and lies beyond a gap."""
    is_far = 0 < 2 * core < abs(outwards[-1] - outwards[0])
    gaps = np.flatnonzero(np.abs(np.diff(outwards)) > core / 2)
    return outwards[gaps[0] if is_far and gaps.size else -1]
