"""Parsing a DICOM file as far as its pixel data (PS3.10 7.1).

pydicom parses the elements. Its `dcmread` is not used because it believes any length, inflates a deflated file
whole, and spends minutes on a file that an interrupted copy has left full of zeros.
"""

import io
import zlib
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

from pydicom import Dataset, uid
from pydicom.filereader import read_dataset
from pydicom.tag import BaseTag

from cxrviewer.imaging.dicom.attributes import text
from cxrviewer.imaging.errors import CUT_SHORT, DAMAGED, UnreadableImage
from cxrviewer.imaging.limits import MAX_FILE_BYTES, check_file_size, check_header_size
from cxrviewer.imaging.source import Format, Source

UNDEFINED_LENGTH = 0xFFFFFFFF
FLOAT_PIXEL_TAGS = {0x7FE00008: "FloatPixelData", 0x7FE00009: "DoubleFloatPixelData"}
_PIXEL_TAG = 0x7FE00010
_MAX_EMPTY_READS = 1000
_DEFLATED_CHUNK = 8192  # a chunk may inflate a thousandfold
_BYTES_PER_ELEMENT = 100  # about what parsing even an empty one takes in memory


class PixelElement(NamedTuple):
    tag: BaseTag
    vr: str | None
    length: int

    @property
    def is_encapsulated(self) -> bool:
        return self.length == UNDEFINED_LENGTH


@dataclass(frozen=True)
class Header:
    file_meta: Dataset
    dataset: Dataset
    syntax: uid.UID
    pixel_element: PixelElement | None
    stream: BinaryIO  # at the start of the pixel element's value
    bytes_left: int  # at most


def read_header(source: Source) -> Header:
    stream, size = source.stream, source.size
    if source.format is Format.DICOM:
        stream.seek(132)
    elif stream.read(4) != b"DICM":
        stream.seek(0)
    file_meta = _Parser(stream, size).file_meta()
    syntax = uid.UID(text(file_meta, "TransferSyntaxUID") or _guess_syntax(stream))
    if syntax == uid.DeflatedExplicitVRLittleEndian:
        stream, size = _Inflated(stream), MAX_FILE_BYTES
    parser = _Parser(stream, size)
    dataset = parser.dataset(syntax)
    return Header(file_meta, dataset, syntax, parser.pixel_element, stream, size - stream.tell())


def _guess_syntax(stream: BinaryIO) -> str:
    """Only the byte order needs guessing: pydicom tells implicit from explicit VR by itself."""
    start = stream.tell()
    is_big_endian = stream.read(2) == b"\0\x08"
    stream.seek(start)
    return uid.ExplicitVRBigEndian if is_big_endian else uid.ImplicitVRLittleEndian


class _Parser:
    """Stands between pydicom and the stream, to stop it where the file cannot be what it claims."""

    def __init__(self, stream: BinaryIO, size: int) -> None:
        self._stream, self._size = stream, size
        self.seek, self.tell = stream.seek, stream.tell
        self._empty_reads = 0
        self._bytes_taken = 0
        self._value_start = 0
        self.pixel_element: PixelElement | None = None

    def read(self, count: int) -> bytes:
        count = min(count, self._size)
        self._bytes_taken += count + _BYTES_PER_ELEMENT
        check_header_size(self._bytes_taken)
        data = self._stream.read(count)
        self._empty_reads = self._empty_reads + 1 if data == b"\0\0\0\0\0\0\0\0" else 0
        if self._empty_reads > _MAX_EMPTY_READS:
            raise UnreadableImage(DAMAGED)
        return data

    def file_meta(self) -> Dataset:
        return read_dataset(self, False, True, stop_when=lambda tag, vr, length: tag.group != 2)  # type: ignore[arg-type]

    def dataset(self, syntax: uid.UID) -> Dataset:
        implicit, little_endian = syntax == uid.ImplicitVRLittleEndian, syntax != uid.ExplicitVRBigEndian
        dataset = read_dataset(self, implicit, little_endian, stop_when=self._is_pixel_element)  # type: ignore[arg-type]
        if self.pixel_element:
            self.seek(self._value_start)
        return dataset

    def _is_pixel_element(self, tag: BaseTag, vr: str | None, length: int) -> bool:
        self._value_start = self.tell()
        if int(tag) == _PIXEL_TAG or int(tag) in FLOAT_PIXEL_TAGS:
            self.pixel_element = PixelElement(tag, vr, length)
        elif length != UNDEFINED_LENGTH and self._value_start + length > self._size:
            raise UnreadableImage(CUT_SHORT)
        return self.pixel_element is not None


class _Inflated(io.BytesIO):
    """A deflated data set (PS3.5 A.5), inflated no further than it is read."""

    def __init__(self, deflated: BinaryIO) -> None:
        self._deflated, self._inflater = deflated, zlib.decompressobj(-zlib.MAX_WBITS)

    def read(self, count: int | None = -1) -> bytes:
        assert count is not None and count >= 0, "reading to the end would inflate without bound"
        start = self.tell()
        self.seek(0, io.SEEK_END)
        while self.tell() < start + count and not self._inflater.eof:
            if not (chunk := self._deflated.read(_DEFLATED_CHUNK)):
                raise UnreadableImage(CUT_SHORT)
            self.write(self._inflater.decompress(chunk))
            check_file_size(self.tell())
        self.seek(start)
        return super().read(count)
