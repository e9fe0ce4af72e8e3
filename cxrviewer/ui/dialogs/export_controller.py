"""What the export and PACS actions do. It lives on the UI thread, and hands all slow work to lanes."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from cxrviewer.errors import UserError
from cxrviewer.exchange import exporting
from cxrviewer.exchange.archives.settings import Settings
from cxrviewer.exchange.report import wording
from cxrviewer.exchange.report.content import Report
from cxrviewer.review.state.read_editor import ReadEditor
from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.ui.dialogs.draft_dialog import DraftDialog
from cxrviewer.ui.dialogs.export_dialog import Choice, ExportDialog, FilmExportDialog
from cxrviewer.ui.pacs.errands import Errands
from cxrviewer.ui.widgets import ask

if TYPE_CHECKING:
    from cxrviewer.ui.pacs.pacs_controller import PacsController
    from cxrviewer.ui.window import MainWindow

FOLDER_PREFERENCE = "export_folder"
Write = Callable[[Path, bool], list[Path]]
"""Writes into a folder, overwriting or not."""


class ExportController:
    def __init__(self, window: MainWindow, station: ViewerModel, desk: ReadEditor) -> None:
        self._window, self._station, self._desk = window, station, desk
        self._exports = Errands("export", station.post)

    @cached_property
    def pacs(self) -> PacsController:
        from cxrviewer.ui.pacs.pacs_controller import PacsController  # an export need not wait for pynetdicom

        return PacsController(self._window, self._station)

    def export_film(self) -> None:
        self._offer_film(sending=False)

    def send_results(self) -> None:
        if self.pacs.is_set_up():
            self._offer_film(sending=True)

    def copy_draft(self) -> None:
        if report := self._report():
            dialog = DraftDialog(self._window, report, self._window.hide_identity)
            dialog.accepted.connect(lambda: self._window.say("The draft is on the clipboard."))
            dialog.open()

    def save_view(self) -> None:
        if (report := self._report()) is None:
            return
        # Taken now: by the time the reader has chosen, another film might be on screen.
        views = {identity: self._window.grab_view(identity) for identity in (False, True)}
        prior = self._station.beside.analysis if self._station.prior and self._station.beside else None

        def write(choice: Choice) -> Write:
            wanted = replace(report, identity=choice.identity)
            return partial(exporting.export_view, views[choice.identity], wanted, prior)

        self._offer("Save the view as PNG", write)

    def export_session(self) -> None:
        if not self._station.catalogue.studies:
            return self._window.say("The session has no studies to export.")
        if self._station.catalogue.scans:
            return self._window.say("The worklist is still being filled. Try again in a moment.")
        self._desk.save_notes()

        def write(choice: Choice) -> Write:
            studies = [replace(study, films=list(study.films)) for study in self._station.catalogue.studies.values()]
            return partial(exporting.export_session, self._station.session.name, studies, choice.identity)

        self._offer("Export the session as CSV", write)

    def set_up_pacs(self) -> None:
        self.pacs.set_up()

    def query_pacs(self) -> None:
        self.pacs.query()

    def fetch_priors(self) -> None:
        self.pacs.fetch_priors()

    def start(self) -> None:
        if (settings := Settings.among(self._station.preferences)).receive:
            self.pacs.intake.listen(settings)
            # The sender was told that these had arrived, so a restart must not drop them from the worklist.
            if (inbox := self._station.store.inbox(self._station.session.id)).is_dir():
                self._station.open([inbox], show=False)

    def close(self) -> None:
        self._exports.close(finish=True)
        if "pacs" in vars(self):
            self.pacs.close()

    def _report(self) -> Report | None:
        """The film on screen with its read as it stands, a note that is still being typed included."""
        try:
            if self._desk.pending and not self._desk.drafts:
                raise UserError("The last change is still being saved. Try again in a moment.")
            report = Report.of(self._station.shown)
        except UserError as error:
            self._window.say(str(error))
            return None
        read = report.read if report.read.signed else report.read.write(self._desk.note())
        return replace(report, read=read, identity=not self._window.hide_identity)

    def _offer_film(self, sending: bool) -> None:
        if (report := self._report()) is None:
            return

        def chosen(choice: Choice) -> None:
            wanted = replace(report, identity=choice.identity)
            if choice.node is None:
                self._write(partial(exporting.export, wanted, choice.kinds), choice.folder)
            else:
                self.pacs.send(wanted, choice.kinds, choice.node)

        about = [wording.patient(report), *wording.caption(report)]
        window, settings = self._window, Settings.among(self._station.preferences)
        dialog = FilmExportDialog(window, about, self._folder(), window.hide_identity, settings, chosen)
        dialog.to_pacs.setChecked(sending)
        dialog.open()

    def _offer(self, title: str, write: Callable[[Choice], Write]) -> None:
        def chosen(choice: Choice) -> None:
            self._write(write(choice), choice.folder)

        ExportDialog(self._window, title, self._folder(), self._window.hide_identity, chosen).open()

    def _folder(self) -> str:
        return self._station.preferences.get(FOLDER_PREFERENCE) or platformdirs.user_documents_dir()

    def _write(self, write: Write, folder: Path, overwrite: bool = False) -> None:
        def named(paths: list[Path]) -> str:
            return "the export" if self._window.hide_identity else ", ".join(path.name for path in paths)

        def done(paths: list[Path]) -> None:
            self._station.prefer(**{FOLDER_PREFERENCE: str(folder.absolute())})
            self._window.say(f"Saved {named(paths)} in {folder}.")

        def failed(error: Exception) -> None:
            if not isinstance(error, exporting.AlreadyThere):
                self._station.trouble(f"Not exported. {error}")
            elif ask(self._window, f"{folder} already holds {named(error.paths)}.", "Replace"):
                self._write(write, folder, overwrite=True)

        self._exports.run(partial(write, folder, overwrite), done, failed)
