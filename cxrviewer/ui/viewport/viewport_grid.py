"""The images: up to four panes, in the window or on a second monitor."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QEvent, QObject, QPoint, QPointF, Qt, QTimer, Signal
from PySide6.QtWidgets import QGridLayout, QVBoxLayout, QWidget

from cxrviewer.imaging import Radiograph, Voi
from cxrviewer.review.state.film_loader import LoadedFilm
from cxrviewer.review.state.panes import Pane
from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.ui.viewport.film_view import FilmView
from cxrviewer.ui.viewport.image_window import ImageWindow
from cxrviewer.ui.viewport.mouse_tool import MouseTool
from cxrviewer.ui.viewport.view_transform import DisplayWindow, ViewTransform, presets_of

FLICKER_MILLISECONDS = 500
"""Well under the three flashes a second that can set off a seizure."""


def _film_or_prior_study(pane: Pane) -> object:
    """Stepping through a prior's films leaves it the same, so that the pane stays the active one."""
    return (pane.leader, pane.film.study) if pane.leader and pane.film else pane.film


class ViewportGrid(QWidget):
    """It holds the keyboard for the panes. The keys that change a view act on the `active` one."""

    arrow_drawn = Signal()
    menu_wanted = Signal(QPoint)

    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__()
        self._viewer, self._display = viewer, viewer.display
        self.views = [FilmView(viewer.display, viewer.redact) for _ in range(4)]
        self.main = self.active = self.views[0]
        self.canvas, self.image_window = QWidget(), ImageWindow(self)
        self._panes: list[Pane] = []
        self._settings: dict[LoadedFilm | None, tuple[ViewTransform, DisplayWindow]] = {}
        self._placed: tuple[list[FilmView], int] = [], 0
        self.is_enlarged = False
        self._flicker = QTimer(self, interval=FLICKER_MILLISECONDS)
        self._flicker.timeout.connect(self.flip_flicker)
        self._shows_current = False
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._box, self._grid = QVBoxLayout(self), QGridLayout(self.canvas)
        for layout in (self._box, self._grid):
            layout.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(2)
        self._dock()
        self.image_window.closed.connect(self._dock)
        self.canvas.installEventFilter(self)
        for view in self.views:
            view.setParent(self.canvas)
            tool = MouseTool(
                view, viewer.editor, partial(self._redraw_linked, view), partial(self.step_film, view=view)
            )
            tool.arrow_drawn.connect(self.arrow_drawn)
            tool.menu_wanted.connect(self.menu_wanted)
            tool.double_clicked.connect(self.toggle_enlarged)
            tool.pressed.connect(partial(self._press, view))

    @property
    def film(self) -> Radiograph | None:
        return self.active.picture.radiograph if self.active.picture else None

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._place_views()
        return False

    def refresh(self) -> None:
        panes, selection = self._viewer.panes(), self._viewer.selection
        if list(map(_film_or_prior_study, panes)) != list(map(_film_or_prior_study, self._panes)):
            self.active, self.is_enlarged = self.main, False
        self._panes = panes
        # Each film keeps its own window and position while its study is on screen; a new study starts afresh.
        on_screen = selection.study, selection.prior
        self._settings = {film: kept for film, kept in self._settings.items() if film and film.study in on_screen}
        if not any(pane.blend == "flicker" for pane in panes):
            self._flicker.stop()
        elif not self._flicker.isActive():
            self._shows_current = False
            self._flicker.start()
        self._place_views()
        for index, view in enumerate(self.views):
            self._show(view, panes[index] if index < len(panes) else Pane())
            view.display_window.dragging = False
            view.setCursor(Qt.CursorShape.CrossCursor if self._display.tool else Qt.CursorShape.ArrowCursor)
        self._outline_active()

    def flip_flicker(self) -> None:
        self._shows_current = not self._shows_current
        for view, pane in zip(self.views, self._panes, strict=False):
            if pane.blend == "flicker":
                self._show(view, pane)

    def _show(self, view: FilmView, pane: Pane) -> None:
        if pane.blend == "flicker" and self._shows_current:
            pane = replace(pane, film=pane.leader, alignment=None, caption="FLICKER\nCURRENT")
        view.display_window = self._settings_of(pane.film)[1]
        view.view_transform = self._settings_of(pane.leader or pane.film)[0]
        view.show_pane(pane)

    def _settings_of(self, film: LoadedFilm | None) -> tuple[ViewTransform, DisplayWindow]:
        return self._settings.setdefault(film, (ViewTransform(), DisplayWindow()))

    def _place_views(self) -> None:
        """Two films stand one above the other where that shows them larger."""
        views = [self.active] if self.is_enlarged else self.views[: len(self._panes)]
        count = len(views)
        columns = 1 if count < 2 or (count == 2 and self.canvas.height() > 1.15 * self.canvas.width()) else 2
        if (views, columns) == self._placed:
            return
        self._placed = views, columns
        for view in self.views:
            self._grid.removeWidget(view)
            view.setVisible(view in views)
        for index, view in enumerate(views):
            self._grid.addWidget(view, *divmod(index, columns))
        for place in (0, 1):
            self._grid.setColumnStretch(place, int(columns > place))
            self._grid.setRowStretch(place, int(count > columns * place))

    def toggle_enlarged(self) -> None:
        """Give the active pane all the room. Not before each film has shown, since a signature counts on that."""
        has_shown = all(view.picture or view.shown.film.error for view in self.views if view.shown)
        self.is_enlarged = not self.is_enlarged and has_shown and len(self._panes) > 1
        self._place_views()
        self._outline_active()

    def toggle_second_monitor(self) -> None:
        if self.image_window.isVisible():
            self.image_window.close()
        else:
            self.image_window.present(self.canvas, self.window())

    def _dock(self) -> None:
        self._box.addWidget(self.canvas)

    def _press(self, view: FilmView) -> None:
        self.window().activateWindow()
        self.setFocus()
        self._activate(view)

    def step_film(self, step: int, view: FilmView | None = None) -> None:
        self._viewer.selection.step_film(step, prior_of=(view or self.active).pane.leader)

    def next_pane(self) -> None:
        showing = [view for view in self.views if view.shown]
        if self.active in showing:
            self._activate(showing[(showing.index(self.active) + 1) % len(showing)])

    def _activate(self, view: FilmView) -> None:
        if view is not self.active:
            self.deselect()
            self.active = view
            self._place_views()
            self._outline_active()

    def _outline_active(self) -> None:
        for view in self.views:
            view.is_outlined = view is self.active and len(self._placed[0]) > 1
            view.update()

    def redraw(self) -> None:
        for view in self.views:
            if view.shown:
                view.redraw()

    def _redraw_linked(self, moved: FilmView) -> None:
        for view in self.views:
            if view.shown and view.view_transform is moved.view_transform:
                view.redraw()

    def deselect(self) -> None:
        for view in self.views:
            view.selected = view.sketch = None
            view.update()

    def fit(self) -> None:
        for view in self.views:
            view.view_transform.fit()
        self.redraw()

    def reset(self) -> None:
        self._settings.clear()
        self.refresh()

    def zoom(self, factor: float) -> None:
        view = self.active
        if frame := view.frame_film:
            view.view_transform.zoom_at(frame, view.area, QPointF(view.rect().center()), factor)
            self.redraw()

    def pan(self, x: int, y: int) -> None:
        view = self.active
        if frame := view.frame_film:
            view.view_transform.pan(frame, view.area, QPointF(x, y) * view.height() / 8)
            self.redraw()

    def actual_size(self) -> None:
        """One pixel of the film to one of the screen, also on a HiDPI screen."""
        if self.film:
            to_view = self.active.to_view(self.film)
            self.active.view_transform.zoom /= abs(to_view.m11() + to_view.m12()) * self.canvas.devicePixelRatioF()
            self.redraw()

    def rotate(self, clockwise: int) -> None:
        self.active.view_transform.rotate(clockwise)
        self.redraw()

    def flip(self) -> None:
        self.active.view_transform.flipped ^= True
        self.redraw()

    def invert(self) -> None:
        inverted = not self.active.display_window.inverted
        for pane in self._panes:
            self._settings_of(pane.film)[1].inverted = inverted
        self.redraw()

    def use_preset(self, preset: Voi) -> None:
        self.active.display_window.voi = preset
        self.redraw()

    def next_preset(self) -> None:
        if self.film:
            presets = presets_of(self.film)
            current = self.active.display_window.voi or presets[0]
            self.use_preset(presets[(presets.index(current) + 1) % len(presets) if current in presets else 0])
