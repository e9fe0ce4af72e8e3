"""Pixel data to an array of samples, for every transfer syntax (PS3.5 8).

The data itself tells how it is compressed and how large its image is, since headers are wrong about both.
"""

import io
import os
import re
import struct
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import imagecodecs
import numpy as np
from pydicom import uid
from pydicom.encaps import generate_fragments
from pydicom.pixels.decoders.base import get_decoder

from cxrviewer.imaging.codestream import Codec, Codestream, decode_whole_jpeg, parse_codestream
from cxrviewer.imaging.dicom.header import Header
from cxrviewer.imaging.dicom.layout import Layout
from cxrviewer.imaging.dicom.recovery import PIXEL_KEYWORDS, ElementHeader
from cxrviewer.imaging.grayscale import Samples
from cxrviewer.imaging.limits import check_image_size
from cxrviewer.imaging.refusals import CUT_SHORT, DAMAGED_PIXELS, UnreadableImage, explained

_MISMATCH = "The file is damaged: its pixel data does not match the image size in its header."
_CODESTREAM_SYNTAXES = {*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes}
_EXACT_BIT_SYNTAXES = {uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEGLSLossless}
_CODESTREAM_START = re.compile(rb"\xff\xd8\xff|\xff\x4f\xff\x51|\0\0\0\x0cjP  ")
_RLE_START = re.compile(rb"[\x01-\x0f]\0\0\0\x40\0\0\0")
_ITEM, _SEQUENCE_END = b"\xfe\xff\0\xe0", b"\xfe\xff\xdd\xe0\0\0\0\0"
# A stream that contradicts its header may be the damaged party, so it is believed only for a size that a film has.
_MOST_UNSTATED_PIXELS, _MOST_UNSTATED_PIXELS_PER_BYTE = 40_000_000, 200


@dataclass(frozen=True)
class Decoded:
    """Pixel data as an array, not yet interpreted."""

    cells: Samples  # whole pixel cells, with whatever lies in their unused bits
    bits: int
    low_bit: int
    is_ybr: bool  # by its label, or by a JFIF marker
    is_subsampled: bool = False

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


def decode_pixels(header: Header, element: ElementHeader, layout: Layout) -> Decoded:
    """The one frame, or a refusal where any of it is missing."""
    is_ybr = layout.photometric.startswith("YBR")
    is_understated = element.length < header.bytes_left == layout.byte_count
    data = header.stream.read(header.bytes_left if is_understated else min(element.length, header.bytes_left))
    is_native = not element.has_undefined_length and layout.fits(len(data))
    with explained(DAMAGED_PIXELS):
        if not is_native and data.startswith(_ITEM):
            data = _joined_fragments(data)
            if header.syntax in _CODESTREAM_SYNTAXES and not _RLE_START.match(data) and not layout.fits(len(data)):
                return _decode_codestream(parse_codestream(data), header.syntax, layout)
        if not is_native and _CODESTREAM_START.match(data):
            return _decode_codestream(parse_codestream(data), header.syntax, layout)
        if not layout.is_supported:
            raise UnreadableImage("The file is damaged, or stores its pixels in a way that is not supported.")
        check_image_size(layout.columns, layout.rows)
        if not is_native and _RLE_START.match(data):
            return Decoded(_rle_cells(data, layout), layout.stored, layout.low_bit, is_ybr)
    if element.has_undefined_length:
        data = data.removesuffix(_SEQUENCE_END)
        _check_uncompressed(header.syntax, layout.fits(len(data)))
    little_endian = header.dataset.original_encoding[1] is not False
    return Decoded(_native_cells(data, element, layout, little_endian), layout.stored, layout.low_bit, is_ybr)


def _check_uncompressed(syntax: uid.UID, has_uncompressed_length: bool) -> None:
    if has_uncompressed_length:
        return
    if syntax in (*_CODESTREAM_SYNTAXES, uid.RLELossless, *uid.UncompressedTransferSyntaxes):
        raise UnreadableImage(DAMAGED_PIXELS)
    kind = syntax.name if syntax.type == "Transfer Syntax" else "a private or unknown method"
    raise UnreadableImage(f"The image is compressed in a way that is not supported ({kind}).")


def _native_cells(data: bytes, element: ElementHeader, layout: Layout, little_endian: bool) -> Samples:
    if len(data) < layout.byte_count:
        raise UnreadableImage(CUT_SHORT)
    plain = "RGB" if layout.channels == 3 else "MONOCHROME2"
    # pydicom only arranges the cells here. Their bits, sign and colour are interpreted later.
    options: dict[str, Any] = {
        "view_only": True,
        "pixel_keyword": PIXEL_KEYWORDS[element.tag],
        "pixel_vr": element.vr or "OW",
        "number_of_frames": 1,
        "rows": layout.rows,
        "columns": layout.columns,
        "samples_per_pixel": layout.channels,
        "planar_configuration": int(layout.planar),
        "bits_allocated": layout.allocated,
        "bits_stored": layout.allocated,
        "pixel_representation": 0,
        "photometric_interpretation": "YBR_FULL_422" if layout.has_half_chroma else plain,
    }
    decoder = get_decoder(uid.ExplicitVRLittleEndian if little_endian else uid.ExplicitVRBigEndian)
    image = memoryview(data)[: layout.byte_count + layout.byte_count % 2]
    cells, _ = decoder.as_array(image, index=0, raw=True, **options)
    cells = cells.astype(cells.dtype.newbyteorder("="), copy=False)
    if not layout.fits(len(data)):
        _check_spare_bytes(data[layout.byte_count :], cells, layout)
    return cells


def _check_spare_bytes(spare: bytes, cells: Samples, layout: Layout) -> None:
    """Refuse where they may be pixels: under a wrong size the film would be drawn in part, or sheared."""
    is_filler = spare[2:] == spare[:-2]
    may_be_rows = len(spare) * layout.rows % layout.byte_count == 0 or len(spare) > layout.byte_count / 20
    if (may_be_rows and not is_filler) or not _rows_line_up(cells):
        raise UnreadableImage(_MISMATCH)


def _rows_line_up(cells: Samples) -> bool:
    """At the true width, a pixel is nearly as like the one below as the one beside it, and less like the diagonals."""
    middle = cells[max(len(cells) // 2 - 128, 0) :][:256]
    band = (middle if middle.ndim == 2 else middle[..., 0]).astype(np.float32).ravel()
    width = cells.shape[1]
    if width < 2 or len(middle) < 3:
        return False
    steps = 1, width - 1, width, width + 1
    beside, left, below, right = (np.abs(band[step:] - band[:-step]).mean() for step in steps)
    return bool(below <= min(left, right, 4 * beside))


def _joined_fragments(encapsulated: bytes) -> bytes:
    """The one frame, however many fragments it is in (PS3.5 A.4). The offset table and the delimiter may be missing."""
    fragments: list[bytes] = []
    with suppress(ValueError):  # something other than a delimiter follows the last
        fragments.extend(generate_fragments(io.BytesIO(encapsulated)))
    if _CODESTREAM_START.match(fragments[0]) or _RLE_START.match(fragments[0]):
        return b"".join(fragments)
    # pydicom stops at a fragment without a length, which can only be the whole frame.
    return b"".join(fragments[1:]) or encapsulated[len(fragments[0]) + 16 :]


def _rle_cells(frame: bytes, layout: Layout) -> Samples:
    """PS3.5 G: a segment for each byte of each channel, whatever the header says of them."""
    count, *starts = struct.unpack_from("<16I", frame)
    size, channels = layout.rows * layout.columns, 1 if count % 3 else 3
    if (cell_bytes := count // channels) not in (1, 2, 4, 8):
        raise UnreadableImage(_MISMATCH)
    segments = []
    for start, end in pairwise([*starts[:count], len(frame)]):
        segment = imagecodecs.packbits_decode(frame[start:end])
        if len(segment) < size:
            raise UnreadableImage(CUT_SHORT)
        if len(segment) - size >= min(layout.rows, layout.columns):
            raise UnreadableImage(_MISMATCH)
        segments.append(np.frombuffer(segment, np.uint8, size))
    planes = [
        np.stack(segments[first : first + cell_bytes][::-1], axis=-1).view(f"<u{cell_bytes}")
        for first in range(0, count, cell_bytes)
    ]
    cells = planes[0] if channels == 1 else np.hstack(planes)
    return cells.reshape((layout.rows, layout.columns, 3)[: 2 + (channels == 3)])


def _decode_codestream(stream: Codestream, syntax: uid.UID, layout: Layout) -> Decoded:
    # Checked before decoding, as the codec takes memory by the stream's own size.
    believable = min(_MOST_UNSTATED_PIXELS, _MOST_UNSTATED_PIXELS_PER_BYTE * len(stream.data))
    is_stated = sorted((stream.height, stream.width)) == sorted((layout.rows, layout.columns))
    if not (is_stated or 0 < stream.height * stream.width <= believable) or stream.components not in (1, 3):
        raise UnreadableImage(_MISMATCH)
    # Lossy values may overshoot Bits Stored; masking them would turn white specks black.
    is_exact = syntax in _EXACT_BIT_SYNTAXES and layout.is_supported
    bits = min(stream.precision, layout.stored) if is_exact else stream.precision
    cells = _codestream_cells(stream)
    if not is_stated and not _rows_line_up(cells):
        raise UnreadableImage(_MISMATCH)
    return Decoded(cells, bits, 0, _decodes_to_ybr(stream, layout), stream.is_subsampled)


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
