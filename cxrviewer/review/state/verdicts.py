"""What the reader's keys do to the report: accepting, rejecting and dismissing flags, and their own findings."""

from functools import partial

import numpy as np

from cxrviewer.analysis.vocabulary import plain_name
from cxrviewer.errors import UserError
from cxrviewer.review.reads.observation import Observation, zone_at
from cxrviewer.review.reads.read import SIGNED
from cxrviewer.review.reads.reader_report import ReaderReport
from cxrviewer.review.reads.templates import ReportTemplate
from cxrviewer.review.state.findings_model import FindingRow, FindingsModel, row_label
from cxrviewer.review.state.read_editor import ReadEditor
from cxrviewer.review.state.selection import Selection
from cxrviewer.review.state.sessions import Sessions

UNDO = "Ctrl+Z undoes it."


class Verdicts:
    """Lives on the UI thread. `mark` is the id of the measurement or arrow that is chosen on the film, if any."""

    def __init__(self, selection: Selection, editor: ReadEditor, findings: FindingsModel, sessions: Sessions) -> None:
        self._selection, self._editor, self._findings, self._sessions = selection, editor, findings, sessions

    def check_unsigned(self) -> None:
        if self._editor.read().signed:
            raise UserError(SIGNED)

    def new_finding(self, mark: str | None = None) -> Observation:
        """What the search for a finding starts from."""
        self.check_unsigned()
        return self._tied(Observation.unnamed(), mark) or Observation.unnamed()

    def chosen_finding(self, mark: str | None = None) -> Observation:
        """The chosen row as a finding of the reader's, for them to keep or change."""
        self.check_unsigned()
        row = self._findings.chosen_row
        if row is None:
            return self.new_finding(mark)
        made = (each for each in self._editor.read().report.observations if each.key == row.label and each.seen)
        own = row.observation or next(made, None)
        if tied := self._tied(own or Observation.of(row.label), mark):
            return tied
        # Unless the model flags a finding, its peak says too little about where the reader saw it.
        flag = row.finding if row.finding and row.finding.band == "flagged" else None
        return own or (Observation.from_flag(flag) if flag else Observation.of(row.label))

    def mark_names(self) -> dict[str, str]:
        """The marks on every image of the study, by id."""
        films = self._selection.study.films if self._selection.study else []
        views = {film.digest: film.metadata.view or f"image {number}" for number, film in enumerate(films, 1)}
        return {
            each.id: " ".join([each.kind.capitalize(), *each.text.splitlines()[:1], f"({views[each.film]})"])
            for each in self._editor.read().measurements
            if each.film in views
        }

    def put(self, observation: Observation) -> None:
        """Add a finding, or change one."""
        self._editor.edit_report(lambda report: report.put(observation))
        if self._findings.chosen == observation.key:
            self._findings.choose_next_flag(observation.key)
        elif not self._editor.read().report.unanswered(self._flagged()):
            self._findings.choose(row_label(observation))

    def reject(self) -> None:
        row = self._chosen()
        if row.observation:
            return self.clear()
        self._editor.edit_report(lambda report: report.reject(row.label), f"{row.name} is marked absent. {UNDO}")
        self._findings.choose_next_flag(row.label)

    def clear(self) -> None:
        """Take back the answer to the chosen finding, or remove the reader's own."""
        row = self._chosen()
        if own := row.observation:
            self._editor.edit_report(lambda report: report.remove(own.id), f"Removed: {row.name}. {UNDO}")
        elif row.verdict is not None or row.dismissed:
            self._editor.edit_report(lambda report: report.clear(row.label), f"{row.name} has no answer now. {UNDO}")

    def dismiss_flags(self) -> None:
        self._editor.edit_report(partial(ReaderReport.dismiss, flagged=self._flagged()), self._dismissal())

    def toggle_normal(self) -> None:
        """Call the rest normal, which dismisses the remaining flags. Once there are none, take that back."""
        flagged, wording = self._flagged(), self._sessions.phrasebook().normal

        def toggle(report: ReaderReport) -> ReaderReport:
            normal = not report.rest_normal or bool(report.unanswered(flagged))
            return report.call_rest_normal(normal, flagged, report.normal_wording or wording if normal else None)

        self._editor.edit_report(toggle, self._dismissal())

    def use_template(self, template: ReportTemplate) -> None:
        self._editor.edit_report(lambda report: report.use_template(template))

    def _dismissal(self) -> str:
        """Names the flags that have no answer: some may be out of sight, or on another image."""
        names = ", ".join(map(plain_name, self._editor.read().report.unanswered(self._flagged())))
        return names and f"Dismissed: {names}. {UNDO}"

    def _flagged(self) -> tuple[str, ...]:
        opinion = self._selection.study.opinion if self._selection.study else None
        return opinion.flagged if opinion else ()

    def _chosen(self) -> FindingRow:
        self.check_unsigned()
        if row := self._findings.chosen_row:
            return row
        raise UserError("Choose a finding first, with Up and Down.")

    def _tied(self, observation: Observation, mark: str | None) -> Observation | None:
        """With the mark's side and zone. None if it has a mark already, or the mark has a finding."""
        shown, picture = self._selection.shown, self._selection.picture
        drawn = next((each for each in self._editor.read().measurements if each.id == mark), None)
        is_taken = observation.mark or any(each.mark == mark for each in self._editor.read().report.observations)
        if shown is None or picture is None or drawn is None or is_taken:
            return None
        x, y = drawn.points[0] if drawn.kind == "arrow" else np.mean(drawn.points, axis=0)
        size = picture.radiograph.width, picture.radiograph.height
        has_zone = drawn.kind != "ctr" and drawn.film == picture.digest
        return observation.tied_to(drawn.id, zone_at((x, y), size, shown.analysis) if has_zone else None)
