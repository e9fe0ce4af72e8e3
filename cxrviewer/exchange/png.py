"""PNG files that are marked as ours, so that a rendering may replace a rendering but never a film."""

import io
from pathlib import Path

from PIL import Image, PngImagePlugin

_MARK = b"tEXtSoftware\0cxrviewer"


def png_bytes(picture: Image.Image) -> bytes:
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Software", "cxrviewer")
    content = io.BytesIO()
    picture.save(content, "PNG", pnginfo=notes, compress_level=1)
    return content.getvalue()


def is_replaceable(path: Path) -> bool:
    """Whether the file is empty, or a picture that `png_bytes` made."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(128)
    return not start or _MARK in start
