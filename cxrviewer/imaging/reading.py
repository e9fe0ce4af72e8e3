"""File to Radiograph."""

import numpy as np
from PIL import Image, ImageOps

from cxrviewer.imaging.errors import UnreadableImage
from cxrviewer.imaging.location import Location
from cxrviewer.imaging.metadata import Metadata
from cxrviewer.imaging.radiograph import Radiograph
from cxrviewer.imaging.voi import Window


def read_radiograph(location: Location) -> Radiograph:
    try:
        with Image.open(location.path, formats=["PNG", "JPEG"]) as image:
            pixels = np.asarray(ImageOps.exif_transpose(image).convert("L"))
    except OSError as error:
        raise UnreadableImage("The file is not a readable PNG or JPEG image.") from error
    return Radiograph(location, Metadata(), pixels, np.arange(256.0), (Window(128, 256, name="As saved"),))
