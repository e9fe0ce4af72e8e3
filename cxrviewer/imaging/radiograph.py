"""An opened image and its grayscale pipeline."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cxrviewer.imaging.location import Location
from cxrviewer.imaging.metadata import Metadata
from cxrviewer.imaging.voi import Floats, Voi, Window

Codes = NDArray[np.unsignedinteger[Any]]


@dataclass(frozen=True, eq=False)
class Radiograph:
    location: Location
    metadata: Metadata
    pixels: Codes
    code_values: Floats
    presets: tuple[Voi, ...]
    overlay: NDArray[np.bool_] | None = None

    @property
    def width(self) -> int:
        return self.pixels.shape[1]

    @property
    def height(self) -> int:
        return self.pixels.shape[0]

    def table(self, voi: Voi | None = None, invert: bool = False) -> NDArray[np.uint8]:
        brightness = (voi or self.presets[0]).apply(self.code_values)
        return np.rint(255 * (1 - brightness if invert else brightness)).astype(np.uint8)

    def window_of(self, voi: Voi) -> Window:
        if isinstance(voi, Window):
            return voi
        return Window(voi.first_value + len(voi.brightness) / 2, len(voi.brightness))

    def values(self, codes: Codes) -> Floats:
        return self.code_values[codes]

    def render(self) -> NDArray[np.uint8]:
        return self.table()[self.pixels]
