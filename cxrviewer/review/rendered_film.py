"""A film that is open and ready to draw. Building one is work for a background thread."""

import hashlib
import io
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cxrviewer.imaging import Radiograph, UnreadableImage, Voi, read_radiograph
from cxrviewer.imaging.radiograph import Codes, Mask, look_up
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
    planes: tuple[Mask, ...]
    """The overlay planes at each level, if the file has any."""

    def grey(
        self, level: int, part: tuple[int, int, int, int], voi: Voi | None, invert: bool, planes: bool
    ) -> NDArray[np.uint8]:
        """A rectangle (x, y, width, height) of one level, windowed, with the file's overlay planes if wanted."""
        x, y, width, height = part
        region = np.s_[y : y + height, x : x + width]
        grey = look_up(self.radiograph.table(voi, invert), self.levels[level][region])
        if planes and self.planes:
            grey[self.planes[level][region]] = 0 if invert else 255
        return grey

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
    planes = [] if radiograph.overlay is None else [radiograph.overlay]
    for rows, columns in (level.shape for level in levels[1:] if planes):
        # A thin line survives halving only if any of four pixels sets the new one.
        corners = [planes[-1][row : 2 * rows : 2, column : 2 * columns : 2] for row in (0, 1) for column in (0, 1)]
        planes.append(np.logical_or.reduce(corners))
    return Picture(radiograph, rendering, digest.hexdigest()[:32], tuple(levels), tuple(planes))
