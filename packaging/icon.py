"""The application's icon as a bitmap, from which PyInstaller makes the Windows and macOS forms."""

from pathlib import Path

from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

from cxrviewer import RESOURCES

DRAWING = RESOURCES / "icons" / "application.svg"


def write_icon(target: Path, side: int) -> Path:
    reader = QImageReader(str(DRAWING))
    reader.setScaledSize(QSize(side, side))
    target.parent.mkdir(parents=True, exist_ok=True)
    if not reader.read().save(str(target)):
        raise OSError(f"The icon could not be drawn: {reader.errorString()}")
    return target
