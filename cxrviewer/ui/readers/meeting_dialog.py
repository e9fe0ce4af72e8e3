"""Stepping through the cases on which readers differ, and recording what the meeting decides."""

from dataclasses import replace
from datetime import date
from functools import partial

from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QGridLayout, QLineEdit, QWidget

from cxrviewer.exchange.report.minutes import minutes_pdf
from cxrviewer.review.readers.meeting import discrepancies, record_decision, speakers
from cxrviewer.review.readers.reader_panel import ReaderPanel
from cxrviewer.review.readers.session_records import GRADES, Decision
from cxrviewer.review.reads.compared_findings import finding_name
from cxrviewer.ui.fields import check_box, row
from cxrviewer.ui.readers.background_jobs import BackgroundJobs
from cxrviewer.ui.readers.side_by_side import SideBySide
from cxrviewer.ui.widgets import Sheet, plain_label

_VERDICTS = {"Undecided": None, "Present": True, "Absent": False}
_VERDICTS_ACROSS = 4


class MeetingDialog(Sheet):
    """Each change is saved as it is made."""

    def __init__(self, parent: QWidget, jobs: BackgroundJobs, panel: ReaderPanel) -> None:
        heading, reads, fields = plain_label(role="heading", wrap=False), SideBySide(jobs), QWidget()
        hide_names, identity = check_box("&Hide readers' names", True), QCheckBox("Name p&atients in the minutes")
        top = row(heading, None, hide_names, identity)
        super().__init__(parent, "Discrepancy meeting", (1300, 720), top, reads, fields)
        self.heading, self.reads, self.hide_names, self.identity = heading, reads, hide_names, identity
        self._jobs, self._panel = jobs, panel
        self.listed, self._place = discrepancies(panel), 0
        self.verdicts: dict[str, QComboBox] = {}
        self.grade, self.learning_point = QComboBox(), QLineEdit(maxLength=2000)
        for grade, words in GRADES.items():
            self.grade.addItem(words, grade)
        self._form = QFormLayout(fields)
        self._form.addRow("Consensus", QWidget())
        self._form.addRow("&Grade", self.grade)
        self._form.addRow("&Learning point", self.learning_point)
        self.grade.activated.connect(self.save)
        self.learning_point.editingFinished.connect(self.save)
        hide_names.toggled.connect(self._show_reads)
        self._back = self.offer("&Previous", partial(self.step, -1))
        self._on = self.offer("&Next", partial(self.step, 1))
        self.offer("Save the &minutes…", self.save_minutes)
        for each in self.buttons.buttons():  # Enter after a learning point must not end the meeting
            each.setProperty("autoDefault", False)
        fields.setVisible(bool(self.listed))
        self._show()

    def step(self, step: int) -> None:
        self.save()
        self._place = max(0, min(len(self.listed) - 1, self._place + step))
        self._show()

    def save(self) -> None:
        if not self.listed:
            return
        case, jobs = self.listed[self._place].case, self._jobs
        verdicts = {label: _VERDICTS[box.currentText()] for label, box in self.verdicts.items()}
        consensus = {label: present for label, present in verdicts.items() if present is not None}
        decision = Decision(consensus, self.grade.currentData(), self.learning_point.text().strip())
        if decision != (case.decision or Decision()):
            case.decision = None if decision == Decision() else decision
            jobs.run(self, partial(record_decision, jobs.store, jobs.session.id, case.id, decision), lambda _: None)

    def save_minutes(self) -> None:
        self.save()
        listed = [replace(each, case=replace(each.case)) for each in self.listed]
        minutes = partial(minutes_pdf, self._panel, listed, self.hide_names.isChecked(), self.identity.isChecked())
        self._jobs.save_as(self, "Save the minutes", f"minutes-{date.today()}.pdf", minutes)

    def done(self, result: int) -> None:
        self.save()
        super().done(result)

    def _show(self) -> None:
        self._back.setEnabled(self._place > 0)
        self._on.setEnabled(self._place < len(self.listed) - 1)
        if not self.listed:
            return self.heading.setText("No study has reads that differ.")
        each = self.listed[self._place]
        decision, label = each.case.decision or Decision(), each.case.label
        who = "" if self._jobs.viewer.display.hide_identity else f": {label.patient[:60]}  {label.date}"
        self.heading.setText(f"Case {self._place + 1} of {len(self.listed)}{who}")
        self.verdicts, holder = {name: QComboBox() for name in each.labels}, QWidget()
        grid = QGridLayout(holder)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setColumnStretch(_VERDICTS_ACROSS, 1)
        for place, (name, box) in enumerate(self.verdicts.items()):
            box.addItems(list(_VERDICTS))
            box.setCurrentIndex(list(_VERDICTS.values()).index(decision.consensus.get(name)))
            box.setAccessibleName(finding_name(name))
            box.activated.connect(self.save)
            grid.addWidget(
                row(None, plain_label(finding_name(name), wrap=False), box), *divmod(place, _VERDICTS_ACROSS)
            )
        self._form.removeRow(0)
        self._form.insertRow(0, "Consensus", holder)
        self.grade.setCurrentIndex(self.grade.findData(decision.grade))
        self.learning_point.setText(decision.learning_point)
        self._show_reads()

    def _show_reads(self) -> None:
        if self.listed:
            each = self.listed[self._place]
            reads = speakers(self._panel, each.case, self.hide_names.isChecked())
            self.reads.show_case(each.case, self._panel.aliases, reads, each.labels)
