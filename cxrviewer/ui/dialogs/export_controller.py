"""What the export and PACS actions do. It lives on the UI thread, and hands all slow work to a worker."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QDialog, QWidget
from shiboken6 import isValid

from cxrviewer.analysis.burned_in import Box, find_text
from cxrviewer.errors import UserError
from cxrviewer.exchange import exporting
from cxrviewer.exchange.archives.settings import Settings
from cxrviewer.exchange.report.content import Report
from cxrviewer.exchange.report.figure import with_black_boxes, without_marks
from cxrviewer.exchange.report.plain_text import report_text
from cxrviewer.exchange.report.study_reports import ShownReport
from cxrviewer.review.reads.templates import ReportingSettings
from cxrviewer.review.state.film_loader import LoadedFilm
from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.review.worker import Worker
from cxrviewer.ui.dialogs.export_dialog import ExportChoice, ExportDialog, ReportExportDialog
from cxrviewer.ui.dialogs.report_text_dialog import ReportTextDialog
from cxrviewer.ui.widgets import ask

if TYPE_CHECKING:
    from cxrviewer.ui.pacs.pacs_controller import PacsController

FOLDER_PREFERENCE = "export_folder"
type Write = Callable[[Path, bool], list[Path]]
"""Writes into a folder, overwriting or not."""


class ExportController:
    def __init__(self, window: QWidget, viewer: ViewerModel, grab_view: Callable[[bool], QImage]) -> None:
        self._window, self._viewer, self._grab_view = window, viewer, grab_view
        self._worker = Worker("export", viewer.post)

    @cached_property
    def pacs(self) -> PacsController:
        from cxrviewer.ui.pacs.pacs_controller import PacsController  # an export need not wait for pynetdicom

        return PacsController(self._window, self._viewer)

    def export_film(self) -> None:
        self._offer_report(sending=False)

    def send_results(self) -> None:
        if self.pacs.is_set_up():
            self._offer_report(sending=True)

    def copy_draft(self) -> None:
        if shown := self._shown_report():
            dialog = ReportTextDialog(self._window, self._viewer.display.hide_identity)
            dialog.accepted.connect(lambda: self._viewer.messages.say("The report is on the clipboard."))
            dialog.open()
            self._fill(dialog, partial(shown.load, appendix=True), dialog.show_report)

    def save_view(self) -> None:
        if (shown := self._shown_report()) is None:
            return
        selection = self._viewer.selection
        counterpart = selection.counterparts.get(selection.shown) if selection.shown else None
        prior = counterpart.analysis if counterpart else None
        # Taken now: by the time the reader has chosen, another film might be on screen.
        view, films = self._grab_view(True), self._films_on_screen()

        def find_all_text() -> dict[LoadedFilm, list[Box]]:
            return {film: find_text(film.picture.rendering) for film in films if film.picture}

        def preview(found: dict[LoadedFilm, list[Box]]) -> None:
            if films != self._films_on_screen():
                dialog.reject()
                return self._viewer.messages.say("Another film is on screen now. Save the view again.")
            for film, boxes in found.items():
                film.text_boxes = boxes
            dialog.show_preview({"view": self._grab_view(False)})

        def chosen(choice: ExportChoice) -> None:
            hidden = dialog.preview.pictures
            picture = view if choice.identity else with_black_boxes(hidden["view"], choice.added_boxes["view"])
            report = Report((shown.image,), study_key=shown.single_image_report().study_key, identity=choice.identity)
            self._write(partial(exporting.export_view, picture, report, prior), choice.folder)

        dialog = ExportDialog(self._window, "Save the view as PNG", self._folder(), chosen, previewed=True)
        dialog.preview_wanted.connect(lambda: self._fill(dialog, find_all_text, preview))
        self._open(dialog)

    def export_session(self) -> None:
        viewer = self._viewer
        if not viewer.index.studies:
            return viewer.messages.say("The session has no studies to export.")
        if viewer.index.scans:
            return viewer.messages.say("The worklist is still being filled. Try again in a moment.")
        viewer.editor.save_text()

        def chosen(choice: ExportChoice) -> None:
            studies = [replace(study, films=list(study.films)) for study in viewer.index.work]
            name = viewer.sessions.current.name
            self._write(partial(exporting.export_session, name, studies, choice.identity), choice.folder)

        self._open(ExportDialog(self._window, "Export the session as CSV", self._folder(), chosen, previewed=False))

    def set_up_pacs(self) -> None:
        self.pacs.set_up()

    def query_pacs(self) -> None:
        self.pacs.query()

    def fetch_priors(self) -> None:
        self.pacs.fetch_priors()

    def start(self) -> None:
        self.pacs.start()

    def close(self) -> None:
        self._worker.close(finish=True)
        if "pacs" in vars(self):
            self.pacs.close()

    def _films_on_screen(self) -> list[LoadedFilm]:
        return [pane.film for pane in self._viewer.panes() if pane.film]

    def _shown_report(self) -> ShownReport | None:
        """The study on screen with its read as it stands, text that is still being typed included."""
        viewer = self._viewer
        try:
            if viewer.editor.pending and not viewer.editor.drafts:
                raise UserError("The last change is still being saved. Try again in a moment.")
            letterhead = ReportingSettings.among(viewer.preferences.values).letterhead
            return ShownReport(viewer.selection.shown, viewer.editor.preview(), letterhead, viewer.analyser.current)
        except UserError as error:
            viewer.messages.say(str(error))
            return None

    def _offer_report(self, sending: bool) -> None:
        if (shown := self._shown_report()) is None:
            return

        def without_identity() -> tuple[dict[str, QImage], str]:
            report = replace(shown.load(appendix=False), identity=False)
            return {image.digest: without_marks(report, image) for image in report.images}, report_text(report)

        def chosen(choice: ExportChoice) -> None:
            def load() -> Report:
                return replace(shown.load(choice.appendix), identity=choice.identity, added_boxes=choice.added_boxes)

            if choice.node is None:
                self._write(lambda *where: exporting.export(load(), choice.kinds, *where), choice.folder)
            else:
                self.pacs.send(load, choice.kinds, choice.node)

        settings = Settings.among(self._viewer.preferences.values)
        report = replace(shown.single_image_report(), identity=not self._viewer.display.hide_identity)
        dialog = ReportExportDialog(self._window, report, self._folder(), settings, chosen)
        dialog.preview_wanted.connect(
            lambda: self._fill(dialog, without_identity, lambda result: dialog.show_preview(*result))
        )
        dialog.to_pacs.setChecked(sending)
        self._open(dialog)

    def _open(self, dialog: ExportDialog) -> None:
        dialog.anonymous.setChecked(self._viewer.display.hide_identity)
        dialog.open()

    def _fill[Content](self, dialog: QDialog, work: Callable[[], Content], show: Callable[[Content], object]) -> None:
        """A dialog opens before its content is ready, so that no key meant for it can reach the window."""

        def failed(error: Exception) -> None:
            if isValid(dialog):
                dialog.reject()
                self._not_exported(error)

        self._worker.run(work, lambda content: isValid(dialog) and show(content), failed)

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
                self._not_exported(error)
            elif ask(self._window, f"{folder} already holds {named(error.paths)}.", "Replace"):
                self._write(write, folder, overwrite=True)

        self._worker.run(partial(write, folder, overwrite), done, failed)

    def _not_exported(self, error: Exception) -> None:
        self._viewer.messages.alarm(f"Not exported. {error}")
