"""Reading one file. Each format's libraries are imported when its first file is met, to keep start-up short."""

from typing import NamedTuple

from cxrviewer.imaging.grayscale import build_radiograph
from cxrviewer.imaging.location import Location
from cxrviewer.imaging.radiograph import Radiograph
from cxrviewer.imaging.refusals import UnreadableImage
from cxrviewer.imaging.source import Source, open_source


class TagRow(NamedTuple):
    """A line of the tag browser; `depth` counts the sequences and items around it."""

    depth: int
    tag: str
    name: str
    value: str


def read_radiograph(location: Location) -> Radiograph:
    """Open an image, or raise UnreadableImage. Safe to call from several threads at once."""
    with open_source(location) as source:
        return _read_source(source)


def _read_source(source: Source) -> Radiograph:
    if source.is_dicom:
        from cxrviewer.imaging import dicom

        return build_radiograph(source.location, dicom.read_image(dicom.read_header(source)))
    if source.is_picture:
        from cxrviewer.imaging import picture

        return build_radiograph(source.location, picture.read_picture(source))
    raise UnreadableImage(source.why_not_an_image)


def read_tags(location: Location) -> list[TagRow]:
    """A DICOM file's header, for a tag browser; nothing for other formats. May raise UnreadableImage."""
    with open_source(location) as source:
        if not source.is_dicom:
            return []
        from cxrviewer.imaging import dicom

        return [TagRow(*row) for row in dicom.tag_rows(dicom.read_header(source))]
