"""An opened image, and the table that draws it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cxrviewer.imaging.location import Location
from cxrviewer.imaging.metadata import Metadata
from cxrviewer.imaging.packed_codes import PackedCodes
from cxrviewer.imaging.presets import AUTOMATIC
from cxrviewer.imaging.voi import Floats, Voi, Window

type Codes = NDArray[np.unsignedinteger[Any]]
type Mask = NDArray[np.bool_]

_BAND_ROWS = 16  # numpy widens indices to 64 bits; a band of them stays in the cache, a whole film does not


@dataclass(frozen=True, eq=False, repr=False)
class Radiograph:
    """Immutable, so any thread may use it.

    `pixels` holds codes that rise with the brightness of the default rendering, whatever the file's sign and
    polarity. Where the file has padding or a shutter, code 0 is kept for those blank areas.
    """

    location: Location
    metadata: Metadata
    held_pixels: Codes | PackedCodes
    code_values: Floats  # the modality value of each code, NaN for the blank one
    presets: tuple[Voi, ...]  # the default, then the rest of the file's own, then the automatic window
    overlay: Mask | None = None
    inverted: bool = False  # high modality values are drawn dark
    read_literally: Callable[[], Radiograph] | None = None  # where a flaw in the file was corrected

    @property
    def pixels(self) -> Codes:
        return self.held_pixels.unpack() if isinstance(self.held_pixels, PackedCodes) else self.held_pixels

    @property
    def width(self) -> int:
        return self.held_pixels.shape[1]

    @property
    def height(self) -> int:
        return self.held_pixels.shape[0]

    @property
    def has_blank(self) -> bool:
        return bool(np.isnan(self.code_values[0]))

    @property
    def automatic_window(self) -> Voi:
        """The preset that spans the whole anatomy."""
        return next(voi for voi in reversed(self.presets) if voi.name == AUTOMATIC)

    def table(self, voi: Voi | None = None, invert: bool = False) -> NDArray[np.uint8]:
        """The grey level of every code that the type of `pixels` can hold: one VOI transform, then one inversion."""
        first = int(self.has_blank)
        brightness = (voi or self.presets[0]).apply(self.code_values[first:])
        if invert != self.inverted:
            brightness = 1 - brightness
        table = np.zeros(np.iinfo(self.held_pixels.dtype).max + 1, np.uint8)
        table[first : len(self.code_values)] = np.rint(255 * brightness)
        return table

    def window_of(self, voi: Voi) -> Window:
        """The linear window closest to a preset, from which a window/level drag starts."""
        return voi.linear()

    def values(self, codes: Codes) -> Floats:
        """Modality values, for statistics. Blank pixels have none, and give NaN."""
        return self.code_values[codes]

    def halve(self, codes: Codes) -> Codes:
        """The next smaller zoom level of `pixels`, or of an earlier level. An odd last row or column is dropped.

        Blank pixels stay out of each mean: mixed in, they would draw a bright fringe once the reader inverts.
        """
        rows, columns = codes.shape[0] // 2, codes.shape[1] // 2
        halved = np.empty((rows, columns), codes.dtype)
        for top in range(0, rows, _BAND_ROWS):
            bottom = min(top + _BAND_ROWS, rows)
            halved[top:bottom] = self._means_of_four(codes[2 * top : 2 * bottom, : 2 * columns])
        return halved

    def _means_of_four(self, codes: Codes) -> Codes:
        corners = [codes[row::2, column::2] for row in (0, 1) for column in (0, 1)]
        total = corners[0].astype(np.uint32)
        for corner in corners[1:]:
            total += corner
        count = np.maximum(sum((corner > 0).view(np.uint8) for corner in corners), 1) if self.has_blank else 4
        return ((total + count // 2) // count).astype(codes.dtype)

    def render(self) -> NDArray[np.uint8]:
        """The default rendering at the file's own size, without overlay planes: what the model sees."""
        if not isinstance(self.held_pixels, PackedCodes):
            return look_up(self.table(), self.held_pixels)
        table, grey = self.table(), np.empty(self.held_pixels.shape, np.uint8)
        for rows, band in self.held_pixels.bands():
            grey[rows] = look_up(table, band)
        return grey

    def packed(self) -> Radiograph:
        """The same image in less memory, until its `pixels` are first asked for."""
        if self.pixels.dtype != np.uint16:
            return self
        return replace(self, held_pixels=PackedCodes(self.pixels.view(np.uint16)))

    def literal_rendering(self) -> NDArray[np.uint8] | None:
        """The rendering without any correction of the file's flaws; None where nothing was corrected.

        Stored reads name a film by this, or else by `render`, so that drawing a flawed file better never renames it.
        """
        return self.read_literally().render() if self.read_literally else None


def look_up(table: NDArray[np.uint8], codes: Codes) -> NDArray[np.uint8]:
    """`table[codes]`, only faster."""
    grey = np.empty(codes.shape, np.uint8)
    for top in range(0, len(codes), _BAND_ROWS):
        band = slice(top, top + _BAND_ROWS)
        table.take(codes[band], out=grey[band], mode="clip")
    return grey
