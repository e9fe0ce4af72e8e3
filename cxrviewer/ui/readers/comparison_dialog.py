"""Readers and the model side by side, against a reference standard."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QComboBox, QFileDialog, QHBoxLayout, QTabWidget, QVBoxLayout, QWidget

from cxrviewer.analysis.vocabulary import plain_name
from cxrviewer.exchange.imrmc import imrmc_table
from cxrviewer.review.readers import comparison_tables as tables
from cxrviewer.review.readers.comparison import Comparison
from cxrviewer.review.readers.proportions import RocCurve, calibration_bins
from cxrviewer.review.readers.reader_panel import snapshot
from cxrviewer.review.readers.reference_table import add_reference_table
from cxrviewer.ui.fields import row
from cxrviewer.ui.readers.background_jobs import BackgroundJobs
from cxrviewer.ui.readers.calibration_dialog import CalibrationDialog
from cxrviewer.ui.readers.meeting_dialog import MeetingDialog
from cxrviewer.ui.readers.share_plot import SharePlot
from cxrviewer.ui.widgets import Sheet, TextTable, button, plain_label, show_text

NOTHING_YET = "There is nothing to compare yet. Sign some reads, open a colleague's file, or add a table of labels."
INTERVALS = "In brackets are 95% intervals, which take studies as independent. What a read does not state is left out."
EFFECT = (
    "For reads made blind and then again with the model. Talked into: a wrong answer changed to the model's right one. "
    "Talked out of: a right answer changed to the model's wrong one."
)
_CASES_IN_A_BIN = 10


def _page(*parts: QWidget, side_by_side: bool = False) -> QWidget:
    page = QWidget()
    layout = QHBoxLayout(page) if side_by_side else QVBoxLayout(page)
    layout.setContentsMargins(0, 0, 0, 0)
    for part in parts:
        layout.addWidget(part, stretch=3 if isinstance(part, TextTable) else 2 * side_by_side)
    return page


class ComparisonDialog(Sheet):
    def __init__(self, parent: QWidget, jobs: BackgroundJobs) -> None:
        heading, caution, tabs = plain_label("Comparing…", "heading"), plain_label(role="caution"), QTabWidget()
        reference, finding, unaided = QComboBox(), QComboBox(), QCheckBox("&Blind reads only")
        choices = row(
            *(plain_label("Reference", wrap=False), reference, button("Add a &table…", lambda: self.choose_table())),
            *(plain_label("  Finding", wrap=False), finding, unaided, None),
        )
        parts = heading, choices, caution, tabs, plain_label(INTERVALS, "dim")
        super().__init__(parent, "Compare readers", (1240, 680), *parts)
        self.heading, self.caution, self.tabs = heading, caution, tabs
        self.reference, self.finding, self.unaided = reference, finding, unaided
        self._jobs = jobs
        self.setStyleSheet("QTreeView::item { padding: 1px 6px; }")
        self.comparison: Comparison | None = None
        self.accuracy, self.agreement = TextTable(tables.ACCURACY_HEADINGS), TextTable(tables.AGREEMENT_HEADINGS)
        self.effect, self.thresholds = TextTable(tables.EFFECT_HEADINGS), TextTable(tables.THRESHOLD_HEADINGS)
        self.plot, self.roc = (SharePlot("100 - specificity", "Sensitivity") for _ in range(2))
        self.calibration, self.curve_text = SharePlot("The model's chance", "Had the finding"), plain_label()
        tabs.addTab(_page(self.accuracy, self.plot, side_by_side=True), "&Accuracy")
        tabs.addTab(self.agreement, "A&greement")
        tabs.addTab(_page(plain_label(EFFECT, "dim"), self.effect), "&Without and with the model")
        model = _page(self.thresholds, _page(self.roc, self.calibration), side_by_side=True)
        tabs.addTab(_page(self.curve_text, model), "The model on &our films")
        for box, name in ((reference, "Reference"), (finding, "Finding")):
            box.setAccessibleName(name)
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        reference.activated.connect(self.list_findings)
        for change in (finding.activated, unaided.toggled, tabs.currentChanged):
            change.connect(self.refresh)
        self.accuracy.itemSelectionChanged.connect(self._plot_chosen_row)
        self.offer("Discrepancy &meeting…", self.hold_meeting)
        self.offer("&Export for iMRMC…", self.export_imrmc)
        self.offer("&Calibrate for this site…", self.calibrate)
        caution.hide()
        self.reload()

    def reload(self, account: str = "") -> None:
        """`account` tells of a table that was just added, which then becomes the reference."""
        load = self._jobs.panel_loader()
        self._jobs.run(self, lambda: Comparison(load()), partial(self._loaded, account))

    def choose_table(self) -> None:
        name, _ = QFileDialog.getOpenFileName(self, "A table of labels", "", "Tables (*.csv *.tsv *.txt *.gz)")
        if name:
            jobs, studies = self._jobs, snapshot(self._jobs.viewer.index.work)
            jobs.run(self, partial(add_reference_table, jobs.store, jobs.session.id, Path(name), studies), self.reload)

    def hold_meeting(self) -> None:
        if self.comparison:
            self.meeting = MeetingDialog(self, self._jobs, self.comparison.panel)
            self.meeting.finished.connect(lambda: self.reload())
            self.meeting.open()

    def calibrate(self) -> None:
        if self.comparison:
            self.site = CalibrationDialog(self, self._jobs, self.comparison, self.reference.currentText())
            self.site.accepted.connect(self.accept)
            self.site.open()

    def export_imrmc(self) -> None:
        if self.comparison and (reference := self.reference.currentText()):
            table = partial(imrmc_table, self.comparison, reference)
            self._jobs.save_as(self, "Export for iMRMC", "reader-study.csv", table)

    def list_findings(self) -> None:
        chosen, reference = self.finding.currentData(), self.reference.currentText()
        self.finding.clear()
        self.finding.addItem("Every finding", "")
        for label in self.comparison.labels_judged_by(reference) if self.comparison and reference else ():
            self.finding.addItem(plain_name(label), label)
        self.finding.setCurrentIndex(max(0, self.finding.findData(chosen)))
        self.refresh()

    def refresh(self) -> None:
        """Only the tab that shows is worked out."""
        if (comparison := self.comparison) is None:
            return
        reference, chosen = self.reference.currentText(), self.finding.currentData()
        cautions = tables.cautions(comparison.panel, reference, self._jobs.viewer.queue.is_working)
        show_text(self.caution, cautions if reference else f"{NOTHING_YET} {cautions}")
        labels = [chosen] if chosen else [self.finding.itemData(n) for n in range(1, self.finding.count())]
        question = tables.Question(reference, labels, self.unaided.isChecked())
        match self.tabs.currentIndex():
            case 0:
                self.accuracy.fill(tables.accuracy_rows(comparison, question))
                self._plot(self.plot, next(iter(labels), None))
            case 1:
                self.agreement.fill(tables.agreement_rows(comparison, question))
            case 2:
                self.effect.fill(tables.effect_rows(comparison, question))
            case _:
                self._show_model(comparison, reference, next(iter(labels), None))

    def _loaded(self, account: str, comparison: Comparison) -> None:
        chosen = comparison.panel.standards[-1:] if account else [self.reference.currentText()]
        self.comparison = comparison
        self.heading.setText(f"{tables.overview(comparison.panel)}. {account}")
        self.reference.clear()
        self.reference.addItems(comparison.references)
        self.reference.setCurrentText("".join(chosen))
        self.list_findings()

    def _show_model(self, comparison: Comparison, reference: str, label: str | None) -> None:
        self._plot(self.roc, label, readers=False)
        self.curve_text.setText(tables.curve_text(comparison, reference, label) if label else "")
        self.thresholds.fill(tables.threshold_rows(comparison, reference, label) if label else [])
        bins = []
        if label and len((scored := comparison.scored(reference, label))[0]):
            bins = calibration_bins(*scored, max(1, min(10, len(scored[0]) // _CASES_IN_A_BIN)))
        self.calibration.show_calibration(bins)

    def _plot_chosen_row(self) -> None:
        if items := self.accuracy.selectedItems():
            self._plot(self.plot, self.finding.itemData(self.finding.findText(items[0].text(0))))

    def _plot(self, plot: SharePlot, label: str | None, readers: bool = True) -> None:
        comparison, reference = self.comparison, self.reference.currentText()
        if not (comparison and label):
            return plot.show_accuracies("", {}, None)
        points = comparison.accuracies(reference, label, self.unaided.isChecked())
        shown = {name: each for name, each in points.items() if readers or name not in comparison.panel.people}
        plot.show_accuracies(plain_name(label), shown, RocCurve.of(*comparison.scored(reference, label)))
