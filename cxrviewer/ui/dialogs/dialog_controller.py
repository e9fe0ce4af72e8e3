"""Opens the window's dialogs, fetching what each shows off the UI thread."""

from collections.abc import Callable
from pathlib import Path, PurePath

from PySide6.QtWidgets import QDialog, QFileDialog, QInputDialog, QWidget

from cxrviewer import INTENDED_USE, __version__
from cxrviewer.errors import UserError
from cxrviewer.exchange.labels import training_labels
from cxrviewer.files import write_whole
from cxrviewer.imaging import FILE_SUFFIXES
from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.review.worker import Worker
from cxrviewer.review.worklist import Study
from cxrviewer.ui.dialogs.packs_dialog import PacksDialog
from cxrviewer.ui.dialogs.read_dialogs import HistoryDialog, SummaryDialog
from cxrviewer.ui.dialogs.session_dialogs import NewSessionDialog, SessionsDialog
from cxrviewer.ui.dialogs.tags_dialog import TagsDialog
from cxrviewer.ui.dialogs.worklist_dialogs import PairingDialog, UrgencyDialog
from cxrviewer.ui.viewport.corner_text import age_and_sex
from cxrviewer.ui.widgets import Sheet, TextTable, ask, tell

ABOUT = f"""cxrviewer {__version__}

{INTENDED_USE}. It has not been cleared by any regulator, and a film with nothing flagged may still be abnormal.

The findings models learned from NIH ChestX-ray14, provided by the NIH Clinical Center. Findings > Models gives \
every model's data and figures.

Apache License 2.0."""
UNCONFIRMED_PRIOR = "These studies share a patient ID, but nothing confirms that they are one person's."
SPLIT_READ = (
    "The report stays with the other images, and a signature that covered this one no longer stands. "
    "This image takes only its own marks."
)
GIVE_UP_BLIND = "Show the model's answer before your blind read? The read will record that it was not blind."
SHOW_UNRECORDED = "Show the model's answer? If a blind session awaits this study, it cannot record that you saw it."


class DialogController:
    def __init__(self, window: QWidget, viewer: ViewerModel) -> None:
        self._window, self._viewer, self._display = window, viewer, viewer.display
        self._worker = Worker("dialogs", viewer.post)
        self.current: QDialog | None = None

    def close(self) -> None:
        self._worker.close()

    def _open(self, dialog: QDialog) -> None:
        if self.current:
            self.current.close()
            self.current.setParent(None)
        self.current = dialog
        dialog.open()

    def _start_folder(self) -> str:
        sources = self._viewer.sessions.current.sources
        return str(sources[-1].parent) if sources and not self._display.hide_identity else ""

    def open_files(self) -> None:
        # All files come first: DICOM files often have no extension.
        kinds = f"All files (*);;Radiographs (*{' *'.join(FILE_SUFFIXES)})"
        names, _ = QFileDialog.getOpenFileNames(self._window, "Open radiographs", self._start_folder(), kinds)
        if names:
            self._viewer.open([Path(name) for name in names])

    def open_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self._window, "Open a folder of radiographs", self._start_folder()):
            self._viewer.open([Path(name)])

    def watch_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self._window, "Watch a folder", self._start_folder()):
            self._viewer.watch(Path(name))

    def pair_by_hand(self) -> None:
        if not any(self._viewer.selection.pairable("")):
            raise UserError("Open the other film first, then come back to this one.")
        self._open(PairingDialog(self._window, self._viewer, self._particulars))

    def urgency_table(self) -> None:
        self._open(UrgencyDialog(self._window, self._viewer.urgency))

    def new_session(self) -> None:
        self._open(NewSessionDialog(self._window, self._viewer))

    def sessions(self) -> None:
        self._open(SessionsDialog(self._window, self._viewer))

    def accept_prior(self, study: Study, prior: Study) -> bool:
        lines = [f"This study: {self._particulars(study)}", f"Earlier study: {self._particulars(prior)}"]
        return ask(self._window, "\n".join([UNCONFIRMED_PRIOR, "", *lines]), "&Same patient")

    def split_study(self) -> None:
        study = self._viewer.selection.study
        has_read = study is not None and len(study.films) > 1 and study.read.state != "unread"
        if not has_read or (ask(self._window, SPLIT_READ, "&Split") and study is self._viewer.selection.study):
            self._viewer.study_editor.split_off()

    def join_study(self) -> None:
        study = self._viewer.selection.study
        others = {f"{n}. {self._particulars(x)}": x for n, x in enumerate(self._viewer.study_editor.joinable(), 1)}
        if not others:
            raise UserError("The studies near this one contradict it, or each has a read of its own.")
        name, agreed = QInputDialog.getItem(self._window, "Join", "Join this study with", list(others), editable=False)
        if agreed and study is self._viewer.selection.study:
            self._viewer.study_editor.join(others[name])

    def give_up_blind_read(self) -> None:
        study = self._viewer.selection.study
        if study is None or not study.concealed:
            raise UserError("This study awaits no blind read.")
        question = GIVE_UP_BLIND if study.blind or study.awaited_by else SHOW_UNRECORDED
        if ask(self._window, question, "&Show the model") and study is self._viewer.selection.study:
            self._viewer.study_editor.give_up_blind_read()

    def _particulars(self, study: Study) -> str:
        label, file = study.label, PurePath(*PurePath(next(iter(study.label.paths), "")).parts[-2:])
        named = [] if self._display.hide_identity else [label.patient, label.patient_id, label.date, str(file)]
        return ", ".join(filter(None, dict.fromkeys([*named, age_and_sex(study.metadata), study.metadata.view])))

    def summary(self, compare: Callable[[], object]) -> None:
        self._open(SummaryDialog(self._window, self._viewer, self._display.hide_identity, self.export_labels, compare))

    def history(self) -> None:
        if study := self._viewer.selection.study:
            self._open(HistoryDialog(self._window, study, self._viewer.redact if self._display.hide_identity else str))

    def packs(self) -> None:
        self._open(PacksDialog(self._window, self._viewer, self._worker))

    def tags(self) -> None:
        if self._display.hide_identity:
            tell(self._window, "The tags name the patient. Show identity (Z) to see them.")
        elif self._viewer.selection.shown:
            self._open(TagsDialog(self._window, self._viewer.selection.shown.film.location, self._worker))

    def export_labels(self) -> None:
        name, _ = QFileDialog.getSaveFileName(self._window, "Export labels for training", "labels.csv", "CSV (*.csv)")
        store, session = self._viewer.storage.store, self._viewer.sessions.current.id

        def export() -> str:
            try:
                labels = training_labels(store.reads(session))
                write_whole(Path(name), labels.content, overwrite=True)
            except UserError as error:
                return str(error)
            return labels.account

        def report(outcome: object) -> None:
            tell(self._window, str(outcome))

        if name:
            self._worker.run(export, report, report)

    def shortcuts(self, rows: list[tuple[str, str, str]]) -> None:
        table = TextTable(["Menu", "Action", "Keys"])
        table.fill(rows)
        self._open(Sheet(self._window, "Keys and mouse", (720, 620), table))

    def about(self) -> None:
        tell(self._window, ABOUT)
