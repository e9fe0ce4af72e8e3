"""What each viewport shows: a study's views beside the prior's, or the top four findings."""

from dataclasses import dataclass, replace

from cxrviewer.analysis.maps.methods import OWN_METHOD
from cxrviewer.analysis.results import Finding
from cxrviewer.review.alignment import Alignment, Grey
from cxrviewer.review.reads.measurements import Measurement
from cxrviewer.review.state.display_options import Blend, DisplayOptions
from cxrviewer.review.state.film_loader import LoadedFilm
from cxrviewer.review.state.prior_comparison import PriorComparison
from cxrviewer.review.state.selection import Selection
from cxrviewer.review.urgency import duration_text

MISSING = "This study's films are no longer where they were. Its read is kept.\n\nOpen the folder that they moved to."
AUTOMATIC_RATIO = "automatic"
"""The id of the model's cardiothoracic ratio, which becomes a measurement only when the reader moves it."""


@dataclass(frozen=True, eq=False)
class Pane:
    film: LoadedFilm | None = None
    finding: Finding | None = None
    caption: str = ""
    method: str = OWN_METHOD
    """The method that made the finding's map."""
    awaited_method: str = ""
    leader: LoadedFilm | None = None
    """For a prior, the current film whose pan and zoom it follows."""
    alignment: Alignment | None = None
    blend: Blend = ""
    difference: Grey | None = None
    """For a subtraction, once it is ready. It covers the current film."""

    @property
    def is_bare(self) -> bool:
        """Nothing of one film's is drawn on two, and nothing is told of a prior during a blind read."""
        return bool(self.blend or (self.leader and self.leader.study.concealed))

    def finding_text(self, finding: Finding) -> str:
        """A prior's has no percentage: two side by side would be read as a change in the patient."""
        return finding.name if self.leader else f"{finding.name} {finding.percent}"

    @property
    def method_caption(self) -> str:
        return f"{self.method}, until {self.awaited_method} is ready" if self.awaited_method else self.method


def arrange_panes(
    selection: Selection, display: DisplayOptions, comparison: PriorComparison, chosen: str | None
) -> list[Pane]:
    """Each of the study's views, then the prior's like it. Maps side by side all come from the model's own method."""
    shown = selection.shown
    if shown is None:
        return [Pane(caption=MISSING if selection.study else "Looking for radiographs…")]
    if display.top_four and shown.analysis and shown.analysis.findings:
        return [Pane(shown, each) for each in shown.analysis.findings[:4]]
    finding = _finding(shown, chosen)
    views = [Pane(shown, finding), *([Pane(selection.beside)] if selection.beside and display.other_view else [])]
    if selection.prior:
        panes = []
        for view in views:
            assert view.film is not None
            panes += [replace(view, caption="CURRENT"), _prior_pane(view.film, selection, display, comparison, chosen)]
        return panes
    if finding and display.method != OWN_METHOD and not display.all_flags:
        if explained := shown.explained(finding, display.method):
            views[0] = Pane(shown, explained, method=display.method)
        elif shown.awaits(finding, display.method):
            views[0] = Pane(shown, finding, awaited_method=display.method)
    return views


def _prior_pane(
    current: LoadedFilm, selection: Selection, display: DisplayOptions, comparison: PriorComparison, chosen: str | None
) -> Pane:
    if (prior := selection.counterparts.get(current)) is None:
        return Pane(caption="The prior has no such view.")
    which = "\n".join(
        filter(None, ["PAIRED BY HAND" if selection.is_paired_by_hand else "PRIOR", _interval(current, prior)])
    )
    alignment = comparison.alignment(current, prior)
    if alignment and display.blend and current is selection.shown:
        is_subtraction = display.blend == "subtraction"
        caption = f"SUBTRACTION: white is denser than {which}" if is_subtraction else f"FLICKER\n{which}"
        difference = comparison.difference(current, prior, alignment) if is_subtraction else None
        return Pane(
            prior, None, caption, leader=current, alignment=alignment, blend=display.blend, difference=difference
        )
    finding = _finding(prior, chosen) if current is selection.shown and not current.study.concealed else None
    finding = finding if finding and finding.band == "flagged" else None
    alignment = alignment if display.aligned else None
    return Pane(prior, finding, which + "\naligned" * bool(alignment), leader=current, alignment=alignment)


def marks_on(pane: Pane, display: DisplayOptions) -> list[Measurement]:
    """The reader's marks on a film and, if it is asked for and they have none, the model's ratio."""
    loaded = pane.film
    if loaded is None or pane.blend:
        return []
    digest, analysis = loaded.film.digest, None if pane.is_bare else loaded.analysis
    marks = [each for each in loaded.study.read.measurements if each.film == digest and not pane.is_bare]
    marks += loaded.passing_marks.values() if pane.leader else ()
    if display.automatic_ratio and analysis and analysis.ctr and not any(each.kind == "ctr" for each in marks):
        text = f"CTR {analysis.ctr:.2f}, the model's"
        marks.insert(0, Measurement(AUTOMATIC_RATIO, digest, "ctr", analysis.ctr_points, text, analysis.turns % 2))
    return marks


def _finding(film: LoadedFilm, label: str | None) -> Finding | None:
    return film.analysis.finding(label) if film.analysis and label else None


def _interval(current: LoadedFilm, prior: LoadedFilm) -> str:
    now, then = current.study.taken, prior.study.taken
    if now is None or then is None:
        return ""
    days = abs(now.date() - then.date())
    time = {0: "same day,", 1: "1 day"}.get(days.days) or duration_text(days)
    return "same day" if now == then else f"{time} {'before' if then < now else 'LATER'}"
