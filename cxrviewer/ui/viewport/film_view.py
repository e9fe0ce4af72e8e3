"""One film with its heatmap. Image, heat and marks all come from the one LoadedFilm that it is given."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import pyqtgraph as pg
from PIL import Image
from PySide6.QtCore import QPointF, QRect, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QPainter, QResizeEvent, QTransform
from PySide6.QtWidgets import QGraphicsView

from cxrviewer.analysis import overlay
from cxrviewer.analysis.burned_in import Box
from cxrviewer.analysis.maps.methods import OWN_METHOD
from cxrviewer.analysis.results import Finding
from cxrviewer.imaging import Radiograph
from cxrviewer.review.alignment import Grey
from cxrviewer.review.reads.measurements import Measurement
from cxrviewer.review.rendered_film import Picture
from cxrviewer.review.state.display_options import DisplayOptions
from cxrviewer.review.state.film_loader import LoadedFilm
from cxrviewer.review.state.panes import Pane, marks_on
from cxrviewer.ui import theme
from cxrviewer.ui.viewport import corner_text, film_drawing
from cxrviewer.ui.viewport.view_transform import DisplayWindow, ViewTransform, undistorted, warp

LENS_RADIUS, LENS_POWER = 130, 2.5


class FilmLayer(pg.ImageItem):
    """The part of a picture that a transform brings into view, windowed, from the level nearest that size."""

    def __init__(self) -> None:
        super().__init__(axisOrder="row-major")
        self._source: tuple[object, ...] = ()
        self._part = QRect()

    def draw(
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
        level = min(len(picture.levels) - 1, max(0, int(-math.log2(scale) + 0.5 * display_window.dragging)))
        codes, to_view = picture.levels[level], QTransform.fromScale(2**level, 2**level) * to_view
        whole = QRect(0, 0, codes.shape[1], codes.shape[0])
        needed = to_view.inverted()[0].mapRect(view).toAlignedRect().adjusted(-1, -1, 1, 1) & whole
        source = picture, level, display_window.voi, display_window.inverted, planes, hidden
        if needed.isEmpty():
            return self.wipe()
        if source != self._source or not self._part.contains(needed):
            # Once the reader pans, a margin saves windowing again on every move.
            margin = needed.width() // 6 if source == self._source else 0
            part = self._part = needed.adjusted(-margin, -margin, margin, margin) & whole
            self._source, region = source, (part.x(), part.y(), part.width(), part.height())
            self.setImage(
                picture.grey(level, region, display_window.voi, display_window.inverted, planes, hidden),
                levels=None,
                autoLevels=False,
            )
        self.setTransform(QTransform.fromTranslate(self._part.x(), self._part.y()) * to_view)

    def wipe(self) -> None:
        self._source = ()
        self.clear()


class FilmView(pg.GraphicsView):
    def __init__(self, display: DisplayOptions, redact: Callable[[str], str]) -> None:
        self.shown: LoadedFilm | None = None
        super().__init__(background="k")
        self.display, self._redact = display, redact
        self.view_transform, self.display_window = ViewTransform(), DisplayWindow()
        self.finding: Finding | None = None
        self.pane = Pane()
        self.pointer: QPointF | None = None
        self.sketch: Measurement | None = None
        """The measurement being drawn or moved."""
        self.selected: str | None = None
        self.is_outlined = False
        self.film_layer, self._lens = FilmLayer(), FilmLayer()
        self.heat_layer = pg.ImageItem(axisOrder="row-major")
        self._heated: Finding | None = None
        self._heat_offset = QTransform()
        self.difference_layer = pg.ImageItem(axisOrder="row-major")
        self._subtracted: Grey | None = None
        self.addItem(self.film_layer)
        self.addItem(self.difference_layer)
        self.addItem(self.heat_layer)
        self.setRenderHints(QPainter.RenderHint.SmoothPixmapTransform | QPainter.RenderHint.Antialiasing)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        self.setCacheMode(QGraphicsView.CacheModeFlag.CacheNone)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAcceptDrops(False)
        self.viewport().setAcceptDrops(False)

    @property
    def picture(self) -> Picture | None:
        return self.shown.drawable(self.display.hide_identity) if self.shown else None

    @property
    def _hidden_text(self) -> Sequence[Box]:
        return self.shown.text_boxes or () if self.shown and self.display.hide_identity else ()

    @property
    def area(self) -> QSizeF:
        return QSizeF(self.size())

    @property
    def frame_film(self) -> Radiograph | None:
        """The film that `view_transform` places: for an aligned prior, the current one."""
        leader = self.pane.leader
        picture = leader.picture if leader and self.pane.alignment and self.picture else self.picture
        return picture.radiograph if picture else None

    def to_view(self, film: Radiograph) -> QTransform:
        frame, alignment = self.frame_film or film, self.pane.alignment
        placed = self.view_transform.transform(frame, self.area)
        return undistorted(alignment, film, frame, self.view_transform.centre) * placed if alignment else placed

    def _pixels_to_view(self, film: Radiograph) -> QTransform:
        """A prior is warped only where it is laid over the current film."""
        if self.pane.blend and self.pane.alignment and (frame := self.frame_film):
            return warp(self.pane.alignment) * self.view_transform.transform(frame, self.area)
        return self.to_view(film)

    def show_pane(self, pane: Pane) -> None:
        if pane.film is not self.shown:
            self.sketch = self.selected = None
        self.pane, self.shown, self.finding = pane, pane.film, pane.finding
        self.redraw()

    def redraw(self) -> None:
        picture, display = self.picture, self.display
        heat = self.finding if display.overlays and display.heatmap and not self._shows_all_flags else None
        self.heat_layer.setVisible(bool(picture and heat))
        self._place_difference()
        if picture is None or self.pane.blend == "subtraction":
            self.film_layer.wipe()
        else:
            film = picture.radiograph
            to_view = self._pixels_to_view(film)
            self.film_layer.draw(
                picture,
                self.display_window,
                display.draws_planes,
                self._hidden_text,
                to_view,
                QRectF(self.rect()),
                self.devicePixelRatioF(),
            )
            if heat and heat is not self._heated:
                self._load_heat(heat)
            to_film = QTransform.fromScale(film.width / overlay.HEAT_CELLS, film.height / overlay.HEAT_CELLS)
            self.heat_layer.setTransform(self._heat_offset * to_film * to_view)
            self.heat_layer.setOpacity(display.opacity)
        self.viewport().update()

    def _place_difference(self) -> None:
        difference, frame = self.pane.difference, self.frame_film
        self.difference_layer.setVisible(difference is not None and frame is not None)
        if difference is not None and frame is not None:
            if difference is not self._subtracted:
                self._subtracted = difference
                self.difference_layer.setImage(difference, levels=None, autoLevels=False)
            to_film = QTransform.fromScale(frame.width / difference.shape[1], frame.height / difference.shape[0])
            self.difference_layer.setTransform(to_film * self.view_transform.transform(frame, self.area))

    def _load_heat(self, finding: Finding) -> None:
        """Only the part that has colour, with a clear rim: blending the rest would cost a third of each frame."""
        heat = overlay.heat_picture(finding)
        left, top, right, bottom = Image.fromarray(heat[..., 3]).getbbox() or (0, 0, 1, 1)
        left, top = max(0, left - 1), max(0, top - 1)
        self.heat_layer.setImage(heat[top : bottom + 1, left : right + 1].copy(), levels=None, autoLevels=False)
        self._heated, self._heat_offset = finding, QTransform.fromTranslate(left, top)

    def measurements(self) -> list[Measurement]:
        if self.shown is None or self.picture is None:
            return []
        kept = {each.id: each for each in marks_on(self.pane, self.display)}
        return list((kept | {self.sketch.id: self.sketch} if self.sketch else kept).values())

    @property
    def _shows_all_flags(self) -> bool:
        return self.display.all_flags and not self.display.top_four

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if self.shown:
            self.redraw()

    def drawForeground(self, painter: QPainter, exposed: QRectF) -> None:
        shown, picture, display, area = self.shown, self.picture, self.display, QRectF(self.rect())
        if shown is None or picture is None:
            return corner_text.draw_absence(painter, area, shown, self.pane.caption, display.hide_identity)
        film, analysis = picture.radiograph, None if self.pane.is_bare else shown.analysis
        to_view = self.to_view(film)
        if analysis and display.overlays:
            chosen = [self.finding] if self.finding and (not display.heatmap or self._shows_all_flags) else []
            outlined = list(dict.fromkeys(analysis.flags + chosen)) if self._shows_all_flags else chosen
            film_drawing.draw_contours(painter, to_view, film, outlined)
            film_drawing.draw_organs(painter, to_view, analysis.organs if display.organs else ())
        for measurement in self.measurements():
            if display.hide_identity and measurement.kind == "arrow":
                measurement = replace(measurement, text=self._redact(measurement.text))
            film_drawing.draw_measurement(painter, to_view, measurement, area, selected=measurement.id == self.selected)
        if display.magnifier and self.pointer is not None and self.pane.blend != "subtraction":
            self._draw_lens(painter, picture, self.pointer)
        method = self.pane.method_caption if display.overlays and display.method != OWN_METHOD and self.finding else ""
        captions, settings = [*self.pane.caption.splitlines(), method], (self.view_transform, self.display_window)
        if self.pane.blend == "subtraction":  # it is neither windowed nor inverted
            settings = self.view_transform, DisplayWindow()
        if corner_text.is_small(area) or self.pane.blend == "subtraction":
            captions += corner_text.alterations(*settings)
            corner_text.draw_briefly(painter, area, shown, captions, to_view, display.hide_identity)
        else:
            corner_text.draw_identity(painter, area, shown, captions, display.hide_identity)
            corner_text.draw_geometry(painter, area, film, to_view, *settings, self.devicePixelRatioF())
        if self.finding and self.heat_layer.isVisible():
            corner_text.draw_legend(painter, area, self.finding)
        if self.is_outlined:
            painter.setPen(QColor(theme.FAINT))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRect(area.adjusted(0.5, 0.5, -0.5, -0.5))

    def _draw_lens(self, painter: QPainter, picture: Picture, at: QPointF) -> None:
        """The lens shows the film alone: it is for looking under the overlays."""
        lens = QRectF(at.x() - LENS_RADIUS, at.y() - LENS_RADIUS, 2 * LENS_RADIUS, 2 * LENS_RADIUS)
        enlarge = QTransform.fromTranslate(at.x(), at.y()).scale(LENS_POWER, LENS_POWER).translate(-at.x(), -at.y())
        to_view = self._pixels_to_view(picture.radiograph) * enlarge
        self._lens.draw(picture, self.display_window, False, self._hidden_text, to_view, lens, self.devicePixelRatioF())
        painter.save()
        painter.setClipRect(lens)
        painter.fillRect(lens, Qt.GlobalColor.black)
        painter.setTransform(self._lens.transform(), combine=True)
        self._lens.paint(painter)
        painter.restore()
        painter.setPen(Qt.GlobalColor.gray)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRect(lens)
