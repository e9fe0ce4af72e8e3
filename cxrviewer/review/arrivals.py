"""Telling when a file that appears in a folder is whole. This runs off the UI thread."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from cxrviewer.imaging import Failed, Found, UnreadableImage, read_radiograph, scan

PATIENCE_SECONDS = 60
"""A file that has not changed for this long is listed even if it does not open, so that none is lost unseen."""
_UNFINISHED_SUFFIXES = (".part", ".partial", ".filepart", ".crdownload", ".tmp", "~")


@dataclass
class _Sighting:
    state: tuple[int, ...]
    since: float
    is_tried: bool = False
    is_listed: bool = False


class FolderArrivals:
    """It polls, since a network share tells nobody of a change."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._seen: dict[Path, _Sighting] = {}
        self._is_first_look = True

    def look(self) -> list[Path]:
        """The files that have become whole: they are as they were at the last look, and they open. Raises OSError."""
        os.scandir(self.folder).close()
        before, now, whole = self._seen, time.time(), []
        self._seen = {}
        for path, status in self._files():
            state = status.st_size, status.st_mtime_ns, status.st_ctime_ns
            sighting = before.get(path)
            if is_new := sighting is None or sighting.state != state:
                # What lay there long before the watch began need not be decoded to be trusted.
                sighting = _Sighting(state, max(status.st_mtime, status.st_ctime) if self._is_first_look else now)
            assert sighting is not None
            self._seen[path] = sighting
            if not (is_new or sighting.is_listed):
                is_overdue = now - sighting.since > PATIENCE_SECONDS
                sighting.is_listed = is_overdue or (not sighting.is_tried and _opens(path))
                sighting.is_tried = True
                whole += [path] * sighting.is_listed
        self._is_first_look = False
        return whole

    def _files(self) -> list[tuple[Path, os.stat_result]]:
        found = []
        for folder, subfolders, names in self.folder.walk():
            subfolders[:] = [name for name in subfolders if not name.startswith(".")]
            for name in names:
                if not name.startswith(".") and not name.lower().endswith(_UNFINISHED_SUFFIXES):
                    try:
                        found.append((folder / name, (folder / name).stat()))
                    except OSError:
                        continue  # moved away since the folder was read
        return sorted(found, key=lambda each: each[0].parts)


def _opens(path: Path) -> bool:
    outcomes = list(scan([path], named=False))
    try:
        for outcome in outcomes:
            if isinstance(outcome, Found):
                read_radiograph(outcome.location)
    except UnreadableImage:
        return False
    return not any(isinstance(outcome, Failed) for outcome in outcomes)
