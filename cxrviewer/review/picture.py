"""A film that is open and ready to draw. Building one is work for a background thread."""

import hashlib
import io
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cxrviewer.imaging import Radiograph, UnreadableImage, read_radiograph
from cxrviewer.imaging.radiograph import Codes
from cxrviewer.review.listing import stamp_of
from cxrviewer.review.worklist import Film

THUMBNAIL_SIDE = 112
SMALLEST_LEVEL = 512


class ChangedOnDisk(UnreadableImage):
    """The file is no longer the one that was listed, so its row's patient and read may not be its own."""


@dataclass(frozen=True, eq=False)
class Picture:
    radiograph: Radiograph
    rendering: NDArray[np.uint8]
    digest: str
    levels: tuple[Codes, ...]
    """The pixels, then each halving of them."""

    def thumbnail(self) -> bytes:
        image, content = Image.fromarray(self.rendering), io.BytesIO()
        image.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
        image.save(content, "JPEG", quality=80)
        return content.getvalue()


def open_picture(film: Film, for_screen: bool = True) -> Picture:
    radiograph = read_radiograph(film.location)
    if stamp_of(film.location) != film.stamp:
        raise ChangedOnDisk("The file has changed since it was listed. Press F5 to list it again.")
    rendering = radiograph.render()
    # Measurements are stored under this digest, so it may not change.
    digest = hashlib.sha256(f"{radiograph.width}x{radiograph.height}".encode())
    digest.update(rendering.data)
    levels = [radiograph.pixels]
    while for_screen and min(levels[-1].shape) >= 2 * SMALLEST_LEVEL:
        levels.append(radiograph.halve(levels[-1]))
    return Picture(radiograph, rendering, digest.hexdigest()[:32], tuple(levels))
