"""Keeping the graphs that ONNX Runtime has prepared for this processor, which spares later starts that work."""

import platform
import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs

from cxrviewer.analysis.packs.loading import file_checksum

MOST_KEPT = 8
"""Twice the bundled packs."""


class PreparedGraph:
    """One pack's file in the user's cache. Its name says what it was made from and for, and holds its checksum."""

    def __init__(self, pack_checksums: dict[str, str], runtime_version: str) -> None:
        # The weights are laid out for the width of the processor's vectors, and home folders move between machines.
        processor = platform.machine(), np.show_config("dicts")["SIMD Extensions"]
        self._key = file_checksum(repr((pack_checksums, runtime_version, processor)).encode())[:32]
        self._folder = platformdirs.user_cache_path("cxrviewer", appauthor=False) / "graphs"

    def find(self) -> Path | None:
        with suppress(OSError):
            for path in self._folder.glob(f"{self._key}-*"):
                if path == self._path_for(path):
                    return path
        return None

    def keep[Session](self, prepare: Callable[[Path], Session]) -> Session:
        """`prepare` writes the graph to the path that it is given."""
        self._folder.mkdir(parents=True, exist_ok=True)
        unfinished = self._folder / f"{secrets.token_hex(6)}.onnx"
        try:
            session = prepare(unfinished)
            unfinished.replace(self._path_for(unfinished))
        finally:
            unfinished.unlink(missing_ok=True)
        # Another thread or process may be doing the same.
        with suppress(OSError):
            for old in sorted(self._folder.iterdir(), key=lambda path: path.stat().st_mtime)[:-MOST_KEPT]:
                old.unlink()
        return session

    def _path_for(self, written: Path) -> Path:
        return self._folder / f"{self._key}-{file_checksum(written.read_bytes())[:32]}.onnx"
