"""Opens the window's dialogs, fetching what each shows off the UI thread."""

from pathlib import Path

from PySide6.QtWidgets import QDialog, QFileDialog, QInputDialog, QWidget

from cxrviewer import INTENDED_USE, __version__
from cxrviewer.errors import UserError
from cxrviewer.exchange.labels import training_labels
from cxrviewer.files import write_whole
from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.review.worker import Worker
from cxrviewer.ui.actions import MENUS, MOUSE, key_names
from cxrviewer.ui.dialogs.packs_dialog import PacksDialog
from cxrviewer.ui.dialogs.read_dialogs import HistoryDialog, SummaryDialog
from cxrviewer.ui.dialogs.session_dialogs import NewSessionDialog, SessionsDialog
from cxrviewer.ui.dialogs.tags_dialog import TagsDialog
from cxrviewer.ui.display import Display
from cxrviewer.ui.widgets import Sheet, Table, tell

ABOUT = f"""cxrviewer {__version__}

{INTENDED_USE}. It has not been cleared by any regulator, and a film with nothing flagged may still be abnormal.

The findings models learned from NIH ChestX-ray14, provided by the NIH Clinical Center. Findings > Models gives \
every model's data and figures.

Apache License 2.0."""


class Dialogs:
    def __init__(self, window: QWidget, station: ViewerModel, display: Display) -> None:
        self._window, self._station, self._display = window, station, display
        self._lane = Worker("dialogs", station.post)
        self.current: QDialog | None = None

    def close(self) -> None:
        self._lane.close()

    def _open(self, dialog: QDialog) -> None:
        if self.current:
            self.current.close()
            self.current.setParent(None)
        self.current = dialog
        dialog.open()

    def _start_folder(self) -> str:
        sources = self._station.session.sources
        return str(sources[-1].parent) if sources and not self._display.hide_identity else ""

    def open_files(self) -> None:
        # No filter: DICOM files often have no extension.
        names, _ = QFileDialog.getOpenFileNames(self._window, "Open radiographs", self._start_folder())
        if names:
            self._station.open([Path(name) for name in names])

    def open_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self._window, "Open a folder of radiographs", self._start_folder()):
            self._station.open([Path(name)])

    def new_session(self) -> None:
        self._open(NewSessionDialog(self._window, self._station))

    def sessions(self) -> None:
        self._open(SessionsDialog(self._window, self._station))

    def reader(self) -> None:
        name, _ = QInputDialog.getText(self._window, "Reader", "Sign reads as:", text=self._station.session.reader)
        if name.strip():
            self._station.rename_reader(name.strip())

    def summary(self) -> None:
        self._open(SummaryDialog(self._window, self._station, self._display.hide_identity, self.export_labels))

    def history(self) -> None:
        if self._station.study:
            self._open(HistoryDialog(self._window, self._station.study.read))

    def packs(self) -> None:
        self._open(PacksDialog(self._window, self._station, self._lane))

    def tags(self) -> None:
        if self._display.hide_identity:
            tell(self._window, "The tags name the patient. Show identity (Z) to see them.")
        elif self._station.shown:
            self._open(TagsDialog(self._window, self._station.shown.film.location, self._lane))

    def export_labels(self) -> None:
        name, _ = QFileDialog.getSaveFileName(self._window, "Export labels for training", "labels.csv", "CSV (*.csv)")
        store, session = self._station.store, self._station.session.id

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
            self._lane.run(export, report, report)

    def shortcuts(self) -> None:
        table = Table(["Menu", "Action", "Keys"])
        keys = (
            (menu.replace("&", ""), action.text, key_names(action))
            for menu, actions in MENUS.items()
            for action in actions
            if action and action.keys
        )
        table.fill([*(("Mouse", *pair) for pair in MOUSE.items()), *keys])
        self._open(Sheet(self._window, "Keys and mouse", (720, 620), table))

    def about(self) -> None:
        tell(self._window, ABOUT)
