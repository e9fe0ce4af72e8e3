"""Which VOI transforms an image is offered with: the file's own, then a window found from the pixels."""

from collections.abc import Iterable

import numpy as np

from cxrviewer.imaging.voi import Floats, Voi, Window

AUTOMATIC = "Automatic"
_QUANTILES = 1001
_CORE_MARGIN = 50  # quantiles at each end that may be something other than anatomy
_LEAST_CONTRAST = 20 / 255  # a 16-bit window on 12-bit pixels leaves 16 grey levels


def shows_something(stated: Iterable[Voi], sorted_values: Floats) -> list[Voi]:
    """Leave out a transform that was written for other pixels, and would draw these black, white or flat."""
    typical = _quantiles(sorted_values)[1:-1]
    return [voi for voi in stated if np.ptp(voi.apply(typical)) >= _LEAST_CONTRAST]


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
