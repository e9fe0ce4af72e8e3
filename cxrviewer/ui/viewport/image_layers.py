"""The pictures that a pane lays over each other: film, difference and heat."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PySide6.QtCore import QPointF, QRect, QRectF
from PySide6.QtGui import QImage, QPainter, QTransform

from cxrviewer.analysis import overlay
from cxrviewer.analysis.burned_in import Box
from cxrviewer.analysis.results import Finding
from cxrviewer.review.alignment import Grey
from cxrviewer.review.rendered_film import Picture
from cxrviewer.ui.viewport.view_transform import DisplayWindow

MOST_CONVERTED = 3_000_000
"""Converting more pixels than this would hold up the frame for longer than scaling them as they are."""


class ImageLayer:
    """An image, and where it lies in the view."""

    def __init__(self) -> None:
        self.image: QImage | None = None
        self.source: tuple[object, ...] = ()
        """What the image was made from. While that stays the same, the image is only moved."""
        self._to_view = QTransform()

    def wipe(self) -> None:
        self.image, self.source = None, ()

    def paint(self, painter: QPainter, opacity: float = 1) -> None:
        if self.image is not None:
            painter.save()
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
            painter.setOpacity(opacity)
            painter.setTransform(self._to_view, combine=True)
            painter.drawImage(QPointF(), self.image)
            painter.restore()

    def _load(self, pixels: NDArray[np.uint8], *source: object) -> None:
        """Greys or RGBA. Qt scales its own 32-bit formats faster than these."""
        given, fast = QImage.Format.Format_Grayscale8, QImage.Format.Format_RGB32
        if pixels.ndim == 3:
            given, fast = QImage.Format.Format_RGBA8888, QImage.Format.Format_ARGB32_Premultiplied
        pixels = np.ascontiguousarray(pixels)
        image = QImage(pixels.data, pixels.shape[1], pixels.shape[0], pixels.strides[0], given)
        self.image = image.convertToFormat(fast) if pixels.size <= MOST_CONVERTED else image.copy()
        self.source = source


class FilmLayer(ImageLayer):
    """The part of a picture that a transform brings into view, windowed, from the level nearest that size."""

    def __init__(self) -> None:
        super().__init__()
        self._part = QRect()

    def place(
        self,
        picture: Picture,
        display_window: DisplayWindow,
        planes: bool,
        hidden: Sequence[Box],
        to_view: QTransform,
        view: QRectF,
        dpr: float,
    ) -> None:
        scale = dpr * max(math.hypot(to_view.m11(), to_view.m12()), math.hypot(to_view.m21(), to_view.m22()))
        # During a window drag, a level up to 1.4 times coarser than the screen will do.
        level = min(len(picture.halvings), max(0, int(-math.log2(scale) + 0.5 * display_window.dragging)))
        codes, to_view = picture.codes(level), QTransform.fromScale(2**level, 2**level) * to_view
        whole = QRect(0, 0, codes.shape[1], codes.shape[0])
        needed = to_view.inverted()[0].mapRect(view).toAlignedRect().adjusted(-1, -1, 1, 1) & whole
        source = picture, level, display_window.voi, display_window.inverted, planes, hidden
        if needed.isEmpty():
            return self.wipe()
        if source != self.source or not self._part.contains(needed):
            # Once the reader pans, a margin saves windowing again on every move.
            margin = needed.width() // 6 if source == self.source else 0
            part = self._part = needed.adjusted(-margin, -margin, margin, margin) & whole
            region = part.x(), part.y(), part.width(), part.height()
            self._load(
                picture.grey(level, region, display_window.voi, display_window.inverted, planes, hidden), *source
            )
        self._to_view = QTransform.fromTranslate(self._part.x(), self._part.y()) * to_view


class DifferenceLayer(ImageLayer):
    def place(self, difference: Grey, film_size: tuple[int, int], to_view: QTransform) -> None:
        if not self.source or self.source[0] is not difference:
            self._load(difference, difference)
        (width, height), (rows, columns) = film_size, difference.shape
        self._to_view = QTransform.fromScale(width / columns, height / rows) * to_view


class HeatLayer(ImageLayer):
    """Only the part that has colour, with a clear rim: blending the rest would cost a third of each frame."""

    def __init__(self) -> None:
        super().__init__()
        self._offset = QTransform()

    def place(self, finding: Finding, film_size: tuple[int, int], to_view: QTransform) -> None:
        if not self.source or self.source[0] is not finding:
            heat = overlay.heat_picture(finding)
            left, top, right, bottom = Image.fromarray(heat[..., 3]).getbbox() or (0, 0, 1, 1)
            left, top = max(0, left - 1), max(0, top - 1)
            self._load(heat[top : bottom + 1, left : right + 1], finding)
            self._offset = QTransform.fromTranslate(left, top)
        to_film = QTransform.fromScale(*(side / overlay.HEAT_CELLS for side in film_size))
        self._to_view = self._offset * to_film * to_view
