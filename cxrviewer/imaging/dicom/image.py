"""A DICOM file's gray samples, and what it says about drawing them."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from pydicom import Dataset

from cxrviewer.imaging.dicom import luts, masks
from cxrviewer.imaging.dicom.attributes import code, integer
from cxrviewer.imaging.dicom.contradictions import reinterpreted
from cxrviewer.imaging.dicom.description import describe
from cxrviewer.imaging.dicom.header import Header
from cxrviewer.imaging.dicom.kinds import check_image, windows_stored_values
from cxrviewer.imaging.dicom.layout import Layout
from cxrviewer.imaging.dicom.pixels import Decoded, decode_pixels
from cxrviewer.imaging.grayscale import Samples, StoredImage, luma
from cxrviewer.imaging.refusals import UNKNOWN_POLARITY, UnreadableImage
from cxrviewer.imaging.voi import Voi

_COLOUR_MODELS = ("RGB", "YBR", "PALETTE COLOR")


def read_image(header: Header) -> StoredImage:
    """The image as it was meant, with the literal reading beside it where the two may differ."""
    check_image(header)
    assert header.pixel_element is not None
    dataset, element = header.dataset, header.pixel_element
    layout = Layout.of(dataset, None if element.has_undefined_length else element.length)
    decoded = decode_pixels(header, element, layout)
    literal = _literal_image(dataset, decoded, layout)
    if not any(row.any() for row in literal.samples):  # by rows, so that it stops early
        raise UnreadableImage("The image is blank: every pixel is zero.")
    meant = _meant_image(literal, dataset, decoded, layout)
    if header.as_written is not dataset:
        with suppress(UnreadableImage):
            literal = _literal_image(header.as_written, decoded, Layout.of(header.as_written))
    return meant if meant is literal else replace(meant, literal=literal)


def _literal_image(dataset: Dataset, decoded: Decoded, layout: Layout) -> StoredImage:
    """Stored reads name a film by how this is drawn, so corrections belong in `_meant_image`."""
    samples, metadata = _gray(dataset, decoded, layout), describe(dataset)
    to_modality = luts.modality_transform(dataset, layout.signed)
    can_be_negative = bool(to_modality(_stored_range(layout)).min() < 0)
    padding = masks.padding(dataset, samples) if layout.photometric.startswith("MONOCHROME") else None
    # Under another size than the header's, its shutters and its spacing are those of another image.
    is_resized = sorted(samples.shape) != sorted((layout.rows, layout.columns))
    shutter = None if is_resized else masks.shuttered(dataset, decoded, metadata.pixel_aspect)
    return StoredImage(
        samples=samples,
        metadata=replace(metadata, spacing=None) if is_resized else metadata,
        blank=masks.union([padding, shutter]),
        to_modality=to_modality,
        stated_presets=(*luts.voi_luts(dataset, can_be_negative), *luts.windows(dataset)),
        inverted=decoded.cells.ndim == 2 and _is_inverted(dataset, layout),
        overlay=masks.overlay(dataset, decoded),
    )


def _meant_image(image: StoredImage, dataset: Dataset, decoded: Decoded, layout: Layout) -> StoredImage:
    meant_cells, meant_layout = reinterpreted(decoded, layout)
    if meant_cells is not decoded or meant_layout is not layout:
        decoded, layout = meant_cells, meant_layout
        image = _literal_image(dataset, decoded, layout)
    if decoded.cells.ndim == 3:
        if not decoded.is_ybr and (decoded.is_subsampled or _has_neutral_chroma(decoded)):
            image = replace(image, samples=decoded.samples(layout.signed)[..., 0])
        if layout.photometric == "MONOCHROME1":
            image = replace(image, inverted=True)
    if windows_stored_values(dataset) or ("ModalityLUTSequence" in dataset and _clips_most_values(image)):
        presets: tuple[Voi, ...] = (*luts.voi_luts(dataset, layout.signed), *luts.windows(dataset))
        image = replace(image, to_modality=np.asarray, stated_presets=presets)
    if image.metadata.for_processing:
        # PS3.3 C.8.11.3.1.2. What the beam reached most is drawn dark, whichever way the values run.
        sign = integer(dataset, "PixelIntensityRelationshipSign")
        image = replace(
            image,
            inverted=sign == 1 if sign in (1, -1) else image.inverted,
            is_linear_in_dose=code(dataset, "PixelIntensityRelationship") == "LIN",
        )
    return image


def _gray(dataset: Dataset, decoded: Decoded, layout: Layout) -> Samples:
    samples = decoded.samples(layout.signed)
    if samples.ndim == 3:
        return samples[..., 0] if decoded.is_ybr else luma(samples)
    return luts.palette_to_gray(dataset, samples, layout) if layout.photometric == "PALETTE COLOR" else samples


def _clips_most_values(image: StoredImage) -> bool:
    """As a Modality LUT does that was written for other pixels. No window could bring them back."""
    values = image.to_modality(np.unique(image.samples[::8, ::8]).astype(float))
    return bool(np.count_nonzero((values == values.min()) | (values == values.max())) - 2 > values.size / 2)


def _has_neutral_chroma(decoded: Decoded) -> bool:
    """A gray film in YCbCr has its picture in the first channel, and mid-scale in the other two."""
    spread = decoded.cells[::8, ::8] / 2**decoded.bits
    return bool(np.mean(np.abs(spread[..., 1:] - 0.5) < 0.02) > 0.95 and spread[..., 0].std() > 0.04)


def _stored_range(layout: Layout) -> Samples:
    bits = min(layout.stored, 64)
    return np.array([0.0, 2.0**bits - 1]) - (2.0 ** (bits - 1) if layout.signed else 0)


def _is_inverted(dataset: Dataset, layout: Layout) -> bool:
    """MONOCHROME1 and INVERSE say the same thing, so both together invert once (PS3.3 C.8.11.3.1)."""
    if layout.photometric.startswith(_COLOUR_MODELS):
        return False
    if layout.photometric not in ("MONOCHROME1", "MONOCHROME2"):
        raise UnreadableImage(UNKNOWN_POLARITY)
    return layout.photometric == "MONOCHROME1" or code(dataset, "PresentationLUTShape") == "INVERSE"
