"""The middle of the window: one film, two side by side, or the top four findings."""

from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtWidgets import QGridLayout, QWidget

from cxrviewer.imaging import Radiograph, Voi
from cxrviewer.review.state.film_loader import LoadedFilm
from cxrviewer.review.state.panes import Pane
from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.ui.viewport.film_view import FilmView
from cxrviewer.ui.viewport.mouse_tool import MouseTool
from cxrviewer.ui.viewport.view_transform import DisplayWindow, ViewTransform, presets_of


class ViewportGrid(QWidget):
    arrow_drawn = Signal()

    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__()
        self._viewer, self._display = viewer, viewer.display
        self.views = [FilmView(viewer.display, viewer.redact) for _ in range(4)]
        self.main = self.views[0]
        self._settings: dict[LoadedFilm | None, tuple[ViewTransform, DisplayWindow]] = {}
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(2)
        for index, view in enumerate(self.views):
            editor = viewer.editor if view is self.main else None
            MouseTool(view, editor, self.redraw, viewer.selection.step_film).arrow_drawn.connect(self.arrow_drawn)
            self._grid.addWidget(view, *divmod(index, 2))

    @property
    def film(self) -> Radiograph | None:
        return self.main.picture.radiograph if self.main.picture else None

    def refresh(self) -> None:
        panes, selection = self._viewer.panes(), self._viewer.selection
        # Each film keeps its own window and position while its study is on screen; a new study starts afresh.
        on_screen = selection.study, selection.prior
        self._settings = {film: kept for film, kept in self._settings.items() if film and film.study in on_screen}
        for index, view in enumerate(self.views):
            pane = panes[index] if index < len(panes) else Pane()
            settings = self._settings.setdefault(pane.film, (ViewTransform(), DisplayWindow()))
            view.view_transform, view.display_window = settings
            view.display_window.dragging = False
            if pane.is_prior:
                view.view_transform = self.main.view_transform
            view.setVisible(index < len(panes))
            view.show_pane(pane)
        for place in (0, 1):
            self._grid.setColumnStretch(place, int(len(panes) > place))
            self._grid.setRowStretch(place, int(len(panes) > 2 * place))
        self.main.viewport().setCursor(Qt.CursorShape.CrossCursor if self._display.tool else Qt.CursorShape.ArrowCursor)

    def redraw(self) -> None:
        for view in self.views:
            if view.shown:
                view.redraw()

    def deselect(self) -> None:
        self.main.selected = self.main.sketch = None
        self.main.viewport().update()

    def fit(self) -> None:
        for view in self.views:
            view.view_transform.fit()
        self.redraw()

    def reset(self) -> None:
        self._settings.clear()
        self.refresh()

    def zoom(self, factor: float) -> None:
        if self.film:
            self.main.view_transform.zoom_at(self.film, self.main.area, QPointF(self.main.rect().center()), factor)
            self.redraw()

    def pan(self, x: int, y: int) -> None:
        if self.film:
            self.main.view_transform.pan(self.film, self.main.area, QPointF(x, y) * self.main.height() / 8)
            self.redraw()

    def actual_size(self) -> None:
        """One pixel of the film to one of the screen, also on a HiDPI screen."""
        if self.film:
            self.main.view_transform.zoom = (
                1 / self.main.view_transform.fitting_scale(self.film, self.main.area) / self.devicePixelRatioF()
            )
            self.redraw()

    def rotate(self, clockwise: int) -> None:
        self.main.view_transform.rotate(clockwise)
        self.redraw()

    def flip(self) -> None:
        self.main.view_transform.flipped ^= True
        self.redraw()

    def invert(self) -> None:
        inverted = not self.main.display_window.inverted
        for view in self.views:
            view.display_window.inverted = inverted
        self.redraw()

    def use_preset(self, preset: Voi) -> None:
        self.main.display_window.voi = preset
        self.redraw()

    def next_preset(self) -> None:
        if self.film:
            presets = presets_of(self.film)
            current = self.main.display_window.voi or presets[0]
            self.use_preset(presets[(presets.index(current) + 1) % len(presets) if current in presets else 0])
