"""Films as networks see them, kept on disk so that memory does not grow with the data set."""

import hashlib
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from cxrviewer.analysis.gate import Gate, crop_for
from cxrviewer.analysis.geometry import Points
from cxrviewer.analysis.packs.card import Preprocessing
from cxrviewer.analysis.packs.loading import find_pack
from cxrviewer.analysis.preprocess import CONTEXT, Crop, brightened_and_shrunk
from cxrviewer.analysis.runtimes.on_cpu import OnnxRuntime
from cxrviewer.errors import UserError
from cxrviewer.imaging import Location, UnreadableImage, read_radiograph
from trainer.data.films import Box

MOST_READERS = 8
CROP_BYTES = 7 * 8
type Chosen = slice | Sequence[int] | NDArray[Any]


class Squares:
    """A file for each film, named by the image's path, size and time, so that stopped work is not done again.

    A chest's square is cut as the viewer cuts it, by the bundled gate, and kept with a margin for augmentation.
    """

    def __init__(
        self, paths: Sequence[Path], size: int, folder: Path, preprocessing: Preprocessing = "whole-film-square"
    ) -> None:
        self._paths, self._size, self._folder, self._preprocessing = paths, size, folder, preprocessing
        self._gate_pack = find_pack("gate", "gate") if preprocessing == "chest-square" else None
        self._margin = round(size * (CONTEXT - 1) / 2) if self._gate_pack else 0
        self._side = size + 2 * self._margin
        self.inner_share = size / self._side
        """How much of the side of a square with context the network sees."""

    def __len__(self) -> int:
        return len(self._paths)

    def __getitem__(self, chosen: Chosen) -> NDArray[np.uint8]:
        inner = slice(self._margin, self._margin + self._size)
        return self.with_context(chosen)[:, inner, inner]

    def with_context(self, chosen: Chosen) -> NDArray[np.uint8]:
        files = self._files[chosen] if isinstance(chosen, slice) else [self._files[index] for index in chosen]
        return np.stack([np.fromfile(file, np.uint8)[CROP_BYTES:] for file in files]).reshape(
            -1, self._side, self._side
        )

    def corners(self, index: int, boxes: Sequence[Box]) -> list[Points]:
        """The first and last corner of each of a film's boxes, in shares of its square."""
        if not boxes:
            return []
        left, top, width, height, turns, negative, flipped = np.fromfile(self._files[index], count=7).tolist()
        crop = Crop((left, top, width, height), int(turns), bool(negative), bool(flipped))
        return [np.sort(crop.from_film(np.array([[x, y], [x + w, y + h]])), axis=0) for x, y, w, h in boxes]

    def filled(self) -> Self:
        """Read every image, or list all that are missing or unreadable."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        readers = min(MOST_READERS, os.cpu_count() or 1)
        with ThreadPoolExecutor(readers) as pool:
            outcomes = pool.map(self._store, self._paths, buffersize=4 * readers)
            progress = tqdm(outcomes, "Reading films", len(self), unit="film", disable=None)
            faults = [f"{path}: {fault}" for fault, path in zip(progress, self._paths, strict=True) if fault]
        if faults:
            raise UserError("\n".join([f"{len(faults)} of {len(self)} images are missing or unreadable:", *faults]))
        return self

    @cached_property
    def _files(self) -> list[str]:
        return list(map(self._file, self._paths))

    @cached_property
    def _gate(self) -> Gate | None:
        pack = self._gate_pack
        return Gate(pack.input_size, pack.card.thresholds, OnnxRuntime(pack, threads=1)) if pack else None

    def _file(self, path: Path) -> str:
        status, gate = path.stat(), self._gate_pack and self._gate_pack.checksum
        identity = repr(
            (str(path.resolve()), status.st_size, status.st_mtime_ns, self._size, self._preprocessing, gate)
        )
        return f"{self._folder}/{hashlib.sha256(identity.encode()).hexdigest()[:24]}"

    def _store(self, path: Path) -> str | None:
        if not path.is_file():
            return "The file is missing."
        target = Path(self._file(path))
        # A file that a stop cut short has the wrong length.
        if not target.exists() or target.stat().st_size != CROP_BYTES + self._side**2:
            try:
                film = brightened_and_shrunk(read_radiograph(Location(path)).render(), self._size)
            except UnreadableImage as error:
                return str(error)
            crop = crop_for(self._preprocessing, film, self._gate.judge(film) if self._gate else None)
            square = crop.part(np.array([0.5, 0.5]), 1 / self.inner_share).cut(film, self._side)
            numbers = np.array([*crop.region, crop.turns, crop.negative, crop.flipped], float)
            target.write_bytes(numbers.tobytes() + square.round().astype(np.uint8).tobytes())
        return None
