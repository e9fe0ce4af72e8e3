"""What a JPEG, JPEG-LS or JPEG 2000 stream says of itself, and whether all of it is there."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from cxrviewer.imaging.errors import CUT_SHORT, DAMAGED_PIXELS, UnreadableImage
from cxrviewer.imaging.pipeline import Samples

_END_MARKER = b"\xff\xd9"  # the same in all three standards
_JPEG_2000_START = b"\xff\x4f\xff\x51"
_JPEG_LS_FRAME = 0xF7
_JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_FILLER = bytes(range(1, 255))  # anything without a marker


class Codec(Enum):
    JPEG = auto()
    JPEG_LS = auto()
    JPEG_2000 = auto()


@dataclass(frozen=True)
class Codestream:
    data: bytes
    codec: Codec
    width: int
    height: int
    components: int
    precision: int


def parse_codestream(data: bytes) -> Codestream:
    """Refuses a stream that has no end marker: decoders fill in what is missing without a word."""
    stream, header_end = _parse_jpeg(data) if data.startswith(b"\xff\xd8") else _parse_jpeg_2000(data)
    if data.rfind(_END_MARKER, header_end) < 0:
        raise UnreadableImage(CUT_SHORT)
    return stream


def decode_whole_jpeg(stream: Codestream, decode: Callable[[bytes], Samples]) -> Samples:
    """Decode, and refuse a stream that has lost data before its end marker.

    libjpeg paints mid-grey from where the data runs out. A film may really end in that grey, so then it is decoded
    again with more bytes before the marker: only a decoder that was starved takes any notice of them.
    """
    samples = decode(stream.data)
    if np.all(samples[-1, -1] == 1 << (stream.precision - 1)):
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
            return Codestream(data, codec, width, height, components, precision), position
        position += 1 if marker == 0xFF else 2 + length
    raise UnreadableImage(DAMAGED_PIXELS)


def _parse_jpeg_2000(data: bytes) -> tuple[Codestream, int]:
    """Read the SIZ segment (ITU-T T.800 A.5.1). A JP2 wrapper, which DICOM forbids but writers add, is dropped."""
    data = data[data.index(_JPEG_2000_START) :]
    right, bottom, left, top, components, depth = struct.unpack_from(">8x4I16xHB", data)
    return Codestream(data, Codec.JPEG_2000, right - left, bottom - top, components, (depth & 0x7F) + 1), 0
