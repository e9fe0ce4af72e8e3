"""A film that is open and ready to draw. Building one is work for a background thread."""

import hashlib
import io
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cxrviewer.analysis.burned_in import Box, blacked_out
from cxrviewer.imaging import Location, Radiograph, UnreadableImage, Voi, read_radiograph
from cxrviewer.imaging.radiograph import Codes, Mask, look_up
from cxrviewer.review.film_identity import stamp_of
from cxrviewer.review.worklist import Film

THUMBNAIL_SIDE = 112
SMALLEST_LEVEL = 512


class ChangedOnDisk(UnreadableImage):
    """The file is no longer the one that was listed, so its row's patient and read may not be its own."""


@dataclass(frozen=True, eq=False)
class Picture:
    radiograph: Radiograph
    digest: str
    halvings: tuple[Codes, ...]
    """Level 0 is the radiograph's own pixels, and these are the levels from 1 on."""
    planes: tuple[Mask, ...]
    """The overlay planes at each level, if the file has any."""
    kept_rendering: NDArray[np.uint8] | None
    """None for the screen, which draws from the codes and holds many films at once."""

    @property
    def rendering(self) -> NDArray[np.uint8]:
        """The default rendering. It may have to be made, which is work for a background thread."""
        return self.radiograph.render() if self.kept_rendering is None else self.kept_rendering

    def codes(self, level: int) -> Codes:
        return self.halvings[level - 1] if level else self.radiograph.pixels

    def grey(
        self,
        level: int,
        part: tuple[int, int, int, int],
        voi: Voi | None,
        invert: bool,
        planes: bool,
        hidden: Sequence[Box] = (),
    ) -> NDArray[np.uint8]:
        """A rectangle (x, y, width, height) of one level, windowed, with the file's overlay planes if wanted.

        The `hidden` boxes, which are in the film's own pixels, come out black.
        """
        x, y, width, height = part
        region = np.s_[y : y + height, x : x + width]
        grey = look_up(self.radiograph.table(voi, invert), self.codes(level)[region])
        if planes and self.planes:
            grey[self.planes[level][region]] = 0 if invert else 255
        size = 2**level
        boxes = [(a // size - x, b // size - y, c // size + 1 - x, d // size + 1 - y) for a, b, c, d in hidden]
        return blacked_out(grey, boxes) if boxes else grey


def thumbnail_of(rendering: NDArray[np.uint8]) -> bytes:
    image, content = Image.fromarray(rendering), io.BytesIO()
    image.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
    image.save(content, "JPEG", quality=80)
    return content.getvalue()


def open_picture(film: Film, for_screen: bool = True, packed: bool = False) -> Picture:
    """A film that fits its pane is drawn from a halving, so its own pixels can wait `packed` until the reader zooms."""
    radiograph = read_radiograph(film.location)
    if stamp_of(film.location) != film.stamp:
        raise ChangedOnDisk("The file has changed since it was listed. Press F5 to list it again.")
    rendering = None if for_screen else radiograph.render()
    film.digest = digest_of_pixels(radiograph, rendering)
    if for_screen:
        # The literal reading was needed for the digest alone, and holds a second copy of the pixels.
        radiograph = replace(radiograph, read_literally=None)
    levels = [radiograph.pixels]
    while for_screen and min(levels[-1].shape) >= 2 * SMALLEST_LEVEL:
        levels.append(radiograph.halve(levels[-1]))
    planes = [] if radiograph.overlay is None else [radiograph.overlay]
    for rows, columns in (level.shape for level in levels[1:] if planes):
        # A thin line survives halving only if any of four pixels sets the new one.
        corners = [planes[-1][row : 2 * rows : 2, column : 2 * columns : 2] for row in (0, 1) for column in (0, 1)]
        planes.append(np.logical_or.reduce(corners))
    if packed and levels[1:]:
        radiograph = radiograph.packed()
    return Picture(radiograph, film.digest, tuple(levels[1:]), tuple(planes), rendering)


def digest_of_pixels(radiograph: Radiograph, rendering: NDArray[np.uint8] | None = None) -> str:
    """Signatures and measurements are stored under this, so it may not change."""
    if (greys := radiograph.literal_rendering()) is None:
        greys = radiograph.render() if rendering is None else rendering
    digest = hashlib.sha256(f"{greys.shape[1]}x{greys.shape[0]}".encode())
    digest.update(greys.data)
    return digest.hexdigest()[:32]


def digest_at(location: Location) -> str | None:
    """Of the pixels that are there now. None if nothing there opens."""
    try:
        radiograph = read_radiograph(location)
    except UnreadableImage:
        return None
    return digest_of_pixels(radiograph)
