"""The middle of the window: one film, two side by side, or the top four findings."""

from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from cxrviewer.analysis.maps.methods import OWN_METHOD
from cxrviewer.imaging import Radiograph, Voi
from cxrviewer.review.state.film_loader import LoadedFilm
from cxrviewer.review.state.read_editor import ReadEditor
from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.ui.display import Display
from cxrviewer.ui.viewport.film_view import FilmView
from cxrviewer.ui.viewport.mouse_tool import MouseTool
from cxrviewer.ui.viewport.view_transform import DisplayWindow, ViewTransform, presets_of

MISSING = "This study's films are no longer where they were. Its read is kept.\n\nOpen the folder that they moved to."
Pane = tuple[LoadedFilm | None, str | None, str]


class ViewportGrid(QWidget):
    def __init__(self, station: ViewerModel, desk: ReadEditor, display: Display) -> None:
        super().__init__()
        self._station, self._display = station, display
        self.views = [FilmView(display) for _ in range(4)]
        self.main = self.views[0]
        self._poses: dict[LoadedFilm | None, tuple[ViewTransform, DisplayWindow]] = {}
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(2)
        for index, view in enumerate(self.views):
            MouseTool(view, desk if view is self.main else None, self.redraw, station.step_film)
            self._grid.addWidget(view, *divmod(index, 2))

    @property
    def film(self) -> Radiograph | None:
        return self.main.picture.radiograph if self.main.picture else None

    def refresh(self) -> None:
        panes, station, display = self._panes(), self._station, self._display
        # Maps that stand side by side all come from one method.
        compares = display.top_four or display.all_flags or station.prior
        method = OWN_METHOD if compares else display.method
        if method != OWN_METHOD and display.chosen:
            station.explain(display.chosen, method)
        # Each film keeps its own window and framing while its study is on screen; a new study starts afresh.
        self._poses = {
            shown: pose
            for shown, pose in self._poses.items()
            if shown and shown.study in (station.study, station.prior)
        }
        for index, view in enumerate(self.views):
            shown, label, caption = panes[index] if index < len(panes) else (None, None, "")
            view.framing, view.tone = self._poses.setdefault(shown, (ViewTransform(), DisplayWindow()))
            view.tone.dragging = False
            if shown and shown.study is station.prior:
                view.framing = self.main.framing
            view.setVisible(index < len(panes))
            view.hang(shown, label, caption, method if shown is station.shown else OWN_METHOD)
        for place in (0, 1):
            self._grid.setColumnStretch(place, int(len(panes) > place))
            self._grid.setRowStretch(place, int(len(panes) > 2 * place))
        self.main.viewport().setCursor(Qt.CursorShape.CrossCursor if self._display.tool else Qt.CursorShape.ArrowCursor)

    def _panes(self) -> list[Pane]:
        station, display = self._station, self._display
        shown, beside = station.shown, station.beside
        if shown is None:
            return [(None, None, MISSING if station.study else "Looking for radiographs…")]
        if beside and station.prior:
            days = (shown.study.taken.date() - beside.study.taken.date()).days  # type: ignore[union-attr]
            earlier = f"{days / 365.25:.1f} years" if days > 730 else f"{days} day{'s' * (days != 1)}"
            return [(shown, display.chosen, "CURRENT"), (beside, display.chosen, f"PRIOR, {earlier} before")]
        if display.top_four and shown.analysis and shown.analysis.findings:
            return [(shown, finding.label, "") for finding in shown.analysis.findings[:4]]
        return [(shown, display.chosen, ""), *([(beside, None, "")] if beside and display.other_view else [])]

    def redraw(self) -> None:
        for view in self.views:
            if view.shown:
                view.redraw()

    def fit(self) -> None:
        for view in self.views:
            view.framing.fit()
        self.redraw()

    def reset(self) -> None:
        self._poses.clear()
        self.refresh()

    def zoom(self, factor: float) -> None:
        if self.film:
            self.main.framing.zoom_at(self.film, self.main.area, QPointF(self.main.rect().center()), factor)
            self.redraw()

    def pan(self, x: int, y: int) -> None:
        if self.film:
            self.main.framing.pan(self.film, self.main.area, QPointF(x, y) * self.main.height() / 8)
            self.redraw()

    def actual_size(self) -> None:
        """One pixel of the film to one of the screen, also on a HiDPI screen."""
        if self.film:
            self.main.framing.zoom = (
                1 / self.main.framing.fitting_scale(self.film, self.main.area) / self.devicePixelRatioF()
            )
            self.redraw()

    def rotate(self, clockwise: int) -> None:
        self.main.framing.rotate(clockwise)
        self.redraw()

    def flip(self) -> None:
        self.main.framing.flipped ^= True
        self.redraw()

    def invert(self) -> None:
        inverted = not self.main.tone.inverted
        for view in self.views:
            view.tone.inverted = inverted
        self.redraw()

    def use_preset(self, preset: Voi) -> None:
        self.main.tone.voi = preset
        self.redraw()

    def next_preset(self) -> None:
        if self.film:
            presets = presets_of(self.film)
            current = self.main.tone.voi or presets[0]
            self.use_preset(presets[(presets.index(current) + 1) % len(presets) if current in presets else 0])
