"""A DICOM file's gray samples, and what it says about drawing them."""

import numpy as np
from pydicom import Dataset

from cxrviewer.imaging.dicom import luts, masks
from cxrviewer.imaging.dicom.attributes import code
from cxrviewer.imaging.dicom.description import describe
from cxrviewer.imaging.dicom.header import Header
from cxrviewer.imaging.dicom.kinds import check_image
from cxrviewer.imaging.dicom.pixels import Decoded, Layout, decode_pixels
from cxrviewer.imaging.errors import UNKNOWN_POLARITY, UnreadableImage
from cxrviewer.imaging.pipeline import Samples, StoredImage, luma


def read_image(header: Header) -> StoredImage:
    check_image(header)
    assert header.pixel_element is not None
    dataset, layout = header.dataset, Layout.of(header.dataset)
    decoded = decode_pixels(header, header.pixel_element, layout)
    samples = _gray(dataset, decoded, layout)
    if samples.max() == 0 and samples.min() == 0:
        raise UnreadableImage("The image is blank: every pixel is zero.")
    metadata = describe(dataset)
    to_modality = luts.modality_transform(dataset, layout.signed)
    can_be_negative = bool(to_modality(_stored_range(layout)).min() < 0)
    padding = masks.padding(dataset, samples) if layout.photometric.startswith("MONOCHROME") else None
    return StoredImage(
        samples=samples,
        metadata=metadata,
        blank=masks.union([padding, masks.shuttered(dataset, decoded, metadata.pixel_aspect)]),
        to_modality=to_modality,
        stated_presets=(*luts.voi_luts(dataset, can_be_negative), *luts.windows(dataset)),
        inverted=_is_inverted(dataset, layout, is_colour=decoded.cells.ndim == 3),
        overlay=masks.overlay(dataset, decoded),
    )


def _gray(dataset: Dataset, decoded: Decoded, layout: Layout) -> Samples:
    samples = decoded.samples(layout.signed)
    if samples.ndim == 3:
        return samples[..., 0] if decoded.is_ybr else luma(samples)
    return luts.palette_to_gray(dataset, samples, layout) if layout.photometric == "PALETTE COLOR" else samples


def _stored_range(layout: Layout) -> Samples:
    return np.array([0.0, 2.0**layout.stored - 1]) - (2.0 ** (layout.stored - 1) if layout.signed else 0)


def _is_inverted(dataset: Dataset, layout: Layout, is_colour: bool) -> bool:
    """MONOCHROME1 and INVERSE say the same thing, so both together invert once (PS3.3 C.8.11.3.1)."""
    if layout.photometric == "PALETTE COLOR" or is_colour:
        return False
    if layout.photometric not in ("MONOCHROME1", "MONOCHROME2"):
        raise UnreadableImage(UNKNOWN_POLARITY)
    return layout.photometric == "MONOCHROME1" or code(dataset, "PresentationLUTShape") == "INVERSE"
