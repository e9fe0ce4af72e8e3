"""Films as networks see them, kept on disk so that memory does not grow with the data set."""

import hashlib
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from cxrviewer.analysis.preprocess import to_square
from cxrviewer.imaging import Location, UnreadableImage, read_radiograph
from trainer.errors import TrainingError

MOST_READERS = 8


class Squares:
    """A file for each film, named by the image's path, size and time, so that stopped work is not done again."""

    def __init__(self, paths: Sequence[Path], size: int, folder: Path) -> None:
        self._paths, self._size, self._folder = paths, size, folder

    def __len__(self) -> int:
        return len(self._paths)

    def __getitem__(self, chosen: slice | Sequence[int] | NDArray[Any]) -> NDArray[np.uint8]:
        paths = self._paths[chosen] if isinstance(chosen, slice) else [self._paths[index] for index in chosen]
        return np.stack([np.fromfile(self._file(path), np.uint8) for path in paths]).reshape(-1, self._size, self._size)

    def filled(self) -> Self:
        """Read every image, or list all that are missing or unreadable."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        pool = ThreadPoolExecutor(min(MOST_READERS, os.cpu_count() or 1))
        try:
            outcomes = tqdm(pool.map(self._store, self._paths), "Reading films", len(self), unit="film", disable=None)
            faults = [f"{path}: {fault}" for fault, path in zip(outcomes, self._paths, strict=True) if fault]
        finally:
            pool.shutdown(cancel_futures=True)
        if faults:
            raise TrainingError("\n".join([f"{len(faults)} of {len(self)} images are missing or unreadable:", *faults]))
        return self

    def _file(self, path: Path) -> str:
        status = path.stat()
        identity = repr((str(path.resolve()), status.st_size, status.st_mtime_ns, self._size))
        return f"{self._folder}/{hashlib.sha256(identity.encode()).hexdigest()[:24]}"

    def _store(self, path: Path) -> str | None:
        if not path.is_file():
            return "The file is missing."
        target = Path(self._file(path))
        # A file that a stop cut short has the wrong length.
        if not target.exists() or target.stat().st_size != self._size**2:
            try:
                square = to_square(read_radiograph(Location(path)).render(), self._size)
            except UnreadableImage as error:
                return str(error)
            square.round().astype(np.uint8).tofile(target)
        return None
