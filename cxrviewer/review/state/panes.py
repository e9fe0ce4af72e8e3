"""What each viewport shows: one film, two side by side, or the top four findings."""

from dataclasses import dataclass

from cxrviewer.analysis.maps.methods import OWN_METHOD
from cxrviewer.analysis.results import Finding
from cxrviewer.review.reads.measurements import Measurement
from cxrviewer.review.state.display_options import DisplayOptions
from cxrviewer.review.state.film_loader import LoadedFilm
from cxrviewer.review.state.selection import Selection

MISSING = "This study's films are no longer where they were. Its read is kept.\n\nOpen the folder that they moved to."
AUTOMATIC_RATIO = "automatic"
"""The id of the model's cardiothoracic ratio, which becomes a measurement only when the reader moves it."""


@dataclass(frozen=True)
class Pane:
    film: LoadedFilm | None = None
    finding: Finding | None = None
    caption: str = ""
    method: str = OWN_METHOD
    """The method that made the finding's map."""
    awaited_method: str = ""
    is_prior: bool = False

    @property
    def method_caption(self) -> str:
        return f"{self.method}, until {self.awaited_method} is ready" if self.awaited_method else self.method


def arrange_panes(selection: Selection, display: DisplayOptions, chosen: str | None) -> list[Pane]:
    """Maps that stand side by side all come from the model's own method."""
    shown, beside = selection.shown, selection.beside
    if shown is None:
        return [Pane(caption=MISSING if selection.study else "Looking for radiographs…")]
    finding = _finding(shown, chosen)
    if beside and beside.study is selection.prior:
        prior = Pane(beside, _finding(beside, chosen), _prior_caption(shown, beside), is_prior=True)
        return [Pane(shown, finding, "CURRENT"), prior]
    if display.top_four and shown.analysis and shown.analysis.findings:
        return [Pane(shown, each) for each in shown.analysis.findings[:4]]
    main = Pane(shown, finding)
    if finding and display.method != OWN_METHOD and not display.all_flags:
        if explained := shown.explained(finding, display.method):
            main = Pane(shown, explained, method=display.method)
        elif shown.awaits(finding, display.method):
            main = Pane(shown, finding, awaited_method=display.method)
    return [main, Pane(beside)] if beside and display.other_view else [main]


def marks_on(loaded: LoadedFilm, display: DisplayOptions) -> list[Measurement]:
    """The reader's marks on a film and, if it is asked for and they have none, the model's ratio."""
    digest, analysis = loaded.film.digest, loaded.analysis
    marks = [each for each in loaded.study.read.measurements if each.film == digest]
    if display.automatic_ratio and analysis and analysis.ctr and not any(each.kind == "ctr" for each in marks):
        text = f"CTR {analysis.ctr:.2f}, the model's"
        marks.insert(0, Measurement(AUTOMATIC_RATIO, digest, "ctr", analysis.ctr_points, text, analysis.turns % 2))
    return marks


def _finding(film: LoadedFilm, label: str | None) -> Finding | None:
    return film.analysis.finding(label) if film.analysis and label else None


def _prior_caption(current: LoadedFilm, prior: LoadedFilm) -> str:
    assert current.study.taken and prior.study.taken
    days = (current.study.taken.date() - prior.study.taken.date()).days
    earlier = f"{days / 365.25:.1f} years" if days > 730 else f"{days} day{'s' * (days != 1)}"
    return f"PRIOR, {earlier} before"
