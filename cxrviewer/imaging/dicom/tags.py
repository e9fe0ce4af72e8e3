"""A header as rows of short text, for a tag browser."""

from collections.abc import Iterator

from pydicom import Dataset
from pydicom.datadict import dictionary_description
from pydicom.uid import UID

from cxrviewer.imaging.dicom.attributes import printable
from cxrviewer.imaging.dicom.header import Header

_LONGEST_VALUE = 200

type Row = tuple[int, str, str, str]


def tag_rows(header: Header) -> Iterator[Row]:
    """Depth, tag, name and value of each element, with the items of sequences indented."""
    yield from _rows(header.file_meta, 0)
    yield from _rows(header.dataset, 0)
    if element := header.pixel_element:
        size = "compressed" if element.has_undefined_length else f"{element.length} bytes"
        yield 0, str(element.tag), dictionary_description(element.tag), size


def _rows(dataset: Dataset, depth: int) -> Iterator[Row]:
    for tag in sorted(dataset.keys()):
        try:
            element = dataset[tag]
            shown = "" if element.VR == "SQ" else _short_text(element.value)
        except Exception:  # one malformed value must not hide the others
            yield depth, str(tag), "", "(unreadable)"
            continue
        yield depth, str(tag), element.name, shown
        if element.VR == "SQ":
            for number, item in enumerate(element.value, 1):
                yield depth + 1, "", f"Item {number}", ""
                yield from _rows(item, depth + 2)


def _short_text(value: object) -> str:
    if isinstance(value, bytes):
        return f"{len(value)} bytes"
    whole = "" if value is None else value.name if isinstance(value, UID) else str(value)
    return printable(whole[:_LONGEST_VALUE]) + "…" * (len(whole) > _LONGEST_VALUE)
