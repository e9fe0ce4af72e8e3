"""File to Radiograph: decoding, the grayscale pipeline, spacing, identity and the folder scan."""

from cxrviewer.imaging.errors import UnreadableImage
from cxrviewer.imaging.location import Location
from cxrviewer.imaging.metadata import Metadata, Spacing
from cxrviewer.imaging.radiograph import Radiograph
from cxrviewer.imaging.reading import read_radiograph
from cxrviewer.imaging.voi import Voi, VoiLut, Window

__all__ = [
    "Location",
    "Metadata",
    "Radiograph",
    "Spacing",
    "UnreadableImage",
    "Voi",
    "VoiLut",
    "Window",
    "read_radiograph",
]
