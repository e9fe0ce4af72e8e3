"""Parsing a DICOM file as far as its pixel data (PS3.10 7.1).

pydicom parses the elements. Its `dcmread` is not used because it believes any length, inflates a deflated file
whole, and spends minutes on a file that an interrupted copy has left full of zeros.
"""

import io
import zlib
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO, cast

from pydicom import Dataset, uid
from pydicom.filereader import read_dataset
from pydicom.tag import BaseTag
from pydicom.valuerep import EXPLICIT_VR_LENGTH_32

from cxrviewer.imaging.dicom.attributes import text
from cxrviewer.imaging.dicom.corrections import corrected
from cxrviewer.imaging.dicom.recovery import PIXEL_KEYWORDS, UNDEFINED_LENGTH, ElementHeader, RecoveringParser
from cxrviewer.imaging.limits import MAX_FILE_BYTES, check_file_size, check_header_size
from cxrviewer.imaging.refusals import CUT_SHORT, DAMAGED, UnreadableImage
from cxrviewer.imaging.source import Format, Source

_MAX_EMPTY_READS = 1000
_DEFLATED_CHUNK = 8192  # a chunk may inflate a thousandfold
_BYTES_PER_ELEMENT = 100  # about what parsing even an empty one takes in memory
_BITS_ALLOCATED = 0x00280100


@dataclass(frozen=True)
class Header:
    """Everything in a DICOM file before its pixels."""

    file_meta: Dataset
    dataset: Dataset
    as_written: Dataset  # `dataset` itself, unless values had to be corrected
    syntax: uid.UID
    pixel_element: ElementHeader | None
    stream: BinaryIO  # at the start of the pixel element's value
    bytes_left: int  # at most


def read_header(source: Source) -> Header:
    """Parse with pydicom, and again with more tolerance where that does not lead to an image."""
    with suppress(Exception):  # whatever stopped pydicom, the second reading gets past it or names it
        header = _parse_with_pydicom(source)
        if _reached_pixels(header) or _holds_no_image(header):
            return header
    return _parse_tolerantly(source)


def sop_class(header: Header) -> uid.UID:
    """From the data set, or else from the file meta."""
    return uid.UID(text(header.dataset, "SOPClassUID") or text(header.file_meta, "MediaStorageSOPClassUID"))


def _reached_pixels(header: Header) -> bool:
    element = header.pixel_element
    if element is None or _BITS_ALLOCATED not in header.dataset:
        return False
    # pydicom takes an odd VR for a length, or for one that has a short length. Neither comes to more than 16 bits.
    is_implicit = element.vr is None and header.dataset.original_encoding[0]
    return bool(is_implicit) or element.vr in EXPLICIT_VR_LENGTH_32 or element.length > 0xFFFF


def _holds_no_image(header: Header) -> bool:
    kind = sop_class(header)
    return "DirectoryRecordSequence" in header.dataset or (kind.type == "SOP Class" and "Image" not in kind.name)


def _parse_with_pydicom(source: Source) -> Header:
    stream, size = _after_preamble(source), source.size
    file_meta = _PydicomParser(stream, size).file_meta()
    guessed = uid.ExplicitVRBigEndian if _is_big_endian(stream) else uid.ImplicitVRLittleEndian
    syntax = uid.UID(text(file_meta, "TransferSyntaxUID") or guessed)
    if syntax == uid.DeflatedExplicitVRLittleEndian:
        stream, size = _Inflated(stream), MAX_FILE_BYTES
    parser = _PydicomParser(stream, size)
    dataset = parser.dataset(syntax)
    return Header(file_meta, corrected(dataset), dataset, syntax, parser.pixel_element, stream, size - stream.tell())


def _parse_tolerantly(source: Source) -> Header:
    """The bytes themselves tell their order and whether they are deflated, whatever the transfer syntax says."""
    stream, size = _after_preamble(source), source.size
    file_meta = RecoveringParser(_limited(stream, size), size, little_endian=True).file_meta()
    syntax = uid.UID(text(file_meta, "TransferSyntaxUID"))
    if syntax == uid.DeflatedExplicitVRLittleEndian and _peek(stream, 2) not in (b"\x08\0", b"\0\x08"):
        stream, size = _Inflated(stream), MAX_FILE_BYTES
    parser = RecoveringParser(_limited(stream, size), size, little_endian=not _is_big_endian(stream))
    dataset = corrected(parser.dataset())
    return Header(file_meta, dataset, dataset, syntax, parser.pixel_element, stream, size - stream.tell())


def _after_preamble(source: Source) -> BinaryIO:
    source.stream.seek(128 if source.format is Format.DICOM else 0)
    if _peek(source.stream, 4) == b"DICM":
        source.stream.read(4)
    return source.stream


def _peek(stream: BinaryIO, count: int) -> bytes:
    start = stream.tell()
    data = stream.read(count)
    stream.seek(start)
    return data


def _is_big_endian(stream: BinaryIO) -> bool:
    """Only the byte order needs guessing: both parsers tell implicit from explicit VR by themselves."""
    return _peek(stream, 2) == b"\0\x08"


def _limited(stream: BinaryIO, size: int) -> BinaryIO:
    return cast(BinaryIO, _LimitedStream(stream, size))


class _LimitedStream:
    """Stands between a parser and the stream, to stop it where the file cannot be what it claims."""

    def __init__(self, stream: BinaryIO, size: int) -> None:
        self._stream, self._size = stream, size
        self.seek, self.tell = stream.seek, stream.tell
        self._empty_reads = 0
        self._bytes_taken = 0

    def read(self, count: int) -> bytes:
        count = min(count, self._size)
        self._bytes_taken += count + _BYTES_PER_ELEMENT
        check_header_size(self._bytes_taken)
        data = self._stream.read(count)
        self._empty_reads = self._empty_reads + 1 if data == b"\0\0\0\0\0\0\0\0" else 0
        if self._empty_reads > _MAX_EMPTY_READS:
            raise UnreadableImage(DAMAGED)
        return data


class _PydicomParser:
    def __init__(self, stream: BinaryIO, size: int) -> None:
        self._stream, self._size = _limited(stream, size), size
        self.pixel_element: ElementHeader | None = None

    def file_meta(self) -> Dataset:
        return read_dataset(self._stream, False, True, stop_when=lambda tag, vr, length: tag.group != 2)

    def dataset(self, syntax: uid.UID) -> Dataset:
        implicit, little_endian = syntax == uid.ImplicitVRLittleEndian, syntax != uid.ExplicitVRBigEndian
        dataset = read_dataset(self._stream, implicit, little_endian, stop_when=self._is_pixel_element)
        if self.pixel_element:
            self._stream.seek(self.pixel_element.value_start)
        return dataset

    def _is_pixel_element(self, tag: BaseTag, vr: str | None, length: int) -> bool:
        if int(tag) in PIXEL_KEYWORDS:
            self.pixel_element = ElementHeader(tag, vr, length, self._stream.tell())
        elif length != UNDEFINED_LENGTH and self._stream.tell() + length > self._size:
            raise UnreadableImage(CUT_SHORT)
        return self.pixel_element is not None


class _Inflated(io.BytesIO):
    """A deflated data set (PS3.5 A.5), inflated no further than it is read."""

    def __init__(self, deflated: BinaryIO) -> None:
        has_zlib_header = _peek(deflated, 2) in (b"x\x01", b"x\x5e", b"x\x9c", b"x\xda")  # forbidden, but written
        self._deflated = deflated
        self._inflater = zlib.decompressobj(zlib.MAX_WBITS if has_zlib_header else -zlib.MAX_WBITS)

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
