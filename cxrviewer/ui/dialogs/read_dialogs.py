"""A session's summary, and one read's history."""

from collections.abc import Callable, Iterable
from textwrap import indent

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from cxrviewer.analysis.vocabulary import plain_name
from cxrviewer.review.readers.session_summary import SessionSummary, summarise
from cxrviewer.review.reads.read import Revision
from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.review.worklist import Study
from cxrviewer.ui.widgets import Sheet, TextTable, plain_label, tell


def _names(labels: Iterable[str]) -> str:
    return ", ".join(map(plain_name, labels))


class SummaryDialog(Sheet):
    def __init__(
        self,
        parent: QWidget,
        viewer: ViewerModel,
        hide_identity: bool,
        export: Callable[[], None],
        compare: Callable[[], object],
    ) -> None:
        heading = plain_label(role="heading")
        agreement = TextTable(
            ["Finding", "Both", "Only you", "Only the model", "Neither", "Agree", "Kappa", "Agree, blind"]
        )
        cases = TextTable(["Study", "Only you", "Only the model", "Changed after the model showed"])
        advice = plain_label("To look at again (Enter opens one):", "dim")
        super().__init__(parent, "Session summary", (860, 640), heading, agreement, advice, cases)
        self.heading, self.agreement, self.cases = heading, agreement, cases
        self._viewer, self._hide_identity, self._summary = viewer, hide_identity, SessionSummary()
        agreement.setMinimumHeight(15 * (self.fontMetrics().height() + 3) + 14)
        agreement.setColumnHidden(7, not viewer.sessions.current.blind)
        cases.setColumnHidden(3, not viewer.sessions.current.blind)
        cases.activated.connect(self.look_again)
        cases.setFocus()
        self.offer("&Compare readers…", compare).clicked.connect(self.accept)
        self.offer("&Export labels for training…", export)
        session = viewer.sessions.current.id
        viewer.storage.run(lambda: summarise(viewer.storage.store.reads(session)), self._show)

    def _show(self, summary: SessionSummary) -> None:
        self._summary = summary
        self.heading.setText(f"{summary.signed} signed; {summary.compared} of them compared with the model's flags")
        self.agreement.fill(
            (
                plain_name(label),
                *vars(counts).values(),
                f"{counts.share:.0%}",
                "n/a" if counts.kappa is None else f"{counts.kappa:.2f}",
                f"{summary.blind[label].share:.0%}" if label in summary.blind else "",
            )
            for label, counts in summary.final.items()
        )
        self.cases.fill(
            (
                f"Case {number}" if self._hide_identity else f"{case.label.patient}  {case.label.date}",
                *map(_names, (case.reader_only, case.model_only, case.changed)),
            )
            for number, case in enumerate(summary.cases, start=1)
        )

    def look_again(self) -> None:
        case = self._summary.cases[self.cases.current_row()]
        if study := self._viewer.index.studies.get(case.key):
            self._viewer.selection.select(study)
            self.accept()
        else:
            tell(self, "That study is not on the worklist now. Open its folder, and its read comes back.")


class HistoryDialog(Sheet):
    def __init__(self, parent: QWidget, study: Study, redact: Callable[[str], str]) -> None:
        read, text = study.read, QPlainTextEdit(readOnly=True)
        accounts = (_account(each, n < read.withdrawn, study.concealed) for n, each in enumerate(read.history))
        text.setPlainText(redact("\n\n".join(accounts)) or "This read has not been recorded or signed yet.")
        super().__init__(parent, "History of this read", (620, 480), text)
        self.text = text


def _account(revision: Revision, withdrawn: bool, concealed: bool) -> str:
    report, opinion = revision.report, revision.opinion
    lines = {name.capitalize(): report.section(name) for name in report.editable} | {
        "Marked absent": _names(report.rejected),
        "Measured": "; ".join(each.text.replace("\n", ", ") for each in revision.measurements if each.text),
        "Not blind": "the reader asked for the model's answer first" * revision.unblinded,
        "Withdrawn": "it took in an image that is not in this study now" * withdrawn,
    }
    if opinion and opinion.probabilities and not concealed:
        lines[f"Model {opinion.model} flagged"] = _names(opinion.flagged) or "nothing"
    heading = f"{'Blind read' if revision.kind == 'blind' else 'Signed'} by {revision.reader}, {revision.at}"
    return "\n".join([heading, *(indent(f"{title}: {text}", "    ") for title, text in lines.items() if text)])
