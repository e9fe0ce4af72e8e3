"""Pixel cells that contradict what the header says of their order, their bits or their sign.

Neighbouring pixels of a film are alike. Another reading is taken only where it shows that and the stated one does not.
"""

from dataclasses import replace

import numpy as np

from cxrviewer.imaging.dicom.layout import Layout
from cxrviewer.imaging.dicom.pixels import Decoded
from cxrviewer.imaging.grayscale import Samples

_SAMPLED_ROWS = 16
_SMALLEST_SIDE = 32  # fewer pixels prove nothing
_WRAP_SHARE = 0.75  # of the whole range of values, between two neighbours


def reinterpreted(decoded: Decoded, layout: Layout) -> tuple[Decoded, Layout]:
    """The cells as they were meant: the same two objects, unless the header is wrong."""
    cells = decoded.cells
    if cells.dtype.kind == "f" or min(cells.shape[:2]) < _SMALLEST_SIDE:
        return decoded, layout
    if cells.ndim == 3:
        return _with_gray_channels(decoded, layout), layout
    if cells.shape == (layout.rows, layout.columns) and _has_sides_exchanged(cells):
        decoded = replace(decoded, cells=cells.reshape(cells.shape[::-1]))
    if decoded.low_bit and cells.max() >> decoded.bits == 0 and (cells & (1 << decoded.low_bit) - 1).any():
        decoded = replace(decoded, low_bit=0)  # High Bit is overstated
    return _without_wrapping(decoded, layout) if layout.photometric.startswith("MONOCHROME") else (decoded, layout)


def _with_gray_channels(decoded: Decoded, layout: Layout) -> Decoded:
    """A gray film's three channels are equal only under the right Planar Configuration."""
    cells = decoded.cells
    if _is_gray(_sampled_rows(cells)):
        return decoded
    if layout.planar:
        other = np.moveaxis(cells, -1, 0).reshape(cells.shape)
    else:
        other = np.moveaxis(cells.reshape(3, *cells.shape[:2]), 0, -1)
    return replace(decoded, cells=other) if _is_gray(other) else decoded


def _is_gray(cells: Samples) -> bool:
    return bool((cells == cells[..., :1]).all())


def _has_sides_exchanged(cells: Samples) -> bool:
    band = cells[(len(cells) - _SAMPLED_ROWS) // 2 :][:_SAMPLED_ROWS].astype(np.float32).ravel()
    if band.size <= 2 * len(cells):
        return False
    exchanged, stated = (np.abs(band[width:] - band[:-width]).mean() for width in cells.shape)
    return bool(3 * exchanged < stated)


def _without_wrapping(decoded: Decoded, layout: Layout) -> tuple[Decoded, Layout]:
    """Under a wrong sign, or too few Bits Stored, smooth shadows wrap around from white to black."""
    wraps = _count_wraps(decoded, layout.signed)
    if wraps >= _SAMPLED_ROWS:
        whole_cells = replace(decoded, bits=8 * decoded.cells.itemsize, low_bit=0)
        for other, signed in [(decoded, not layout.signed), (whole_cells, layout.signed)]:
            if 20 * _count_wraps(other, signed) < wraps:
                return other, replace(layout, signed=signed)
    return decoded, layout


def _count_wraps(decoded: Decoded, signed: bool) -> int:
    """The extremes are left out: padding and burned-in text rightly jump to them."""
    values = replace(decoded, cells=_sampled_rows(decoded.cells)).samples(signed).astype(np.float32)
    lowest, highest = values.min(), values.max()
    jumps = np.abs(np.diff(values)) > _WRAP_SHARE * (highest - lowest)
    is_inner = (lowest < values) & (values < highest)
    return int(np.count_nonzero(jumps & is_inner[:, 1:] & is_inner[:, :-1]))


def _sampled_rows(cells: Samples) -> Samples:
    return cells[:: len(cells) // _SAMPLED_ROWS]
