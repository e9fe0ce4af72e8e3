"""Where the work of several readers joins the window. The rest of this package is imported after start-up."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.review.worklist import Study

if TYPE_CHECKING:
    from cxrviewer.ui.readers.readers_controller import ReadersController

READER_ACTIONS: dict[str, tuple[str, Callable[[ReadersController], object]]] = {
    "ask_colleague": ("Ask a colleague, or send back…", lambda readers: readers.ask_colleague()),
    "open_session_file": ("Open a session file…", lambda readers: readers.choose_session_file()),
    "compare_readers": ("Compare readers…", lambda readers: readers.compare()),
    "teaching": ("Teaching collections…", lambda readers: readers.teaching()),
}
"""By id: the menu's text, and what it does."""


class ReaderTools:
    def __init__(self, window: QWidget, viewer: ViewerModel) -> None:
        self._window, self._viewer = window, viewer
        viewer.sessions.file_opened.connect(self._open_session_file)
        viewer.signing.confidence_due.connect(self._ask_confidence)
        viewer.editor.signed.connect(self._signed)

    @cached_property
    def controller(self) -> ReadersController:
        from cxrviewer.ui.readers.readers_controller import ReadersController

        return ReadersController(self._window, self._viewer)

    def close(self) -> None:
        if "controller" in vars(self):
            self.controller.close()

    def _open_session_file(self, path: Path) -> None:
        self.controller.open_session_file(path)

    def _ask_confidence(self) -> None:
        self.controller.ask_confidence()

    def _signed(self, study: Study) -> None:
        if self._viewer.sessions.current.design.teaching:
            self.controller.show_reference(study)
