"""What the export and PACS actions do. It lives on the UI thread, and hands all slow work to lanes."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from cxrviewer.errors import UserError
from cxrviewer.exchange import exporting
from cxrviewer.exchange.archives.settings import Settings
from cxrviewer.exchange.report import wording
from cxrviewer.exchange.report.content import Report
from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.review.worker import Worker
from cxrviewer.ui.dialogs.draft_dialog import DraftDialog
from cxrviewer.ui.dialogs.export_dialog import Choice, ExportDialog, FilmExportDialog
from cxrviewer.ui.widgets import ask

if TYPE_CHECKING:
    from cxrviewer.ui.pacs.pacs_controller import PacsController

FOLDER_PREFERENCE = "export_folder"
Write = Callable[[Path, bool], list[Path]]
"""Writes into a folder, overwriting or not."""


class ExportController:
    def __init__(self, window: QWidget, viewer: ViewerModel, grab_view: Callable[[bool], QImage]) -> None:
        self._window, self._viewer, self._grab_view = window, viewer, grab_view
        self._exports = Worker("export", viewer.post)

    @cached_property
    def pacs(self) -> PacsController:
        from cxrviewer.ui.pacs.pacs_controller import PacsController  # an export need not wait for pynetdicom

        return PacsController(self._window, self._viewer)

    def export_film(self) -> None:
        self._offer_film(sending=False)

    def send_results(self) -> None:
        if self.pacs.is_set_up():
            self._offer_film(sending=True)

    def copy_draft(self) -> None:
        if report := self._report():
            dialog = DraftDialog(self._window, report, self._viewer.display.hide_identity)
            dialog.accepted.connect(lambda: self._viewer.messages.say("The draft is on the clipboard."))
            dialog.open()

    def save_view(self) -> None:
        if (report := self._report()) is None:
            return
        # Taken now: by the time the reader has chosen, another film might be on screen.
        views = {identity: self._grab_view(identity) for identity in (False, True)}
        prior = (
            self._viewer.selection.beside.analysis
            if self._viewer.selection.prior and self._viewer.selection.beside
            else None
        )

        def write(choice: Choice) -> Write:
            wanted = replace(report, identity=choice.identity)
            return partial(exporting.export_view, views[choice.identity], wanted, prior)

        self._offer("Save the view as PNG", write)

    def export_session(self) -> None:
        if not self._viewer.index.studies:
            return self._viewer.messages.say("The session has no studies to export.")
        if self._viewer.index.scans:
            return self._viewer.messages.say("The worklist is still being filled. Try again in a moment.")
        self._viewer.editor.save_notes()

        def write(choice: Choice) -> Write:
            studies = [replace(study, films=list(study.films)) for study in self._viewer.index.studies.values()]
            return partial(exporting.export_session, self._viewer.sessions.current.name, studies, choice.identity)

        self._offer("Export the session as CSV", write)

    def set_up_pacs(self) -> None:
        self.pacs.set_up()

    def query_pacs(self) -> None:
        self.pacs.query()

    def fetch_priors(self) -> None:
        self.pacs.fetch_priors()

    def start(self) -> None:
        if (settings := Settings.among(self._viewer.preferences.values)).receive:
            self.pacs.intake.listen(settings)
            # The sender was told that these had arrived, so a restart must not drop them from the worklist.
            if (inbox := self._viewer.storage.store.inbox(self._viewer.sessions.current.id)).is_dir():
                self._viewer.open([inbox], show=False)

    def close(self) -> None:
        self._exports.close(finish=True)
        if "pacs" in vars(self):
            self.pacs.close()

    def _report(self) -> Report | None:
        """The film on screen with its read as it stands, a note that is still being typed included."""
        try:
            if self._viewer.editor.pending and not self._viewer.editor.drafts:
                raise UserError("The last change is still being saved. Try again in a moment.")
            report = Report.of(self._viewer.selection.shown)
        except UserError as error:
            self._viewer.messages.say(str(error))
            return None
        read = report.read if report.read.signed else report.read.write(self._viewer.editor.note())
        return replace(report, read=read, identity=not self._viewer.display.hide_identity)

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
        window, settings = self._window, Settings.among(self._viewer.preferences.values)
        dialog = FilmExportDialog(window, about, self._folder(), self._viewer.display.hide_identity, settings, chosen)
        dialog.to_pacs.setChecked(sending)
        dialog.open()

    def _offer(self, title: str, write: Callable[[Choice], Write]) -> None:
        def chosen(choice: Choice) -> None:
            self._write(write(choice), choice.folder)

        ExportDialog(self._window, title, self._folder(), self._viewer.display.hide_identity, chosen).open()

    def _folder(self) -> str:
        return self._viewer.preferences.get(FOLDER_PREFERENCE) or platformdirs.user_documents_dir()

    def _write(self, write: Write, folder: Path, overwrite: bool = False) -> None:
        def named(paths: list[Path]) -> str:
            return "the export" if self._viewer.display.hide_identity else ", ".join(path.name for path in paths)

        def done(paths: list[Path]) -> None:
            self._viewer.preferences.update(**{FOLDER_PREFERENCE: str(folder.absolute())})
            self._viewer.messages.say(f"Saved {named(paths)} in {folder}.")

        def failed(error: Exception) -> None:
            if not isinstance(error, exporting.AlreadyThere):
                self._viewer.messages.alarm(f"Not exported. {error}")
            elif ask(self._window, f"{folder} already holds {named(error.paths)}.", "Replace"):
                self._write(write, folder, overwrite=True)

        self._exports.run(partial(write, folder, overwrite), done, failed)
