"""Choosing what goes to a colleague."""

from datetime import date
from functools import partial

from PySide6.QtWidgets import QCheckBox, QComboBox, QDialog, QDialogButtonBox, QFormLayout, QWidget

from cxrviewer.exchange.session_file.packing import Enclosures, save_session_file
from cxrviewer.review.readers.reader_panel import snapshot
from cxrviewer.review.readers.session_records import SessionLink
from cxrviewer.review.state.sessions import SESSION_SUFFIX
from cxrviewer.ui.readers.background_jobs import BackgroundJobs, choose_new_file
from cxrviewer.ui.widgets import plain_label, show_text

WITH_IDENTITY = "The file will name patients, and is not encrypted. Send it only as you would their records."
WITHOUT_IDENTITY = (
    "Films go in 8 bits under a new header, with burned-in text blacked out, and reports are redacted. "
    "Both are automatic and can miss a name."
)


class ColleagueDialog(QDialog):
    def __init__(self, parent: QWidget, jobs: BackgroundJobs) -> None:
        super().__init__(parent)
        self.setWindowTitle("Ask a colleague")
        self.setMinimumWidth(520)
        self._jobs, viewer = jobs, jobs.viewer
        everything, listed = viewer.index.work, viewer.worklist.arrange()
        self._choices = {f"All {len(everything)} on the worklist": everything}
        if len(listed) < len(everything):
            self._choices[f"The {len(listed)} that the filters list"] = listed
        if viewer.selection.study:
            self._choices["The one on screen"] = [viewer.selection.study]
        self.studies = QComboBox()
        self.studies.addItems(list(self._choices))
        self.films, self.identity = QCheckBox("The &films"), QCheckBox("Patients' &identity")
        self.reads = QCheckBox("Signed &reads, hidden until the colleague has signed theirs")
        self.teaching = QCheckBox("For &teaching: mark each of their reads against mine")
        self.films.setChecked(True)
        self.advice, self.problem = plain_label(WITHOUT_IDENTITY, "dim"), plain_label(role="caution")
        self.problem.hide()
        self.identity.toggled.connect(lambda on: self.advice.setText(WITH_IDENTITY if on else WITHOUT_IDENTITY))
        self.teaching.toggled.connect(self.reads.setDisabled)
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Save | QDialogButtonBox.StandardButton.Cancel)
        self.buttons.accepted.connect(self.save)
        self.buttons.rejected.connect(self.reject)
        form = QFormLayout(self)
        form.addRow("&Studies", self.studies)
        for title, part in (("With", self.films), ("", self.identity), ("", self.reads), ("", self.teaching)):
            form.addRow(title, part)
        for line in (self.advice, self.problem, self.buttons):
            form.addRow(line)

    def suit(self, link: SessionLink) -> None:
        """Whoever was asked sends back their reads, and no films."""
        if link.received:
            self.setWindowTitle("Send your reads back")
            self.films.setChecked(False)
            self.reads.setChecked(True)

    def save(self) -> None:
        jobs = self._jobs
        name = f"{'cases' if self.films.isChecked() else 'reads'}-{date.today()}{SESSION_SUFFIX}"
        if path := choose_new_file(self, "Save the session file", name):
            enclosures = Enclosures(*(x.isChecked() for x in (self.films, self.identity, self.reads, self.teaching)))
            studies = snapshot(self._choices[self.studies.currentText()])
            self.buttons.setEnabled(False)
            show_text(self.problem, "Saving…")
            save = partial(save_session_file, path, jobs.store, jobs.session, studies, enclosures)
            jobs.run(self, save, self._saved, self._refused)

    def reject(self) -> None:
        if self.buttons.isEnabled():
            super().reject()

    def _saved(self, account: str) -> None:
        self._jobs.viewer.messages.say(account)
        self.buttons.setEnabled(True)
        self.accept()

    def _refused(self, error: Exception) -> None:
        self.buttons.setEnabled(True)
        show_text(self.problem, f"Not saved. {error}")
