"""The transforms that a file states: Modality LUT, VOI LUTs, windows and palette."""

from typing import NamedTuple

import numpy as np
from pydicom import Dataset
from pydicom.pixels.processing import apply_color_lut

from cxrviewer.imaging.dicom.attributes import as_16_bit, code, integers, items, number, numbers, text, texts, words
from cxrviewer.imaging.dicom.layout import Layout
from cxrviewer.imaging.grayscale import ModalityTransform, Samples, luma
from cxrviewer.imaging.refusals import explained
from cxrviewer.imaging.voi import Floats, VoiLut, Window


class _Lut(NamedTuple):
    first_value: int
    entries: Floats
    bits: int


def modality_transform(dataset: Dataset, signed: bool) -> ModalityTransform:
    """PS3.3 C.11.1: a table if there is one, or else slope and intercept."""
    for item in items(dataset, "ModalityLUTSequence"):
        if lut := _read_lut(item, signed):
            inputs = lut.first_value + np.arange(len(lut.entries))
            return lambda stored: np.interp(stored, inputs, lut.entries)
    slope, intercept = number(dataset, "RescaleSlope") or 1, number(dataset, "RescaleIntercept") or 0
    return lambda stored: stored * slope + intercept


def voi_luts(dataset: Dataset, signed: bool) -> list[VoiLut]:
    """PS3.3 C.11.2.1.1. `signed` tells whether modality values can be negative."""
    found: list[VoiLut] = []
    for item in items(dataset, "VOILUTSequence"):
        if (lut := _read_lut(item, signed)) and np.ptp(lut.entries):
            name = text(item, "LUTExplanation") or f"Curve {len(found) + 1}"
            found.append(VoiLut(lut.first_value, lut.entries / (2**lut.bits - 1), name))
    return found


def windows(dataset: Dataset) -> list[Window]:
    """PS3.3 C.11.2.1.2."""
    stated_function = code(dataset, "VOILUTFunction")
    names = dict(enumerate(texts(dataset, "WindowCenterWidthExplanation")))
    found = []
    pairs = zip(numbers(dataset, "WindowCenter"), numbers(dataset, "WindowWidth"), strict=False)
    for index, (center, width) in enumerate(pairs):
        if width > 0 and not np.isnan(center):
            linear = "LINEAR" if width >= 1 else "LINEAR_EXACT"  # LINEAR is undefined below a width of 1
            function = stated_function if stated_function in ("SIGMOID", "LINEAR_EXACT") else linear
            found.append(Window(center, width, function, names.get(index) or f"Window {index + 1}"))
    return found


def palette_to_gray(dataset: Dataset, indices: Samples, layout: Layout) -> Samples:
    """PS3.3 C.7.6.3.1.5. The gray is scaled to the indices' range, so a gray ramp changes nothing."""
    with explained("The image's colour palette is missing or damaged."):
        every_index = np.arange(2 ** (8 * min(indices.itemsize, 2)), dtype=f"u{indices.itemsize}")
        colours = _palette(dataset, every_index.view(indices.dtype))
        white = 255 if colours.max() <= 255 else 0xFFFF
        gray = np.rint(luma(colours[np.newaxis].astype(float))[0] * (2**layout.stored - 1) / white)
        return gray.astype(every_index.dtype)[indices]


def _palette(dataset: Dataset, indices: Samples) -> Samples:
    if "RedPaletteColorLookupTableData" not in dataset:
        return apply_color_lut(indices, dataset)  # a segmented palette
    channels = []
    for colour in ("Red", "Green", "Blue"):
        prefix = f"{colour}PaletteColorLookupTable"
        lut = _read_lut(dataset, indices.dtype.kind == "i", f"{prefix}Descriptor", f"{prefix}Data")
        if lut is None:
            raise ValueError(prefix)
        channels.append(lut.entries.take(indices.astype(int) - lut.first_value, mode="clip"))
    return np.stack(channels, axis=-1)


def _read_lut(item: Dataset, signed: bool, descriptor_key: str = "LUTDescriptor", key: str = "LUTData") -> _Lut | None:
    descriptor, entries = integers(item, descriptor_key), words(item, key)
    if len(descriptor) != 3:
        return None
    count, first_value, bits = descriptor
    count = as_16_bit(count, signed=False) or 2**16
    if bits <= 8 and len(entries) == (count + 1) // 2:
        entries = entries.view(np.uint8)  # two entries to a word
    if len(entries) < count:
        return None
    entries = entries[:count]
    # Equipment declares 16 bits for 12-bit entries, and 8 for 16-bit ones. Believed, they draw black or white.
    used_bits = max(int(entries.max()).bit_length(), 1)
    if not used_bits <= bits <= used_bits + 1:
        bits = used_bits
    return _Lut(as_16_bit(first_value, signed or first_value < 0), entries.astype(float), bits)
