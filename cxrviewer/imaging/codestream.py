"""What a JPEG, JPEG-LS or JPEG 2000 stream says of itself, and whether all of it is there."""

import re
import struct
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from cxrviewer.imaging.grayscale import Samples
from cxrviewer.imaging.refusals import CUT_SHORT, DAMAGED_PIXELS, UnreadableImage

_END_MARKER = b"\xff\xd9"  # the same in all three standards
_JPEG_2000_START, _TILE_PART = b"\xff\x4f\xff\x51", b"\xff\x90\0\x0a"
_JPEG_LS_FRAME, _PROGRESSIVE_FRAME = 0xF7, 0xC2
_JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_SCAN_HEADER = re.compile(rb"\xff\xda\0(?:\x08\x01(.{2})|\x0a\x02(.{4})|\x0c\x03(.{6})|\x0e\x04(.{8}))(...)", re.DOTALL)
_MOST_PIXELS_PER_BYTE = 512  # Huffman coding spends at least a bit on each block of 64
_ANY_BYTES = bytes(range(254, 0, -1))
# A decoder that ran out at the end of a restart interval reads on only after the next restart marker.
_FILLER = _ANY_BYTES + b"".join(bytes([0xFF, marker]) + _ANY_BYTES for marker in range(0xD0, 0xD8))


class Codec(Enum):
    JPEG = auto()
    JPEG_LS = auto()
    JPEG_2000 = auto()


@dataclass(frozen=True)
class Codestream:
    """A compressed image that ends in an end marker, and what its own header says."""

    data: bytes
    codec: Codec
    width: int
    height: int
    components: int
    precision: int
    is_subsampled: bool = False  # as only YCbCr is
    had_end_marker: bool = True


def parse_codestream(data: bytes) -> Codestream:
    """A missing end marker is supplied only where no scan or tile is missing: decoders fill in without a word."""
    stream, header_end = _parse_jpeg(data) if data.startswith(b"\xff\xd8") else _parse_jpeg_2000(data)
    if stream.data.rfind(_END_MARKER, header_end) >= 0:
        return stream
    body = _whole_tile_parts(stream.data) if stream.codec is Codec.JPEG_2000 else _whole_scans(stream, header_end)
    return replace(stream, data=body + _END_MARKER, had_end_marker=False)


def decode_whole_jpeg(stream: Codestream, decode: Callable[[bytes], Samples]) -> Samples:
    """Decode, and refuse a stream that has lost data before its end marker.

    libjpeg paints mid-grey from where the data runs out. A film may really end in that grey, so then it is decoded
    again with more bytes before the marker: only a decoder that was starved takes any notice of them.
    """
    if stream.width * stream.height > _MOST_PIXELS_PER_BYTE * len(stream.data):
        raise UnreadableImage(CUT_SHORT)
    samples = decode(stream.data)
    if not stream.had_end_marker or np.all(samples[-1, -1] == 1 << (stream.precision - 1)):
        extended = stream.data[: stream.data.rindex(_END_MARKER)] + _FILLER + _END_MARKER
        if not np.array_equal(samples, decode(extended)):
            raise UnreadableImage(CUT_SHORT)
    return samples


def _parse_jpeg(data: bytes) -> tuple[Codestream, int]:
    """Walk the marker segments to the frame header (ITU-T T.81 B.2.2, T.87 C.2.2)."""
    position = 2
    while (position := data.find(b"\xff", position)) >= 0:
        marker, length = struct.unpack_from(">xBH", data, position)
        if marker in _JPEG_FRAMES or marker == _JPEG_LS_FRAME:
            precision, height, width, components = struct.unpack_from(">BHHB", data, position + 4)
            codec = Codec.JPEG_LS if marker == _JPEG_LS_FRAME else Codec.JPEG
            sampling = set(data[position + 11 : position + 10 + 3 * components : 3])
            return Codestream(data, codec, width, height, components, precision, len(sampling) > 1), position
        position += 1 if marker == 0xFF else 2 + length
    raise UnreadableImage(DAMAGED_PIXELS)


def _whole_scans(stream: Codestream, frame_header: int) -> bytes:
    """The data without its padding, if each component has had its last scan (ITU-T T.81 B.2.3, G.1.1.1)."""
    is_progressive = stream.data[frame_header + 1] == _PROGRESSIVE_FRAME
    finished: set[tuple[int, int]] = set()
    for scan in _SCAN_HEADER.finditer(stream.data, frame_header):
        components, (first, last, bits) = filter(None, scan.groups())
        coefficients = range(64) if not is_progressive else () if bits & 0xF else range(first, last + 1)
        finished.update((component, coefficient) for component in components[::2] for coefficient in coefficients)
    if len(finished) < 64 * stream.components:
        raise UnreadableImage(CUT_SHORT)
    # Zeros would pass for image data. One may be the last byte; more are padding, or stand where data was lost.
    return stream.data[: len(stream.data.rstrip(b"\0")) + 1].removesuffix(b"\xff")


def _parse_jpeg_2000(data: bytes) -> tuple[Codestream, int]:
    """Read the SIZ segment (ITU-T T.800 A.5.1). A JP2 wrapper, which DICOM forbids but writers add, is dropped."""
    data = data[data.index(_JPEG_2000_START) :]
    right, bottom, left, top, components, depth = struct.unpack_from(">8x4I16xHB", data)
    return Codestream(data, Codec.JPEG_2000, right - left, bottom - top, components, (depth & 0x7F) + 1), 0


def _whole_tile_parts(data: bytes) -> bytes:
    """The data up to the end of its last tile-part, if every tile has all of its parts (ITU-T T.800 A.4.2)."""
    right, bottom, tile_width, tile_height, left, top = struct.unpack_from(">8x2I8x4I", data)
    tile_count = -((left - right) // tile_width) * -((top - bottom) // tile_height)
    position, found, stated = data.index(_TILE_PART), Counter[int](), {}
    while data.startswith(_TILE_PART, position):
        tile, length, stated[tile] = struct.unpack_from(">4xHIxB", data, position)
        found[tile] += 1
        position += length or len(data)  # without a length, only the end marker could show that it is whole
    is_filled = position <= len(data) and any(data[position - 4 : position])
    if not is_filled or len(found) < tile_count or any(found[tile] < parts for tile, parts in stated.items()):
        raise UnreadableImage(CUT_SHORT)
    return data[:position]
