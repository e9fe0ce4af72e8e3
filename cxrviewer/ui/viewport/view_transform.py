"""Where a film lies in a view, and in what greys. Views that share one of these move together."""

import math
from dataclasses import dataclass, field

import numpy as np
from PySide6.QtCore import QPointF, QSizeF
from PySide6.QtGui import QTransform

from cxrviewer.imaging import Radiograph, Voi, Window
from cxrviewer.review.alignment import Alignment

ZOOM_LIMITS = (0.2, 200.0)
DRAG_PIXELS_PER_WIDTH = 400


@dataclass
class ViewTransform:
    zoom: float = 1.0
    """Relative to the whole film fitting the view."""
    centre: QPointF = field(default_factory=lambda: QPointF(0.5, 0.5))
    """The place on the film, in shares of its sides, that is in the middle of the view."""
    turns: int = 0
    flipped: bool = False

    def transform(self, film: Radiograph, view: QSizeF) -> QTransform:
        """From the film's pixels to the view's."""
        scale = self.zoom * self.fitting_scale(film, view)
        transform = QTransform.fromTranslate(view.width() / 2, view.height() / 2)
        transform.scale(-scale if self.flipped else scale, scale).rotate(90 * self.turns)
        transform.scale(1, film.metadata.pixel_aspect)
        return transform.translate(-self.centre.x() * film.width, -self.centre.y() * film.height)

    def fitting_scale(self, film: Radiograph, view: QSizeF) -> float:
        sides = (film.width, film.height * film.metadata.pixel_aspect)
        width, height = sides[::-1] if self.turns % 2 else sides
        return max(1e-6, min(view.width() / width, view.height() / height))

    def pan(self, film: Radiograph, view: QSizeF, step: QPointF) -> None:
        middle = QPointF(view.width(), view.height()) / 2
        centre = self.transform(film, view).inverted()[0].map(middle - step)
        self.centre = QPointF(*np.clip([centre.x() / film.width, centre.y() / film.height], 0, 1))

    def zoom_at(self, film: Radiograph, view: QSizeF, anchor: QPointF, factor: float) -> None:
        on_film = self.transform(film, view).inverted()[0].map(anchor)
        self.zoom = float(np.clip(self.zoom * factor, *ZOOM_LIMITS))
        self.pan(film, view, anchor - self.transform(film, view).map(on_film))

    def fit(self) -> None:
        self.zoom, self.centre = 1.0, QPointF(0.5, 0.5)

    def rotate(self, clockwise: int) -> None:
        self.turns = (self.turns + (-clockwise if self.flipped else clockwise)) % 4


def warp(alignment: Alignment) -> QTransform:
    """From the prior's pixels to the current film's."""
    return QTransform(*alignment.matrix[:, :2].ravel().tolist())


def undistorted(alignment: Alignment, prior: Radiograph, current: Radiograph, centre: QPointF) -> QTransform:
    """Like `warp` at `centre`, in shares of the current film's sides, but it only shifts and scales the prior.

    Stretching would change the shape of the heart that the reader is comparing.
    """
    there = QPointF(centre.x() * current.width, centre.y() * current.height)
    here, aspect = warp(alignment).inverted()[0].map(there), prior.metadata.pixel_aspect / current.metadata.pixel_aspect
    scale = math.sqrt(warp(alignment).determinant() / aspect)
    return QTransform.fromTranslate(there.x(), there.y()).scale(scale, scale * aspect).translate(-here.x(), -here.y())


@dataclass
class DisplayWindow:
    voi: Voi | None = None
    inverted: bool = False
    dragging: bool = False

    def window(self, film: Radiograph) -> Window:
        return film.window_of(self.voi or film.presets[0])

    def drag(self, film: Radiograph, step: QPointF) -> None:
        """Right lowers the contrast and down darkens, whatever the film's polarity and range."""
        window, full = self.window(film), film.window_of(film.presets[-1]).width
        darker = -1 if film.inverted != self.inverted else 1
        width = float(np.clip(window.width * 2 ** (step.x() * 2 / DRAG_PIXELS_PER_WIDTH), 1 + full / 500, full * 20))
        self.voi = Window(window.center + darker * step.y() * window.width / DRAG_PIXELS_PER_WIDTH, width)


def presets_of(film: Radiograph) -> list[Voi]:
    """The file's own, then three parts of the default window. Plain films have no absolute scale to fix them on."""
    default = film.window_of(film.presets[0])
    brighter = -default.width if film.inverted else default.width
    parts = {"Lungs": (-0.17, 0.66), "Mediastinum": (0.25, 0.55), "High contrast": (0.0, 0.6)}
    derived = [
        Window(default.center + shift * brighter, 1 + (default.width - 1) * share, name=name)
        for name, (shift, share) in parts.items()
    ]
    return [*film.presets, *derived]
