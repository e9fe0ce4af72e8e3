"""How the prior lies on the current film, and the difference between the two."""

from functools import partial

from psygnal import Signal

from cxrviewer.errors import UserError
from cxrviewer.review.alignment import Alignment, Grey, align, subtract
from cxrviewer.review.state.display_options import Blend, DisplayOptions
from cxrviewer.review.state.film_loader import LoadedFilm
from cxrviewer.review.state.selection import Selection
from cxrviewer.review.worker import Post, Worker


class PriorComparison:
    """Lives on the UI thread. `changed` comes when a subtraction is ready."""

    changed = Signal()

    def __init__(self, post: Post, selection: Selection, display: DisplayOptions) -> None:
        self._selection, self._display = selection, display
        self._worker = Worker("compare", post)
        self._asked_for: tuple[object, ...] = ()
        self._difference: Grey | None = None

    def alignment(self, current: LoadedFilm, prior: LoadedFilm) -> Alignment | None:
        """None also where the files say that one film is the other's mirror image."""
        directions = {each.film.metadata.orientation for each in (current, prior)} - {None}
        if current.analysis is None or prior.analysis is None or len(directions) > 1:
            return None
        return align(prior.analysis, current.analysis) if self._display.aligned or self._display.blend else None

    def align_ahead(self) -> None:
        """`align` remembers its answers, so the next study does not wait for the fit."""
        for current, prior in self._selection.next_counterparts.items():
            if current.analysis and prior.analysis:
                self._worker.run(partial(align, prior.analysis, current.analysis), lambda fit: None, lambda error: None)

    def toggle_blend(self, blend: Blend) -> None:
        """Films that are not aligned are never laid over each other: every edge would look like a change."""
        if self._display.blend == blend:
            return self._display.set(blend="")
        shown = self._selection.shown
        if shown is None or (prior := self._selection.counterparts.get(shown)) is None:
            raise UserError("Show a prior of this view first (P).")
        self._display.set(blend=blend)
        if self.alignment(shown, prior) is None:
            self._display.set(blend="")
            raise UserError("These films are not aligned. That needs the model's outline of both lungs on each.")

    def difference(self, current: LoadedFilm, prior: LoadedFilm, alignment: Alignment) -> Grey | None:
        """None until it is ready."""
        hide = self._display.hide_identity
        now, before = current.drawable(hide), prior.drawable(hide)
        if now is None or before is None:
            return None
        if (wanted := (alignment, hide)) != self._asked_for:
            self._asked_for, self._difference = wanted, None
            hidden = (current.text_boxes or (), prior.text_boxes or ()) if hide else ((), ())
            self._worker.run(
                lambda: subtract(now.rendering, before.rendering, alignment, hidden),
                partial(self._subtracted, wanted),
                lambda error: self._display.set(blend=""),
            )
        return self._difference

    def close(self) -> None:
        self._worker.close()

    def _subtracted(self, wanted: tuple[object, ...], difference: Grey) -> None:
        if wanted == self._asked_for:
            self._difference = difference
            self.changed.emit()
