"""What the commands print: results on standard output, in UTF-8, and remarks on standard error."""

import os
import sys
from pathlib import Path


def open_missing_streams() -> None:
    """A program started without a console, as the frozen Windows build is, has None for its streams."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open("w", encoding="utf-8"))  # noqa: SIM115


def printable(text: str) -> str:
    """A file's name must not be able to steer the terminal, or to pass for a line of results."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def write(text: str) -> None:
    """Text as it is, on standard output."""
    sys.stdout.buffer.write(text.encode("utf-8", "backslashreplace"))
    sys.stdout.buffer.flush()


def show(*columns: str) -> None:
    """One line of results, with tabs between its columns."""
    write("\t".join(map(printable, columns)) + "\n")


def say(message: str) -> None:
    """A remark or an error, on standard error."""
    print(f"cxrviewer: {printable(message)}", file=sys.stderr)
