"""Writing a file whole or not at all."""

import os
import secrets
from pathlib import Path

from cxrviewer.errors import UserError


def write_whole(path: Path, content: bytes, overwrite: bool = False) -> None:
    if path.exists() and not overwrite:
        raise UserError(f"{path} already exists.")
    unfinished = path.with_name(f".cxrviewer-{secrets.token_hex(6)}")
    try:
        try:
            with unfinished.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"{path} cannot be written: {error.strerror}.") from error
