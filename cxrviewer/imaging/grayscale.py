"""From what a file stores to a Radiograph, in the same way for every format."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cxrviewer.imaging.location import Location
from cxrviewer.imaging.metadata import Metadata
from cxrviewer.imaging.presets import (
    anatomy_values,
    automatic_window,
    logarithmic_curve,
    shows_anatomy,
    shows_something,
)
from cxrviewer.imaging.radiograph import Codes, Mask, Radiograph
from cxrviewer.imaging.voi import Floats, Voi, VoiLut, Window

type Samples = NDArray[Any]
type ModalityTransform = Callable[[Floats], Floats]

_AS_SAVED = Window.between(0, 255, "As saved")
_WINDOWED_FOR_ONE_TISSUE = ("CT", "MR", "US", "NM", "PT")  # so most of the anatomy is rightly black or white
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
    is_linear_in_dose: bool = False  # raw detector data
    literal: StoredImage | None = None  # the same file with its flaws, where any were corrected


def luma(samples: Samples) -> Samples:
    """ITU-R BT.601 gray, in the samples' own type; exact where the three channels are equal."""
    gray = np.empty(samples.shape[:2], samples.dtype)
    for row, colours in enumerate(samples):  # by rows, so that a large film is never held as floats
        mixed = colours[:, :3] @ (0.299, 0.587, 0.114)
        gray[row] = mixed if samples.dtype.kind == "f" else np.rint(mixed)
    return gray


def build_radiograph(location: Location, stored: StoredImage, literally: bool = False) -> Radiograph:
    """Apply the grayscale pipeline. `literally` starts with the file's first transform that shows anything."""
    samples, blank = _finite_samples(stored)
    codes, stored_values = _encode(samples, blank)
    values = stored.to_modality(stored_values)
    spread, sample = _sample(codes, blank, values)
    automatic = automatic_window(sample)

    stated = [_AS_SAVED] if stored.display_ready else list(stored.stated_presets)
    visible = stated if stored.display_ready else shows_something(stated, sample)
    # A falling curve is an inversion in disguise. Told apart, it survives a change of window.
    inverted = stored.inverted != any(isinstance(voi, VoiLut) and voi.falls for voi in visible[:1])
    default = literal_default = [*visible, automatic][0]
    if not literally and not stored.display_ready and stored.metadata.modality not in _WINDOWED_FOR_ONE_TISSUE:
        anatomy = anatomy_values(spread, automatic)
        curve = logarithmic_curve(anatomy, _no_dose(sample, inverted)) if stored.is_linear_in_dose else None
        default = curve or next((voi for voi in visible if shows_anatomy(voi, anatomy)), automatic)
    in_order = [default, *(voi for voi in [*stated, automatic] if voi is not default)]
    presets = tuple(voi.rising() if isinstance(voi, VoiLut) else voi for voi in in_order)
    is_corrected = stored.literal is not None or default is not literal_default
    read_literally = partial(build_radiograph, location, stored.literal or stored, True) if is_corrected else None

    if inverted != (values[-1] < values[0]):
        # Brighter is always higher, so that a blank area averages into its neighbours as black does.
        codes, values = (len(values) - 1 + 2 * (blank is not None)) % 2**16 - codes, values[::-1]
    if blank is not None:
        codes[blank], values = 0, np.concatenate([[np.nan], values])
    codes = np.ascontiguousarray(codes)
    for array in (codes, values, stored.overlay):
        if array is not None:
            array.flags.writeable = False
    return Radiograph(location, stored.metadata, codes, values, presets, stored.overlay, inverted, read_literally)


def _no_dose(sorted_values: Floats, rises_with_dose: bool) -> float:
    """The value of an unexposed pixel: the bottom of the scale, or its top."""
    return min(sorted_values[0], 0) if rises_with_dose else 2.0 ** int(sorted_values[-1]).bit_length() - 1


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


def _sample(codes: Codes, blank: Mask | None, values: Floats) -> tuple[Floats, Floats]:
    """An even spread of the image's values, NaN where blank; and those that are shown, sorted.

    That is enough for a histogram, at a fraction of the cost.
    """
    step = math.ceil(math.sqrt(codes.size / _SAMPLE_PIXELS))
    if blank is None:
        spread = values[codes[::step, ::step]]
        return spread, np.sort(spread, axis=None)
    shown = ~blank[::step, ::step]
    spread = np.where(shown, values.take(codes[::step, ::step] - 1, mode="clip"), np.nan)
    return spread, np.sort(spread[shown] if shown.any() else values[codes[~blank] - 1])
