"""Many files through the models, in order, with a bad file reported and the rest going on."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from cxrviewer.analysis.analyser import Analyser
from cxrviewer.analysis.devices import GPU_BATCH, Device
from cxrviewer.analysis.packs import ModelError, Pack
from cxrviewer.analysis.results import Analysis
from cxrviewer.imaging import Failed, Found, Location, PassedOver, UnreadableImage, read_radiograph, scan

NOTHING_FOUND = "It holds no radiograph."
MOST_WORKERS = 4


@dataclass(frozen=True)
class Result:
    location: Location
    model: str
    error: str | None = None
    size: tuple[int, int] | None = None
    analysis: Analysis | None = None


def scan_or_fail(paths: Sequence[Path]) -> Iterator[Found | Failed | PassedOver]:
    """`scan`, and a failure for each path if together they gave nothing."""
    nothing = True
    for outcome in scan(paths):
        nothing &= isinstance(outcome, PassedOver)
        yield outcome
    if nothing:
        yield from (Failed(Location(path), NOTHING_FOUND) for path in paths)


class Batch:
    def __init__(self, paths: Sequence[Path], pack: Pack, device: Device) -> None:
        # Films side by side use the cores better than one film spread over them.
        cores = os.cpu_count() or 1
        self._workers = 1 if len(paths) == 1 and paths[0].is_file() and paths[0].suffix != ".zip" else MOST_WORKERS
        self._workers = min(self._workers, cores)
        self._model, self._device = pack.id, device
        with ThreadPoolExecutor(1) as pool:
            loading = pool.submit(
                Analyser, pack, device, max(1, cores // self._workers // 2) if self._workers > 1 else 0
            )
            outcomes = list(scan_or_fail(paths))
        self._analyser = loading.result()
        self.films = [outcome for outcome in outcomes if not isinstance(outcome, PassedOver)]
        self.passed_over = [outcome for outcome in outcomes if isinstance(outcome, PassedOver)]

    def results(self, force: bool = False) -> Iterator[Result]:
        pending: deque[Future[Result]] = deque()
        # A GPU's batches are made of the films that its threads have ready together.
        with ThreadPoolExecutor(self._workers) as for_cpu, ThreadPoolExecutor(GPU_BATCH) as for_gpu:
            for film in self.films:
                pool, workers = (for_gpu, GPU_BATCH) if self._device.gpu else (for_cpu, self._workers)
                pending.append(pool.submit(self._result, film, force))
                while len(pending) > 2 * workers:
                    yield pending.popleft().result()
            yield from (future.result() for future in pending)

    def _result(self, film: Found | Failed, force: bool) -> Result:
        if isinstance(film, Failed):
            return Result(film.location, self._model, film.reason)
        try:
            radiograph = read_radiograph(film.location)
            analysis = self._analyser.analyse(radiograph.render(), radiograph.metadata, force)
        except (UnreadableImage, ModelError) as error:
            return Result(film.location, self._model, str(error))
        return Result(film.location, self._model, None, (radiograph.width, radiograph.height), analysis)
