"""The one way in which reading a file fails."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from cxrviewer.errors import UserError

CUT_SHORT = "The file is cut short: part of the image is missing."
DAMAGED = "The file is damaged and cannot be read."
DAMAGED_PIXELS = "The compressed image data is damaged or cut short."
UNKNOWN_POLARITY = "The file does not say whether it is a positive or a negative, so it is not shown."


class UnreadableImage(UserError):
    """A file cannot be shown. The message is a sentence for the reader, without path or patient details."""


@contextmanager
def explained(otherwise: str = DAMAGED) -> Iterator[None]:
    """Turn whatever the system, a parser or a codec raises into an UnreadableImage."""
    try:
        yield
    except UnreadableImage:
        raise
    except Exception as error:
        # Not chained: a library's message may quote the file, and a traceback may end up in a log.
        raise UnreadableImage(_cause(error) or otherwise) from None


def _cause(error: Exception) -> str | None:
    match error:
        case FileNotFoundError() | NotADirectoryError():
            return "The file does not exist, or has been moved."
        case PermissionError():
            return "You do not have permission to read this file or folder."
        case MemoryError():
            return "There is not enough free memory to open the image."
        case zipfile.BadZipFile():
            return "The ZIP archive is damaged or cut short."
        case RecursionError():
            return "The file is damaged: its parts are nested without end."
        case zlib.error():
            return DAMAGED_PIXELS
        case OSError(strerror=str(cause)):
            return f"The file cannot be read ({cause})."
    return None
