"""Reading a header that pydicom loses its way in: odd or missing VRs, and stray or missing delimiters (PS3.5 7).

Each element is tried in each of the standard's three encodings. The right one is that after which an element follows.
"""

import struct
from typing import BinaryIO, NamedTuple

from pydicom import DataElement, Dataset, Sequence
from pydicom.datadict import dictionary_has_tag
from pydicom.dataelem import RawDataElement
from pydicom.tag import BaseTag, ItemDelimiterTag, ItemTag, SequenceDelimiterTag
from pydicom.valuerep import EXPLICIT_VR_LENGTH_32, STANDARD_VR

from cxrviewer.imaging.limits import MAX_HEADER_BYTES, check_header_size
from cxrviewer.imaging.refusals import CUT_SHORT, UnreadableImage

UNDEFINED_LENGTH = 0xFFFFFFFF
PIXEL_KEYWORDS = {0x7FE00010: "PixelData", 0x7FE00008: "FloatPixelData", 0x7FE00009: "DoubleFloatPixelData"}
_DELIMITERS = (ItemTag, ItemDelimiterTag, SequenceDelimiterTag)
_BLANKS_AS_LENGTH = 0x2020  # no VR, however odd, reads as a shorter implicit length
_MOST_ELEMENTS = 50_000  # a radiograph has hundreds


class ElementHeader(NamedTuple):
    """What precedes an element's value."""

    tag: BaseTag
    vr: str | None
    length: int
    value_start: int

    @property
    def has_undefined_length(self) -> bool:
        return self.length == UNDEFINED_LENGTH

    @property
    def value_end(self) -> int:
        return self.value_start + self.length


class RecoveringParser:
    """Reads from the stream's position as far as the pixel data, which it leaves the stream at."""

    def __init__(self, stream: BinaryIO, size: int, little_endian: bool) -> None:
        self._stream, self._size, self._little_endian = stream, size, little_endian
        self._order = "<" if little_endian else ">"
        self._position = stream.tell()
        self._count = 0
        self.pixel_element: ElementHeader | None = None

    def file_meta(self) -> Dataset:
        """Group 2, with any command set that a network receiver left before or after it."""
        elements = []
        while (tag := self._tag_at(self._position)) is not None and tag.group in (0, 2):
            elements.append(self._element(self._best_reading(tag)))
        self._stream.seek(self._position)
        return self._dataset_of(elements)

    def dataset(self) -> Dataset:
        elements = []
        while (tag := self._tag_at(self._position)) is not None:
            if tag in _DELIMITERS:  # they mean nothing outside a sequence
                self._advance(self._position + 8)
            elif tag in PIXEL_KEYWORDS:
                self.pixel_element = self._pixel_reading(tag)
                self._stream.seek(self.pixel_element.value_start)
                break
            else:
                elements.append(self._element(self._best_reading(tag)))
        return self._dataset_of(elements)

    def _element(self, header: ElementHeader) -> RawDataElement | DataElement:
        tag, vr, length, start = header
        holds_items = vr == "SQ" or self._tag_at(start) == ItemTag
        if header.has_undefined_length or (holds_items and not self._is_followed_by_element(header)):
            self._advance(start)
            return DataElement(tag, "SQ", self._items(are_fragments=tag in PIXEL_KEYWORDS))
        self._advance(header.value_end)
        return RawDataElement(tag, vr, length, self._bytes_at(start, length), start, vr is None, self._little_endian)

    def _items(self, are_fragments: bool) -> Sequence:
        """A sequence ends at its delimiter, or else at the first thing that is no item."""
        items = []
        while (tag := self._tag_at(self._position)) in _DELIMITERS:
            (length,) = struct.unpack(f"{self._order}I", self._bytes_at(self._position + 4, 4))
            self._advance(self._position + 8)
            if tag == SequenceDelimiterTag:
                break
            if tag == ItemTag and are_fragments:  # of a compressed icon
                self._advance(self._position + length)
            elif tag == ItemTag:
                items.append(self._item(self._position + length))
        return Sequence(items)

    def _item(self, end: int) -> Dataset:
        elements = []
        while self._position < end and (tag := self._tag_at(self._position)) not in _DELIMITERS:
            if tag is None:
                raise UnreadableImage("The file is cut short or damaged: a sequence in its DICOM header never ends.")
            elements.append(self._element(self._best_reading(tag)))
        return self._dataset_of(elements)

    def _best_reading(self, tag: BaseTag) -> ElementHeader:
        readings = self._readings(tag, self._position)
        for reading in readings:
            if self._is_followed_by_element(reading):
                return reading
        stated = readings[0]
        if stated.vr == "SQ":  # its items show where it ends
            return stated
        if stated.value_end + 8 > self._size and (stated.vr or dictionary_has_tag(tag)):
            raise UnreadableImage(CUT_SHORT)
        if stated.vr:  # the next element may be the odd one
            check_header_size(stated.value_end)
            return stated
        raise UnreadableImage(f"The DICOM header is damaged at or before the element {tag}.")

    def _pixel_reading(self, tag: BaseTag) -> ElementHeader:
        """Nothing need follow the pixels, so without a VR the length that best fills the file is taken."""
        readings = self._readings(tag, self._position)
        if readings[0].vr in EXPLICIT_VR_LENGTH_32:
            return readings[0]
        return min(readings, key=lambda each: 0 if each.has_undefined_length else abs(self._size - each.value_end))

    def _readings(self, tag: BaseTag, position: int) -> list[ElementHeader]:
        """The element in each encoding, the likeliest first."""
        data = self._bytes_at(position + 4, 8).ljust(8, b"\0")
        letters, short_length, long_length = struct.unpack(f"{self._order}2sHI", data)
        vr = stated if (stated := letters.decode("latin-1")) in STANDARD_VR else None
        implicit = ElementHeader(tag, None, struct.unpack_from(f"{self._order}I", data)[0], position + 8)
        short = ElementHeader(tag, vr, short_length, position + 8)
        long = ElementHeader(tag, vr, long_length, position + 12)
        if vr in EXPLICIT_VR_LENGTH_32:
            return [long, short, implicit]
        explicit = [short] if short_length else [short, long]  # before a long length come two zeros
        return [*explicit, implicit] if vr or implicit.length >= _BLANKS_AS_LENGTH else [implicit, *explicit]

    def _is_followed_by_element(self, header: ElementHeader) -> bool:
        if header.has_undefined_length:
            return self._tag_at(header.value_start) in _DELIMITERS
        if header.value_end > MAX_HEADER_BYTES:  # looking there would inflate all that lies before it
            return False
        if header.value_end >= self._size or (tag := self._tag_at(header.value_end)) is None:
            return header.value_end == self._size
        if tag.element == 0:  # a group's length; zeros, and the length of a value, look much like one
            return any(reading.length == 4 for reading in self._readings(tag, header.value_end)[:1])
        if tag in _DELIMITERS or dictionary_has_tag(tag):
            return True
        readings = self._readings(tag, header.value_end)
        if readings[0].vr is not None:
            return True
        # A private element without a VR proves little, unless it is in order and fits.
        is_next = (
            abs(tag.group - header.tag.group) < 0x100 or tag.element == 0x10
        )  # as a private or overlay group starts
        return is_next and any(each.has_undefined_length or each.value_end <= self._size for each in readings)

    def _tag_at(self, position: int) -> BaseTag | None:
        data = self._bytes_at(position, 8)
        if len(data) < 8:
            return None
        group, element = struct.unpack_from(f"{self._order}HH", data)
        return BaseTag(group << 16 | element)

    def _bytes_at(self, position: int, count: int) -> bytes:
        self._stream.seek(position)
        return self._stream.read(count)

    def _advance(self, position: int) -> None:
        self._position, self._count = position, self._count + 1
        if self._count > _MOST_ELEMENTS:
            raise UnreadableImage("The DICOM header is damaged: it does not end.")

    def _dataset_of(self, elements: list[RawDataElement | DataElement]) -> Dataset:
        dataset = Dataset({element.tag: element for element in elements})
        dataset.set_original_encoding(False, self._little_endian)
        return dataset
