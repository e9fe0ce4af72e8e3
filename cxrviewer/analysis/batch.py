"""Many files through the models, in order, with a bad file reported and the rest going on."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cxrviewer.analysis.packs.loading import Pack
from cxrviewer.analysis.pipeline import Analyser
from cxrviewer.analysis.results import Analysis
from cxrviewer.analysis.runtimes.devices import GPU_BATCH, Device
from cxrviewer.errors import UserError
from cxrviewer.imaging import Failed, Found, Location, PassedOver, Radiograph, read_radiograph, scan

NOTHING_FOUND = "It holds no radiograph."
MOST_WORKERS = 4


@dataclass(frozen=True)
class Result:
    location: Location
    model: str
    error: str | None = None
    size: tuple[int, int] | None = None
    analysis: Analysis | None = None


def analyse_file(
    analyser: Analyser, location: Location, force: bool = False
) -> tuple[Radiograph, NDArray[np.uint8], Analysis]:
    """A file's radiograph, its default rendering, and the analysis of that."""
    radiograph = read_radiograph(location)
    rendering = radiograph.render()
    return radiograph, rendering, analyser.analyse(rendering, radiograph.metadata, force)


def scan_or_fail(paths: Sequence[Path]) -> Iterator[Found | Failed | PassedOver]:
    """`scan`, and a failure for each path if together they gave nothing."""
    nothing = True
    for outcome in scan(paths):
        nothing &= isinstance(outcome, PassedOver)
        yield outcome
    if nothing:
        yield from (Failed(Location(path), NOTHING_FOUND) for path in paths)


def share_cores(paths: Sequence[Path]) -> tuple[int, int]:
    """Films at once, and threads for each (0 is all). Films side by side use the cores better than one over all."""
    cores = os.cpu_count() or 1
    if cores == 1 or (len(paths) == 1 and paths[0].is_file() and paths[0].suffix != ".zip"):
        return 1, 0
    workers = min(MOST_WORKERS, cores)
    return workers, max(1, cores // workers // 2)


def ahead[Item, Done](
    work: Callable[[Item], Done], items: Iterable[Item], workers: int
) -> Iterator[tuple[Item, Future[Done]]]:
    """Each item in order, with its work, which threads begin a few items before it is asked for."""
    pending: deque[tuple[Item, Future[Done]]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for item in items:
            pending.append((item, pool.submit(work, item)))
            if len(pending) > 2 * workers:
                yield pending.popleft()
        yield from pending


class Batch:
    def __init__(self, paths: Sequence[Path], pack: Pack, device: Device) -> None:
        self._workers, threads = share_cores(paths)
        self._model, self._device = pack.id, device
        with ThreadPoolExecutor(1) as pool:
            loading = pool.submit(Analyser, pack, device, threads)
            outcomes = list(scan_or_fail(paths))
        self._analyser = loading.result()
        self.films = [outcome for outcome in outcomes if not isinstance(outcome, PassedOver)]
        self.passed_over = [outcome for outcome in outcomes if isinstance(outcome, PassedOver)]

    def results(self, force: bool = False) -> Iterator[Result]:
        for on_gpu, films in groupby(self.films, lambda _: bool(self._device.gpu)):
            # A GPU's batches are made of the films that its threads have ready together.
            for _, result in ahead(partial(self._result, force=force), films, GPU_BATCH if on_gpu else self._workers):
                yield result.result()

    def _result(self, film: Found | Failed, force: bool) -> Result:
        if isinstance(film, Failed):
            return Result(film.location, self._model, film.reason)
        try:
            radiograph, _, analysis = analyse_file(self._analyser, film.location, force)
        except UserError as error:
            return Result(film.location, self._model, str(error))
        return Result(film.location, self._model, None, (radiograph.width, radiograph.height), analysis)
