"""From what a file stores to a Radiograph, in the same way for every format."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cxrviewer.imaging.location import Location
from cxrviewer.imaging.metadata import Metadata
from cxrviewer.imaging.presets import automatic_window, shows_something
from cxrviewer.imaging.radiograph import Codes, Mask, Radiograph
from cxrviewer.imaging.voi import Floats, Voi, VoiLut, Window

Samples = NDArray[Any]
ModalityTransform = Callable[[Floats], Floats]

_AS_SAVED = Window.between(0, 255, "As saved")
_LAST_CODE = 0xFFFF
_SAMPLE_PIXELS = 2**17


@dataclass(frozen=True)
class StoredImage:
    """A file's gray samples, and what it says about drawing them."""

    samples: Samples
    metadata: Metadata
    blank: Mask | None = None  # padding, shutters, transparency
    to_modality: ModalityTransform = np.asarray
    stated_presets: tuple[Voi, ...] = ()
    inverted: bool = False
    display_ready: bool = False  # the samples are grey levels already
    overlay: Mask | None = None


def luma(samples: Samples) -> Samples:
    """ITU-R BT.601 gray, in the samples' own type; exact where the three channels are equal."""
    gray = np.empty(samples.shape[:2], samples.dtype)
    for row, colours in enumerate(samples):  # by rows, so that a large film is never held as floats
        mixed = colours[:, :3] @ (0.299, 0.587, 0.114)
        gray[row] = mixed if samples.dtype.kind == "f" else np.rint(mixed)
    return gray


def build_radiograph(location: Location, stored: StoredImage) -> Radiograph:
    samples, blank = _finite_samples(stored)
    codes, stored_values = _encode(samples, blank)
    values = stored.to_modality(stored_values)
    first = int(blank is not None)
    sample = np.sort(values[_sample(codes, blank) - first])

    stated = [_AS_SAVED] if stored.display_ready else shows_something(stored.stated_presets, sample)
    # A falling curve is an inversion in disguise. Told apart, it survives a change of window.
    inverted = stored.inverted != any(isinstance(voi, VoiLut) and voi.falls for voi in stated[:1])
    presets = (*(voi.rising() if isinstance(voi, VoiLut) else voi for voi in stated), automatic_window(sample))

    if inverted != (values[-1] < values[0]):
        # Brighter is always higher, so that a blank area averages into its neighbours as black does.
        codes, values = (len(values) - 1 + 2 * first) % 2**16 - codes, values[::-1]
    if blank is not None:
        codes[blank], values = 0, np.concatenate([[np.nan], values])
    codes = np.ascontiguousarray(codes)
    for array in (codes, values, stored.overlay):
        if array is not None:
            array.flags.writeable = False
    return Radiograph(location, stored.metadata, codes, values, presets, stored.overlay, inverted)


def _finite_samples(stored: StoredImage) -> tuple[Samples, Mask | None]:
    samples, blank = stored.samples, stored.blank
    if samples.dtype.kind == "f":
        undefined = ~np.isfinite(samples)
        samples, blank = np.where(undefined, 0, samples), undefined if blank is None else undefined | blank
    # A mask that hides everything is a mistake in the file.
    return samples, blank if blank is not None and blank.any() and not blank.all() else None


def _encode(samples: Samples, blank: Mask | None) -> tuple[Codes, Floats]:
    """Codes that rise with the samples, and the stored value of each. With blank areas they start at 1, not 0."""
    if blank is None and samples.dtype in (np.uint8, np.uint16):
        return samples, np.arange(int(samples.max()) + 1.0)
    first = int(blank is not None)
    shown = samples if blank is None else samples[~blank]
    lowest, highest = shown.min().item(), shown.max().item()
    if samples.dtype.kind != "f" and highest - lowest <= _LAST_CODE - first:
        # Arithmetic modulo 2**16 gives the right code for every integer type.
        codes = samples.astype(np.uint16)
        codes += np.uint16((first - lowest) % 2**16)
        return codes, np.arange(lowest, highest + 1.0)
    steps = _LAST_CODE - first
    codes = np.empty(samples.shape, np.uint16)
    for row, line in enumerate(samples):
        codes[row] = np.rint(np.interp(line, (lowest, highest), (first, _LAST_CODE)))
    return codes, np.linspace(lowest, highest, steps + 1)


def _sample(codes: Codes, blank: Mask | None) -> Codes:
    """An even spread of the codes that are shown: enough for a histogram, at a fraction of the cost."""
    step = math.ceil(math.sqrt(codes.size / _SAMPLE_PIXELS))
    if blank is None:
        return codes[::step, ::step].ravel()
    sample = codes[::step, ::step][~blank[::step, ::step]]
    return sample if sample.size else codes[~blank]
