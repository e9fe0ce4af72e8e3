"""Value-of-interest transforms: modality values to a brightness from 0 to 1 (DICOM PS3.3 C.11.2)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Window:
    center: float
    width: float
    function: str = "LINEAR"
    name: str = ""

    def apply(self, values: Floats) -> Floats:
        return np.clip((values - self.center + 0.5) / max(self.width - 1, 1e-9) + 0.5, 0, 1)


@dataclass(frozen=True, eq=False)
class VoiLut:
    first_value: int
    brightness: Floats
    name: str = ""

    def apply(self, values: Floats) -> Floats:
        return np.interp(values - self.first_value, np.arange(len(self.brightness)), self.brightness)


Voi = Window | VoiLut
