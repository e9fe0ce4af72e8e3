"""What happens on an unexpected exception: a dialog, and a log without patient details."""

import sys
import traceback
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from types import TracebackType

import platformdirs
from psygnal import EmitLoopError
from PySide6.QtWidgets import QMessageBox, QWidget

from cxrviewer import __version__
from cxrviewer.ui.widgets import tell


def report_crashes(window: QWidget) -> None:
    def report(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        while isinstance(error, EmitLoopError) and error.__cause__:
            error = error.__cause__
            kind, trace = type(error), error.__traceback__
        log = platformdirs.user_log_path("cxrviewer", appauthor=False) / "errors.log"
        where = "It could not be logged."
        with suppress(OSError):
            _append(log, kind, trace)
            where = f"Details, with no patient data, are in {log}."
        if not any(box.isVisible() for box in window.findChildren(QMessageBox)):
            tell(window, f"Something went wrong ({kind.__name__}). Your saved reads are safe. {where}")

    sys.excepthook = report


def _append(log: Path, kind: type[BaseException], trace: TracebackType | None) -> None:
    # The exception's own text is left out: it may quote a name or a path.
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("a", encoding="utf-8") as file:
        file.write(f"{datetime.now():%Y-%m-%d %H:%M:%S} cxrviewer {__version__} {kind.__name__}\n")
        file.writelines(traceback.format_tb(trace))
