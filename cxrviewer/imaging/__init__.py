"""File to Radiograph: decoding, the grayscale pipeline, spacing, identity and the folder scan."""

from cxrviewer.imaging.location import Location
from cxrviewer.imaging.metadata import Metadata, Spacing
from cxrviewer.imaging.outcomes import Failed, Found, Outcome, PassedOver
from cxrviewer.imaging.radiograph import Radiograph
from cxrviewer.imaging.reading import TagRow, read_radiograph, read_tags
from cxrviewer.imaging.refusals import UnreadableImage, explained
from cxrviewer.imaging.scanning import FILE_SUFFIXES, scan
from cxrviewer.imaging.voi import Voi, VoiLut, Window

__all__ = [
    "FILE_SUFFIXES",
    "Failed",
    "Found",
    "Location",
    "Metadata",
    "Outcome",
    "PassedOver",
    "Radiograph",
    "Spacing",
    "TagRow",
    "UnreadableImage",
    "Voi",
    "VoiLut",
    "Window",
    "explained",
    "read_radiograph",
    "read_tags",
    "scan",
]
