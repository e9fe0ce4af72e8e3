"""Value-of-interest transforms: modality values to a brightness from 0 to 1 (DICOM PS3.3 C.11.2)."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]

_THRESHOLD_WIDTH = 1e-9  # a window without width is a threshold, not a division by zero


@dataclass(frozen=True)
class Window:
    """A centre and width in modality values, as DICOM states them."""

    center: float
    width: float
    function: str = "LINEAR"
    name: str = ""

    @classmethod
    def between(cls, black: float, white: float, name: str = "") -> Window:
        """The linear window that takes one value to black and another to white."""
        return cls(float(black + white + 1) / 2, float(white - black + 1), name=name)

    def apply(self, values: Floats) -> Floats:
        """C.11.2.1.2.1 for LINEAR, C.11.2.1.3 for SIGMOID and LINEAR_EXACT."""
        center, width = (self.center - 0.5, self.width - 1) if self.function == "LINEAR" else (self.center, self.width)
        offset = (values - center) / max(width, _THRESHOLD_WIDTH)
        if self.function == "SIGMOID":
            return 0.5 + 0.5 * np.tanh(2 * offset)  # the standard's logistic curve, in a form that cannot overflow
        return np.clip(offset + 0.5, 0, 1)

    def linear(self) -> Window:
        """The closest LINEAR window; for a sigmoid, its tangent at the centre."""
        if self.function == "LINEAR":
            return self
        return Window.between(self.center - self.width / 2, self.center + self.width / 2, self.name)


@dataclass(frozen=True, eq=False)
class VoiLut:
    """A curve that gives the brightness of each whole value from `first_value` on (C.11.2.1.1)."""

    first_value: int
    brightness: Floats = field(repr=False)
    name: str = ""

    @property
    def falls(self) -> bool:
        return bool(self.brightness[-1] < self.brightness[0])

    def rising(self) -> VoiLut:
        """The same curve from dark to bright."""
        return VoiLut(self.first_value, 1 - self.brightness, self.name) if self.falls else self

    def apply(self, values: Floats) -> Floats:
        return np.interp(values - self.first_value, np.arange(len(self.brightness)), self.brightness)

    def linear(self) -> Window:
        """The line through the points at which the curve has made a tenth and nine tenths of its rise."""
        curve = np.maximum.accumulate(self.brightness)
        dark, bright = curve[0] + np.array([0.1, 0.9]) * (curve[-1] - curve[0])
        start, end = self.first_value + np.interp([dark, bright], curve, np.arange(len(curve)))
        width = (end - start) / max(bright - dark, _THRESHOLD_WIDTH)
        return Window.between(start - dark * width, start + (1 - dark) * width, self.name)


Voi = Window | VoiLut
