"""What the actions for several readers do. It lives on the UI thread, and hands all slow work to a worker."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QDialog, QFileDialog, QInputDialog, QWidget

from cxrviewer.errors import UserError
from cxrviewer.exchange.session_file import unpacking
from cxrviewer.exchange.session_file.manifest import Manifest
from cxrviewer.review.readers.session_records import link_of
from cxrviewer.review.state.sessions import SESSION_SUFFIX
from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.review.storage.store import Session
from cxrviewer.review.worklist import Study
from cxrviewer.ui.readers.background_jobs import BackgroundJobs
from cxrviewer.ui.readers.colleague_dialog import ColleagueDialog
from cxrviewer.ui.readers.comparison_dialog import ComparisonDialog
from cxrviewer.ui.readers.confidence_dialog import ConfidenceDialog
from cxrviewer.ui.readers.teaching_dialogs import CollectionsDialog, FeedbackDialog
from cxrviewer.ui.widgets import tell

NO_FILMS = "The file holds no films. Open your own copies of them in this session."


class ReadersController:
    def __init__(self, window: QWidget, viewer: ViewerModel) -> None:
        self._window, self._viewer = window, viewer
        self.jobs = BackgroundJobs(viewer)
        self.current: QDialog | None = None

    def close(self) -> None:
        self.jobs.close()

    def compare(self) -> None:
        self._open(ComparisonDialog(self._window, self.jobs))

    def teaching(self) -> None:
        self._open(CollectionsDialog(self._window, self.jobs))

    def show_score(self) -> None:
        if not (isinstance(self.current, FeedbackDialog) and self.current.isVisible()):
            self._open(FeedbackDialog(self._window, self.jobs, None))

    def show_reference(self, study: Study) -> None:
        """Of the study that was just signed, with the score so far."""
        self._open(FeedbackDialog(self._window, self.jobs, study))

    def ask_confidence(self) -> None:
        viewer, study = self._viewer, self._viewer.selection.study
        history = viewer.editor.read().history

        def sign(confidence: dict[str, int]) -> None:
            try:
                if study is viewer.selection.study:
                    viewer.signing.sign(confirmed=True, confidence=confidence)
            except UserError as error:
                viewer.messages.say(str(error))

        before = history[-1].confidence if history else {}
        self._open(ConfidenceDialog(self._window, viewer.sessions.current.design.rated, before, sign))

    def ask_colleague(self) -> None:
        viewer = self._viewer
        if not viewer.index.studies or viewer.index.scans:
            raise UserError("Open the studies to send first, and let the worklist fill.")
        if not viewer.sessions.reader:
            raise UserError("A colleague needs to know who asks. Give your name in the Session menu.")
        self._open(dialog := ColleagueDialog(self._window, self.jobs))
        self.jobs.run(dialog, partial(link_of, viewer.storage.store, viewer.sessions.current.id), dialog.suit)

    def choose_session_file(self) -> None:
        name, _ = QFileDialog.getOpenFileName(self._window, "Open a session file", "", f"Sessions (*{SESSION_SUFFIX})")
        if name:
            self.open_session_file(Path(name))

    def open_session_file(self, path: Path) -> None:
        viewer, store = self._viewer, self._viewer.storage.store

        def look() -> tuple[Manifest, Session | None]:
            manifest = unpacking.read_manifest(path)
            return manifest, unpacking.session_for(store, manifest)

        def take_in(manifest: Manifest, session: Session | None) -> None:
            if (reader := session.reader if session else self._reader_for(manifest)) is not None:
                viewer.messages.say("Taking in the session file…")
                self._run(partial(unpacking.take_in, path, store, reader), self._arrived)

        self._run(look, lambda found: take_in(*found))

    def _reader_for(self, manifest: Manifest) -> str | None:
        dialog = QInputDialog(self._window)
        dialog.setWindowTitle("A colleague asks")
        dialog.setLabelText(f"You are asked to read {len(manifest.cases)} studies blind. Sign your reads as:")
        dialog.setTextValue(self._viewer.sessions.reader)
        return (dialog.textValue().strip() or None) if dialog.exec() else None

    def _arrived(self, arrival: unpacking.Arrival) -> None:
        viewer, session = self._viewer, arrival.session
        current = viewer.sessions.current
        if not (is_current := session.id == current.id):
            viewer.resume(session)
        elif arrival.studies or not current.sources:
            viewer.resume(replace(current, sources=tuple(dict.fromkeys(current.sources + session.sources))))
        added = f"Added {arrival.studies} studies and {arrival.reads} reads."
        text = added if arrival.studies or arrival.reads else "The file adds nothing that this session lacks."
        compare = " Session > Compare readers shows them." * bool(arrival.reads and not session.design.teaching)
        viewer.messages.clear_notice()
        tell(self._window, text + compare if session.sources or is_current else NO_FILMS)

    def _run[Answer](self, work: Callable[[], Answer], done: Callable[[Answer], object]) -> None:
        def refused(error: Exception) -> None:
            self._viewer.messages.clear_notice()
            self._viewer.storage.alarm(error)

        self.jobs.run(self._window, work, done, refused)

    def _open(self, dialog: QDialog) -> None:
        if self.current:
            self.current.close()
            self.current.deleteLater()
        self.current = dialog
        dialog.finished.connect(self._closed)
        dialog.open()

    def _closed(self) -> None:
        self._viewer.signing.note_press()
        self._window.activateWindow()
