"""One film with its heatmap. Image, heat and marks all come from the one LoadedFilm that it is given."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QResizeEvent, QTransform
from PySide6.QtWidgets import QWidget

from cxrviewer.analysis.burned_in import Box
from cxrviewer.analysis.maps.methods import OWN_METHOD
from cxrviewer.analysis.results import Finding
from cxrviewer.imaging import Radiograph
from cxrviewer.review.reads.measurements import Measurement
from cxrviewer.review.rendered_film import Picture
from cxrviewer.review.state.display_options import DisplayOptions
from cxrviewer.review.state.film_loader import LoadedFilm
from cxrviewer.review.state.panes import Pane, marks_on
from cxrviewer.ui import theme
from cxrviewer.ui.viewport import corner_text, film_drawing
from cxrviewer.ui.viewport.image_layers import DifferenceLayer, FilmLayer, HeatLayer
from cxrviewer.ui.viewport.view_transform import DisplayWindow, ViewTransform, undistorted, warp

LENS_RADIUS, LENS_POWER = 130, 2.5


class FilmView(QWidget):
    def __init__(self, display: DisplayOptions, redact: Callable[[str], str]) -> None:
        super().__init__()
        self.shown: LoadedFilm | None = None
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
        self.heat_layer, self.difference_layer = HeatLayer(), DifferenceLayer()
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMouseTracking(True)
        self.setMinimumSize(64, 64)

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
        self._place_layers()
        self.update()

    def _place_layers(self) -> None:
        picture, display, frame = self.picture, self.display, self.frame_film
        if picture is None or self.pane.blend == "subtraction":
            self.film_layer.wipe()
        else:
            to_view, area = self._pixels_to_view(picture.radiograph), QRectF(self.rect())
            planes, dpr = display.draws_planes, self.devicePixelRatioF()
            self.film_layer.place(picture, self.display_window, planes, self._hidden_text, to_view, area, dpr)
        if picture and self.finding and display.overlays and display.heatmap and not self._shows_all_flags:
            film = picture.radiograph
            self.heat_layer.place(self.finding, (film.width, film.height), self._pixels_to_view(film))
        else:
            self.heat_layer.wipe()
        if self.pane.difference is not None and frame is not None:
            to_view = self.view_transform.transform(frame, self.area)
            self.difference_layer.place(self.pane.difference, (frame.width, frame.height), to_view)
        else:
            self.difference_layer.wipe()

    def measurements(self) -> list[Measurement]:
        if self.shown is None or self.picture is None:
            return []
        kept = {each.id: each for each in marks_on(self.pane, self.display)}
        return list((kept | {self.sketch.id: self.sketch} if self.sketch else kept).values())

    @property
    def _shows_all_flags(self) -> bool:
        return self.display.all_flags and not self.display.top_four

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._place_layers()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), Qt.GlobalColor.black)
            self.film_layer.paint(painter)
            self.difference_layer.paint(painter)
            self.heat_layer.paint(painter, self.display.opacity)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._draw_marks_and_text(painter)

    def _draw_marks_and_text(self, painter: QPainter) -> None:
        shown, picture, display, area = self.shown, self.picture, self.display, QRectF(self.rect())
        if shown is None or picture is None:
            return corner_text.draw_absence(painter, area, shown, self.pane.caption, display.hide_identity)
        film, analysis = picture.radiograph, None if self.pane.is_bare else shown.analysis
        to_view = self.to_view(film)
        if analysis and display.overlays:
            chosen = [self.finding] if self.finding and (not display.heatmap or self._shows_all_flags) else []
            outlined = list(dict.fromkeys(analysis.flags + chosen)) if self._shows_all_flags else chosen
            named = {finding: self.pane.finding_text(finding) for finding in outlined}
            film_drawing.draw_contours(painter, to_view, film, named, corner_text.clear_of_identity(painter, area))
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
        legend = ""
        if self.finding and self.heat_layer.image is not None:
            legend = f"{self.pane.finding_text(self.finding)}, {self.finding.band}"
        if corner_text.is_small(area) or self.pane.blend == "subtraction":
            captions += corner_text.alterations(*settings)
            corner_text.draw_briefly(painter, area, shown, captions, legend, to_view, display.hide_identity)
        else:
            corner_text.draw_identity(painter, area, shown, captions, display.hide_identity)
            corner_text.draw_geometry(painter, area, film, to_view, *settings, self.devicePixelRatioF())
            if legend:
                corner_text.draw_legend(painter, area, legend)
        if self.is_outlined:
            painter.setPen(QColor(theme.FAINT))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRect(area.adjusted(0.5, 0.5, -0.5, -0.5))

    def _draw_lens(self, painter: QPainter, picture: Picture, at: QPointF) -> None:
        """The lens shows the film alone: it is for looking under the overlays."""
        lens = QRectF(at.x() - LENS_RADIUS, at.y() - LENS_RADIUS, 2 * LENS_RADIUS, 2 * LENS_RADIUS)
        enlarge = QTransform.fromTranslate(at.x(), at.y()).scale(LENS_POWER, LENS_POWER).translate(-at.x(), -at.y())
        to_view = self._pixels_to_view(picture.radiograph) * enlarge
        self._lens.place(
            picture, self.display_window, False, self._hidden_text, to_view, lens, self.devicePixelRatioF()
        )
        painter.save()
        painter.setClipRect(lens)
        painter.fillRect(lens, Qt.GlobalColor.black)
        self._lens.paint(painter)
        painter.restore()
        painter.setPen(Qt.GlobalColor.gray)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRect(lens)
