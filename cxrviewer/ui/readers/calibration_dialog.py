"""Offering a site's own calibration where it is better, and going back from one."""

from functools import partial

from PySide6.QtWidgets import QWidget

from cxrviewer.analysis.packs.loading import Pack
from cxrviewer.review.readers.comparison import Comparison
from cxrviewer.review.readers.site_calibration import FOLDS, SiteFilms, SiteProposal, propose
from cxrviewer.review.readers.site_pack import TRIAL_HEADINGS, save_site_pack, trial_row
from cxrviewer.ui.readers.background_jobs import BackgroundJobs
from cxrviewer.ui.widgets import Sheet, TextTable, plain_label

METHOD = (
    f"Each arrow leads from the model as it is to the model as fitted here, by {FOLDS}-fold cross-validation by "
    "patient. It takes these studies for a fair sample of your films: a set of picked cases would raise every chance."
)
FORMER_PACKS = "former_packs"
"""The preference that says, for each site pack's folder, which pack it took over from."""


class CalibrationDialog(Sheet):
    """It is accepted once another pack is in use."""

    def __init__(self, parent: QWidget, jobs: BackgroundJobs, comparison: Comparison, reference: str) -> None:
        heading, table = plain_label("Fitting…", "heading"), TextTable(TRIAL_HEADINGS)
        super().__init__(parent, "Calibrate for this site", (920, 520), heading, plain_label(METHOD, "dim"), table)
        self.heading, self.table, self._jobs = heading, table, jobs
        self._analyser = analyser = jobs.viewer.analyser.current
        self._former: dict[str, str] = jobs.viewer.preferences.get(FORMER_PACKS, {})
        self.use, self.undo = self.offer("&Save and use it", self.save), self.offer("&Undo the last", self.go_back)
        self.use.setEnabled(False)
        self.undo.setVisible(analyser.choice in self._former)
        jobs.run(
            self,
            lambda: propose(SiteFilms.of(comparison, reference, analyser.pack.card), analyser.pack.card),
            self._show,
        )

    def save(self) -> None:
        folder = self._jobs.store.database.check_lasting
        self.use.setEnabled(False)
        save = partial(save_site_pack, self._analyser.pack, self._proposal)
        self._jobs.run(self, lambda: save(folder().with_name("packs")), self._saved)

    def go_back(self) -> None:
        self._choose(self._former[self._analyser.choice])

    def _show(self, proposal: SiteProposal) -> None:
        self._proposal = proposal
        better = sum(trial.is_better for trial in proposal.trials)
        self.heading.setText(
            f"On {proposal.studies} studies, a calibration is better for {better or 'none'} of the findings"
        )
        self.table.fill(
            map(trial_row, sorted(proposal.trials, key=lambda trial: (not trial.is_better, not trial.loss)))
        )
        self.use.setEnabled(proposal.card is not None)

    def _saved(self, pack: Pack) -> None:
        preferences = self._jobs.viewer.preferences
        folders = list(dict.fromkeys([*preferences.get("pack_folders", []), str(pack.folder.parent)]))
        preferences.update(
            pack_folders=folders, **{FORMER_PACKS: self._former | {str(pack.folder): self._analyser.choice}}
        )
        self._choose(str(pack.folder))

    def _choose(self, pack: str) -> None:
        viewer = self._jobs.viewer
        viewer.analyser.choose(pack)
        viewer.messages.say("The model has changed, and the worklist is analysed again.")
        self.accept()
