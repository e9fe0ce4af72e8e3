"""The model's answer for the film on screen, beside the reader's verdicts, and which finding is chosen."""

from dataclasses import dataclass

from psygnal import Signal

from cxrviewer.analysis import phrases
from cxrviewer.analysis.results import Analysis, Finding
from cxrviewer.analysis.vocabulary import plain_name
from cxrviewer.review.reads.agreement import disagreements
from cxrviewer.review.reads.observation import Observation
from cxrviewer.review.state.display_options import DisplayOptions
from cxrviewer.review.state.read_editor import ReadEditor
from cxrviewer.review.state.selection import Selection
from cxrviewer.review.worklist import Study

BLIND = "The model's answer is hidden. Report what you see, then record your read."
WITHHELD = "This session does not show the model's answer."
AWAITED = "The model's answer is hidden: “{}” awaits a blind read of this study. Shift+B gives that up."
MAY_BE_AWAITED = (
    "The review store cannot tell whether a blind session awaits this study, so the model's answer is hidden. "
    "Shift+B shows it."
)
REGROUPED = "This report was written for images that are no longer all in this study. Check it, then sign it again."


@dataclass(frozen=True)
class FindingRow:
    """One of the model's findings, or one of the reader's."""

    label: str
    """The model's label; for a finding of the reader's, `row_label` of it."""
    finding: Finding | None = None
    verdict: bool | None = None
    disputed: bool = False
    observation: Observation | None = None
    dismissed: bool = False
    is_chosen: bool = False

    @property
    def is_prominent(self) -> bool:
        """Whether it gets its bar and zone. The rest take one line, to leave room for the report."""
        return self.finding is not None and (self.finding.band == "flagged" or self.is_chosen)

    @property
    def name(self) -> str:
        if self.observation:
            return self.observation.sentence().removesuffix(".")
        return self.finding.name if self.finding else plain_name(self.label)

    @property
    def detail(self) -> str:
        finding = self.finding
        if finding is None:
            return ""
        zone = f"peak {finding.zone}" if finding.zone and finding.band != "unlikely" else None
        return ", ".join(filter(None, ("dismissed" if self.dismissed else finding.band, zone)))

    @property
    def spoken(self) -> str:
        verdict = {True: "marked present", False: "marked absent", None: ""}[self.verdict]
        parts = self.name, self.finding.percent if self.finding else "", self.detail, verdict
        return ", ".join(filter(None, parts))


def row_label(observation: Observation) -> str:
    return f"reader's {observation.id}"


class FindingsModel:
    """`changed` follows every change of the selection, once the chosen finding has been brought up to date."""

    changed = Signal()

    def __init__(self, selection: Selection, editor: ReadEditor, display: DisplayOptions) -> None:
        self.chosen: str | None = None
        self._selection, self._editor, self._display = selection, editor, display
        self._answered: tuple[object, object] = None, None
        self._wanted: str | None = None
        selection.changed.connect(self._follow_selection)
        selection.leaving.connect(self._leave)
        editor.changed.connect(self._follow_selection)
        editor.flag_unanswered.connect(self._go_to_flag)

    @property
    def analysis(self) -> Analysis | None:
        shown = self._selection.shown
        return shown.analysis if shown and not shown.film.error else None

    @property
    def has_scores(self) -> bool:
        return bool(self.analysis and self.analysis.findings)

    @property
    def can_force(self) -> bool:
        return bool(self.analysis and not self.analysis.findings)

    def choose(self, label: str | None) -> None:
        self.chosen = label
        self.changed.emit()

    def step(self, step: int) -> None:
        """Choose the next or the previous finding, going on into the unlikely ones."""
        if labels := [row.label for row in self._all_rows()]:
            place = labels.index(self.chosen) + step if self.chosen in labels else min(0, step)
            self.choose(labels[place % len(labels)])

    @property
    def chosen_row(self) -> FindingRow | None:
        return next((row for row in self._all_rows() if row.label == self.chosen), None)

    def choose_next_flag(self, answered: str) -> None:
        """After a flag, go on to the next that has no answer."""
        flags = [finding.label for finding in self.analysis.flags] if self.analysis else []
        later = flags[flags.index(answered) + 1 :] if answered in flags else []
        self.choose(next(iter(self._editor.read().report.unanswered(later)), answered))

    def rows(self) -> tuple[list[FindingRow], int]:
        """The rows to list, and how many are folded away."""
        rows = self._all_rows()
        listed = [row for row in rows if self._is_listed(row)]
        return listed, len(rows) - len(listed)

    def headline(self) -> tuple[str, list[str]]:
        """With the cautions that go under it."""
        study, shown = self._selection.study, self._selection.shown
        if study is None or shown is None:
            return "Films not found" if study else "", []
        if shown.film.error:
            return "Not opened", [shown.film.error]
        about_study = self._cautions_about(study)
        if study.concealed:
            return "Second opinion hidden" if study.may_be_awaited else "Your read first", about_study
        if shown.problem:
            return "No second opinion", [shown.problem, *about_study]
        if shown.analysis is None:
            return "Analysing…", about_study
        own = [finding.label for finding in shown.analysis.flags]
        elsewhere = [plain_name(label) for label in study.opinion.flagged if label not in own] if study.opinion else []
        others = [f"Flagged on another image of this study: {', '.join(elsewhere)}."] if elsewhere else []
        return phrases.summary(shown.analysis), phrases.cautions(shown.analysis) + others + about_study

    @staticmethod
    def _cautions_about(study: Study) -> list[str]:
        cautions = {
            "The signature does not cover every image of this study. Amend (E) to read them.": study.outgrew_signature,
            "An image of this study cannot be opened.": any(film.error for film in study.films),
            REGROUPED: study.read.regrouped,
        }
        return [text for text, applies in cautions.items() if applies]

    def guidance(self) -> str:
        """What a blind read calls for next."""
        study = self._selection.study
        if study is None or study.failed or not study.films:
            return ""
        if study.concealed and study.blind and study.read.history:
            return WITHHELD
        if study.concealed and study.blind:
            return BLIND
        if study.concealed:
            awaiting = next(iter(study.awaited_by.values()), None)
            return AWAITED.format(awaiting.name[:40]) if awaiting else MAY_BE_AWAITED
        blind, opinion = study.read.latest("blind"), study.opinion
        if blind is None or opinion is None or not opinion.probabilities:
            return ""
        yours, models = (", ".join(map(plain_name, side)) for side in disagreements(blind.present, opinion))
        lines = [f"Only the model flags: {models}." * bool(models), f"Only you found: {yours}." * bool(yours)]
        return "\n".join(filter(None, lines)) or "Your blind read and the model's flags agree."

    def explanation(self) -> str:
        examined = self._selection.shown.examined if self._selection.shown and self.has_scores else None
        if examined is None:
            return ""
        if finding := examined.analysis.finding(self.chosen or ""):
            return phrases.explanation(finding, examined.pack)
        return "" if examined.analysis.flags else phrases.no_flag_warning(examined.pack)

    def ratio(self) -> str:
        analysis = self.analysis
        if measured := [each.text for each in self._editor.measurements() if each.kind == "ctr"]:
            return f"{measured[-1]}, yours" + (f" ({phrases.AP_CAVEAT})" if analysis and analysis.ap else "")
        if analysis is None or analysis.declined:
            return ""
        if analysis.ctr is None:
            return "No automatic CTR here. K measures it."
        return f"{phrases.ratio_text(analysis.ctr, analysis.ap)}, automatic (K)"

    def model_status(self) -> str:
        examined = self._selection.shown.examined if self._selection.shown else None
        if examined is None:
            return ""
        took = f"{1000 * examined.seconds:.0f} ms" if examined.seconds else "kept result"
        return f"Model {examined.pack.id[:40]}, {examined.device}, {took}"

    def _all_rows(self) -> list[FindingRow]:
        selection, analysis = self._selection, self.analysis
        study, shown = selection.study, selection.shown
        if study is None or (shown and shown.film.error):
            return []
        report, findings = study.read.report, analysis.findings if analysis else ()
        blind = study.read.latest("blind")
        found = blind.present if blind else []
        rows = []
        # What the reader found blind comes next after the flags, so that every disagreement is in view.
        for finding in sorted(findings, key=lambda each: each.band != "flagged" and each.label not in found):
            label, flagged = finding.label, finding.band == "flagged"
            verdict = report.verdict(label)
            disputed = bool(verdict) != flagged and (verdict is not None or blind is not None)
            rows.append(
                FindingRow(label, finding, verdict, disputed, None, label in report.dismissed, label == self.chosen)
            )
        flags = len(analysis.flags) if analysis else 0
        own = [FindingRow(row_label(each), observation=each) for each in report.observations]
        return [*rows[:flags], *own, *rows[flags:]]

    def _is_listed(self, row: FindingRow) -> bool:
        matters = row.verdict is not None or row.label == self.chosen or self._display.unlikely
        return matters or row.finding is None or row.finding.band != "unlikely"

    def _follow_selection(self) -> None:
        """When a film's answer first shows, start at the flag that most needs a verdict."""
        shown = self._selection.shown
        analysis = shown.analysis if shown else None
        if (shown, analysis) != self._answered:
            if shown and analysis and (analysis.flags or self._wanted):
                flags = sorted(analysis.flags, key=lambda flag: not shown.study.read.report.unanswered([flag.label]))
                self.chosen, self._wanted = self._wanted or flags[0].label, None
            elif shown is not self._answered[0]:
                self.chosen = None
            self._answered = shown, analysis
        self.changed.emit()

    def _leave(self) -> None:
        self._wanted = None

    def _go_to_flag(self, label: str) -> None:
        study, shown = self._selection.study, self._selection.shown
        if study and shown:
            flagging = [film for film in study.films if film.summary and label in film.summary.opinion.flagged]
            if flagging and shown.film not in flagging:
                self._wanted = label
                self._selection.select(study, flagging[0])
            self.choose(label)
