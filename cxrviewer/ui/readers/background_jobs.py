"""Slow work for this package's dialogs."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget
from shiboken6 import isValid

from cxrviewer.files import write_whole
from cxrviewer.review.readers.reader_panel import ReaderPanel, gather_panel, snapshot
from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.review.storage.store import Session
from cxrviewer.review.worker import Worker
from cxrviewer.ui.widgets import tell


class BackgroundJobs:
    """Jobs run one at a time, in order."""

    def __init__(self, viewer: ViewerModel) -> None:
        self.viewer, self.store = viewer, viewer.storage.store
        self.pending = 0
        self._worker = Worker("readers", viewer.post)

    @property
    def session(self) -> Session:
        return replace(self.viewer.sessions.current, reader=self.viewer.sessions.reader)

    def close(self) -> None:
        self._worker.close(finish=True)

    def run[Answer](
        self,
        asker: QWidget,
        work: Callable[[], Answer],
        done: Callable[[Answer], object],
        failed: Callable[[Exception], object] | None = None,
    ) -> None:
        """An answer for a widget that has gone is dropped. An error never is."""

        def answered(answer: Answer) -> None:
            self.pending -= 1
            if isValid(asker):
                done(answer)

        def refused(error: Exception) -> None:
            self.pending -= 1
            if failed and isValid(asker):
                failed(error)
            elif isValid(asker) and asker.isVisible():
                tell(asker, str(error))
            else:
                self.viewer.storage.alarm(error)

        self.pending += 1
        self._worker.run(work, answered, refused)

    def panel_loader(self) -> Callable[[], ReaderPanel]:
        """Of the worklist as it is now, to be called in a job."""
        return partial(gather_panel, self.store, self.session, snapshot(self.viewer.index.work))

    def save_as(self, asker: QWidget, title: str, name: str, content: Callable[[], bytes]) -> None:
        """Asks where, then makes the content and writes it."""
        if path := choose_new_file(asker, title, name):
            self.run(asker, lambda: write_whole(path, content(), True), lambda _: tell(asker, f"Saved {path.name}."))


def choose_new_file(parent: QWidget, title: str, name: str) -> Path | None:
    """With the suffix of `name`. The dialog has asked before an existing file is returned."""
    suffix = Path(name).suffix
    chosen, _ = QFileDialog.getSaveFileName(parent, title, name, f"*{suffix}")
    if not chosen or Path(chosen).suffix.lower() == suffix:
        return Path(chosen) if chosen else None
    if (path := Path(chosen + suffix)).exists():
        tell(parent, f"{path.name} already exists. Choose it by that name to replace it.")
        return None
    return path
