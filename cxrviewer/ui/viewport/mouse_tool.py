"""The mouse on a film: window, pan and zoom, and drawing and moving measurements."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QEvent, QLineF, QObject, QPoint, QPointF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QWheelEvent

from cxrviewer.analysis.results import Point
from cxrviewer.imaging import Radiograph
from cxrviewer.review.reads.measurements import POINT_COUNTS, Measurement, reading
from cxrviewer.review.state.panes import AUTOMATIC_RATIO
from cxrviewer.review.state.read_editor import ReadEditor
from cxrviewer.ui.viewport.film_view import FilmView

GRIP_PIXELS = 9
WHEEL_NOTCH = 120
Button = Qt.MouseButton


class MouseTool(QObject):
    """What is measured on a prior stays out of the read, whose report would give it as this study's."""

    pressed = Signal()
    double_clicked = Signal()
    menu_wanted = Signal(QPoint)
    arrow_drawn = Signal()
    """Once the arrow is stored, if it is still the chosen mark."""

    def __init__(
        self, view: FilmView, editor: ReadEditor, moved: Callable[[], None], step_film: Callable[[int], None]
    ) -> None:
        super().__init__(view)
        self._view, self._editor, self._moved, self._step_film = view, editor, moved, step_film
        self._pressed = self._last = QPointF()
        self._grip: int | None = None
        self._wheel = 0
        view.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Leave:
            self._view.pointer = None
            self._view.update()
        if not isinstance(event, QMouseEvent | QWheelEvent):
            return False
        film = self._view.picture.radiograph if self._view.picture else None
        if isinstance(event, QWheelEvent):
            self._turn(film, event)
        elif film and event.type() == QEvent.Type.MouseMove:
            self._move(film, event)
        elif film and event.type() == QEvent.Type.MouseButtonRelease:
            self._release(film, event)
        elif event.type() == QEvent.Type.MouseButtonDblClick and self._is_idle(event):
            self.double_clicked.emit()
        elif film:
            self._press(film, event)
        return True

    def _is_idle(self, event: QMouseEvent) -> bool:
        return event.button() == Button.LeftButton and not (self._view.display.tool or self._view.selected)

    def _turn(self, film: Radiograph | None, event: QWheelEvent) -> None:
        view, turned = self._view, event.angleDelta().y()
        has_others = any(len(each.study.films) > 1 for each in (view.pane.leader, view.shown) if each)
        if has_others and not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._wheel += turned
            if abs(self._wheel) >= WHEEL_NOTCH:
                self._step_film(-1 if self._wheel > 0 else 1)
                self._wheel = 0
        elif film:
            view.view_transform.zoom_at(
                view.frame_film or film, view.area, event.position(), 1.2 ** (turned / WHEEL_NOTCH)
            )
            self._moved()

    def _press(self, film: Radiograph, event: QMouseEvent) -> None:
        view, at = self._view, event.position()
        self.pressed.emit()
        self._pressed = self._last = at
        if event.button() != Button.LeftButton or view.pane.blend:
            return
        if view.display.tool and view.sketch:
            self._fix_point(film, at)
        elif view.display.tool:
            view.sketch = self._editor.draft(view.display.tool, (self._on_film(film, at),) * 2, on=view.picture)
        else:
            view.sketch, self._grip = self._handle_at(film, at)
            view.selected = view.sketch.id if view.sketch else None
        view.update()

    def _move(self, film: Radiograph, event: QMouseEvent) -> None:
        view, at, buttons = self._view, event.position(), event.buttons()
        step, self._last, view.pointer = at - self._last, at, at
        left = bool(buttons & Button.LeftButton)
        if buttons & Button.MiddleButton or (left and event.modifiers() & Qt.KeyboardModifier.ShiftModifier):
            view.view_transform.pan(view.frame_film or film, view.area, step)
        elif buttons & Button.RightButton:
            view.view_transform.zoom_at(view.frame_film or film, view.area, self._pressed, 2 ** (-step.y() / 150))
        elif view.sketch:
            self._put(film, view.sketch, -1 if view.display.tool or self._grip is None else self._grip, at)
        elif left:
            view.display_window.dragging = True
            view.display_window.drag(film, step)
        elif not view.display.magnifier:
            return
        self._moved()

    def _release(self, film: Radiograph, event: QMouseEvent) -> None:
        view = self._view
        if view.display_window.dragging:
            view.display_window.dragging = False
            self._moved()
        has_moved = QLineF(self._pressed, event.position()).length() > GRIP_PIXELS / 2
        if event.button() == Button.RightButton and not has_moved:
            self.menu_wanted.emit(event.globalPosition().toPoint())
        if event.button() != Button.LeftButton or view.sketch is None:
            return
        if view.display.tool:
            if has_moved:
                self._fix_point(film, event.position())
        elif view.sketch.id != AUTOMATIC_RATIO:
            self._keep(view.sketch)
        elif has_moved:
            self._keep(replace(self._editor.draft("ctr", view.sketch.points, on=view.picture), axis=view.sketch.axis))
        else:
            view.sketch = None
            view.update()

    def _fix_point(self, film: Radiograph, at: QPointF) -> None:
        """Points are set by clicking, or by dragging from one to the next."""
        view = self._view
        assert view.sketch is not None
        sketch = self._put(film, view.sketch, -1, at)
        if len(sketch.points) < POINT_COUNTS[sketch.kind]:
            view.sketch = replace(sketch, points=(*sketch.points, sketch.points[-1]))
            return

        def stored() -> None:
            if sketch.kind == "arrow" and view.selected == sketch.id:
                self.arrow_drawn.emit()

        self._keep(sketch, stored)
        view.display.set(tool=None)

    def _keep(self, measurement: Measurement, stored: Callable[[], object] | None = None) -> None:
        view = self._view
        view.sketch, view.selected = None, measurement.id
        if measurement not in view.measurements():
            if view.pane.leader and view.shown and view.picture:
                text = reading(measurement, view.picture.radiograph)
                view.shown.passing_marks[measurement.id] = replace(measurement, text=text)
            else:
                self._editor.draw(measurement, stored)
        view.update()

    def _put(self, film: Radiograph, sketch: Measurement, index: int, at: QPointF) -> Measurement:
        points = list(sketch.points)
        points[index] = self._on_film(film, at)
        sketch = replace(sketch, points=tuple(points))
        # An ellipse's statistics wait for the release: on a large one they would slow the drag.
        is_ready = len(points) == POINT_COUNTS[sketch.kind] and sketch.kind != "ellipse"
        self._view.sketch = replace(sketch, text=reading(sketch, film) if is_ready else "")
        return self._view.sketch

    def _handle_at(self, film: Radiograph, at: QPointF) -> tuple[Measurement | None, int | None]:
        to_view = self._view.to_view(film)
        view = self._view
        is_current = view.pane.leader is None
        for measurement in reversed(view.measurements()):
            # The marks of a prior's own read cannot be moved from here.
            if not (
                is_current or measurement.id in (AUTOMATIC_RATIO, *(view.shown.passing_marks if view.shown else ()))
            ):
                continue
            for index, point in enumerate(measurement.points):
                if QLineF(to_view.map(QPointF(*point)), at).length() <= GRIP_PIXELS:
                    return measurement, index
        return None, None

    def _on_film(self, film: Radiograph, at: QPointF) -> Point:
        point = self._view.to_view(film).inverted()[0].map(at)
        return round(min(max(point.x(), 0), film.width), 2), round(min(max(point.y(), 0), film.height), 2)
