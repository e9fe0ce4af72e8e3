"""Pixel data to an array of samples, for every transfer syntax (PS3.5 8)."""

import io
import os
from dataclasses import dataclass
from functools import partial
from typing import Any

import imagecodecs
import numpy as np
from pydicom import Dataset, uid
from pydicom.encaps import generate_fragments, parse_basic_offsets
from pydicom.pixels.decoders.base import get_decoder

from cxrviewer.imaging.codestream import Codec, Codestream, decode_whole_jpeg, parse_codestream
from cxrviewer.imaging.dicom.attributes import code, integer
from cxrviewer.imaging.dicom.header import FLOAT_PIXEL_TAGS, Header, PixelElement
from cxrviewer.imaging.errors import CUT_SHORT, DAMAGED_PIXELS, UnreadableImage, explained
from cxrviewer.imaging.pipeline import Samples

_MISMATCH = "The file is damaged: its pixel data does not match the image size in its header."
_CODESTREAM_SYNTAXES = {*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes}
_EXACT_BIT_SYNTAXES = {uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEGLSLossless}
_MAX_PADDING_BYTES = 1024


@dataclass(frozen=True)
class Layout:
    """The Image Pixel module (PS3.3 C.7.6.3), with the usual values for what is left out."""

    rows: int
    columns: int
    channels: int
    allocated: int
    stored: int
    low_bit: int
    signed: bool
    planar: bool
    photometric: str

    @classmethod
    def of(cls, dataset: Dataset) -> Layout:
        allocated = integer(dataset, "BitsAllocated") or 0
        channels = integer(dataset, "SamplesPerPixel") or 1
        if allocated not in (1, 8, 16, 32, 64) or channels not in (1, 3):
            raise UnreadableImage("The file is damaged, or stores its pixels in a way that is not supported.")
        stored = integer(dataset, "BitsStored") or 0
        stored = stored if 0 < stored <= allocated else allocated
        low_bit = (integer(dataset, "HighBit") or 0) + 1 - stored
        return cls(
            rows=integer(dataset, "Rows") or 0,
            columns=integer(dataset, "Columns") or 0,
            channels=channels,
            allocated=allocated,
            stored=stored,
            low_bit=low_bit if 0 <= low_bit <= allocated - stored else 0,
            signed=integer(dataset, "PixelRepresentation") == 1,
            planar=integer(dataset, "PlanarConfiguration") == 1,
            photometric=code(dataset, "PhotometricInterpretation"),
        )


@dataclass(frozen=True)
class Decoded:
    cells: Samples  # whole pixel cells, with whatever lies in their unused bits
    bits: int
    low_bit: int
    is_ybr: bool

    def samples(self, signed: bool) -> Samples:
        """The stored bits alone, with their sign (PS3.5 8.1.1)."""
        cells = self.cells
        if cells.dtype.kind == "f":
            return cells
        cells = cells.view(f"{'i' if signed else 'u'}{cells.itemsize}")
        spare = 8 * cells.itemsize - self.bits
        if spare <= 0 or (not signed and not self.low_bit and cells.max() >> self.bits == 0):
            return cells
        shifted = cells << (spare - self.low_bit)
        shifted >>= spare
        return shifted


def decode_pixels(header: Header, element: PixelElement, layout: Layout) -> Decoded:
    is_ybr = layout.photometric.startswith("YBR")
    if not element.is_encapsulated:
        return Decoded(_native_cells(header, element, layout), layout.stored, layout.low_bit, is_ybr)
    if header.syntax != uid.RLELossless and header.syntax not in _CODESTREAM_SYNTAXES:
        kind = header.syntax.name if header.syntax.type == "Transfer Syntax" else "a private or unknown method"
        raise UnreadableImage(f"The image is compressed in a way that is not supported ({kind}).")
    with explained(DAMAGED_PIXELS):
        frame = _joined_fragments(header)
        if header.syntax == uid.RLELossless:
            return Decoded(_rle_cells(frame, layout), layout.stored, layout.low_bit, is_ybr)
        stream = parse_codestream(frame)
        # Checked before decoding, as the codec takes memory by the stream's own size.
        if (stream.height, stream.width) != (layout.rows, layout.columns) or stream.components not in (1, 3):
            raise UnreadableImage(_MISMATCH)
        # Lossy values may overshoot Bits Stored; masking them would turn white specks black.
        bits = min(stream.precision, layout.stored) if header.syntax in _EXACT_BIT_SYNTAXES else stream.precision
        return Decoded(_codestream_cells(stream), bits, 0, _decodes_to_ybr(stream, layout))


def _native_cells(header: Header, element: PixelElement, layout: Layout) -> Samples:
    half_chroma = layout.channels == 3 and layout.photometric == "YBR_FULL_422"
    expected = -(-layout.rows * layout.columns * (2 if half_chroma else layout.channels) * layout.allocated // 8)
    if element.length < expected:
        raise UnreadableImage(CUT_SHORT)
    # Much more data than pixels means a wrong size, which would draw the film sheared or in part.
    if element.length - expected > min(_MAX_PADDING_BYTES, layout.rows * layout.allocated // 8 + 1):
        raise UnreadableImage(_MISMATCH)
    data = header.stream.read(element.length)
    if len(data) < expected:
        raise UnreadableImage(CUT_SHORT)
    syntax = uid.ExplicitVRBigEndian if header.syntax == uid.ExplicitVRBigEndian else uid.ExplicitVRLittleEndian
    plain = "RGB" if layout.channels == 3 else "MONOCHROME2"
    # pydicom only arranges the cells here. Their bits, sign and colour are interpreted later.
    options: dict[str, Any] = {
        "view_only": True,
        "pixel_keyword": FLOAT_PIXEL_TAGS.get(element.tag, "PixelData"),
        "pixel_vr": element.vr or "OW",
        "number_of_frames": 1,
        "rows": layout.rows,
        "columns": layout.columns,
        "samples_per_pixel": layout.channels,
        "planar_configuration": int(layout.planar),
        "bits_allocated": layout.allocated,
        "bits_stored": layout.allocated,
        "pixel_representation": 0,
        "photometric_interpretation": "YBR_FULL_422" if half_chroma else plain,
    }
    cells, _ = get_decoder(syntax).as_array(data, index=0, raw=True, **options)
    return cells.astype(cells.dtype.newbyteorder("="), copy=False)


def _joined_fragments(header: Header) -> bytes:
    """The one frame, however many fragments it is in (PS3.5 A.4)."""
    encapsulated = io.BytesIO(header.stream.read(header.bytes_left))
    parse_basic_offsets(encapsulated)
    return b"".join(generate_fragments(encapsulated))


def _rle_cells(frame: bytes, layout: Layout) -> Samples:
    """PS3.5 G. The planes are always separate, whatever Planar Configuration says."""
    dtype = np.dtype(f"u{layout.allocated // 8}")
    size = layout.channels * layout.rows * layout.columns * dtype.itemsize
    cells = np.frombuffer(imagecodecs.dicomrle_decode(frame, dtype, out=size), dtype)
    planes = cells.reshape(layout.channels, layout.rows, layout.columns)
    return planes[0] if layout.channels == 1 else np.moveaxis(planes, 0, -1)


def _codestream_cells(stream: Codestream) -> Samples:
    """The stream itself picks the codec, since files are mislabelled within the JPEG family."""
    if stream.codec is Codec.JPEG_2000:
        return imagecodecs.jpeg2k_decode(stream.data, planar=False, numthreads=min(os.cpu_count() or 1, 4))
    if stream.codec is Codec.JPEG_LS:
        cells = imagecodecs.jpegls_decode(stream.data)
        return cells if cells.shape[:2] == (stream.height, stream.width) else np.moveaxis(cells, 0, -1)
    unconverted = "RGB" if stream.components == 3 else None  # libjpeg would guess at the colour space
    return decode_whole_jpeg(
        stream, partial(imagecodecs.jpeg8_decode, colorspace=unconverted, outcolorspace=unconverted)
    )


def _decodes_to_ybr(stream: Codestream, layout: Layout) -> bool:
    if stream.codec is Codec.JPEG_2000:  # the codec undoes its own YBR_ICT and YBR_RCT
        return layout.photometric.startswith("YBR_FULL")
    return layout.photometric.startswith("YBR") or stream.data[6:10] == b"JFIF"  # JFIF is YBR whatever the label
