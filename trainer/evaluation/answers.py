"""What a findings network answers for many films, gathered a few at a time so that no pile of maps builds up."""

import io
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from cxrviewer.analysis.geometry import Points
from cxrviewer.analysis.maps import heatmaps
from cxrviewer.analysis.packs.loading import Pack
from cxrviewer.analysis.preprocess import Greys
from cxrviewer.analysis.runtimes.on_cpu import Floats, OnnxRuntime
from cxrviewer.files import write_whole
from trainer.data.films import LabelledFilm
from trainer.data.squares import Squares

Predict = Callable[[Greys], list[Floats]]
"""From a stack of square films to each of a network's outputs."""
AT_ONCE = 128


@dataclass(frozen=True)
class Answers:
    logits: Floats
    triage: Floats
    hits: Floats
    """For each film and finding, whether the map's peak is in the radiologist's box; NaN where there is no box."""
    overlaps: Floats
    """Likewise, the IoU of the model's box and theirs."""


def predictor(pack: Pack[Any]) -> Predict:
    """The exported files, run as the viewer runs them."""
    runtime = OnnxRuntime(pack, int(os.environ.get("OMP_NUM_THREADS", 0)))
    return lambda squares: [np.stack(output) for output in zip(*map(runtime, squares), strict=True)]


def answer(
    predict: Predict, films: Sequence[LabelledFilm], squares: Squares, names: Sequence[str], memo: Path | None = None
) -> Answers:
    """`memo` is a folder of these answers alone. With it, a stopped run goes on where it was."""
    parts = []
    for start in tqdm(range(0, len(films), AT_ONCE), "Scoring films", leave=False, disable=None):
        saved = memo and memo / f"{start}.npy"
        if saved and saved.exists():
            parts.append(np.load(saved))
            continue
        logits, maps, triage = predict(squares[start : start + AT_ONCE])
        places = [
            [
                _compare(each, squares.corners(index, films[index].boxes.get(name, ())))
                for name, each in zip(names, film_maps, strict=True)
            ]
            for index, film_maps in enumerate(maps, start)
        ]
        parts.append(np.hstack([logits, *np.array(places, np.float32).transpose(2, 0, 1), triage]))
        if saved:
            saved.parent.mkdir(parents=True, exist_ok=True)
            np.save(content := io.BytesIO(), parts[-1])
            write_whole(saved, content.getvalue())
    logits, hits, overlaps, triage = np.hsplit(np.concatenate(parts), len(names) * np.arange(1, 4))
    return Answers(logits, triage, hits, overlaps)


def _compare(finding_map: Floats, boxes: list[Points]) -> tuple[float, float]:
    """Whether the peak is in one of the boxes, each given by two corners, and the best IoU."""
    if not boxes:
        return np.nan, np.nan
    peak, ours = heatmaps.locate(heatmaps.evidence_of(finding_map))
    first, last = np.stack(boxes, axis=1)
    common = (np.minimum(ours[1], last) - np.maximum(ours[0], first)).clip(0).prod(1)
    overlaps = common / ((last - first).prod(1) + (ours[1] - ours[0]).prod() - common)
    return float(((first <= peak) & (peak <= last)).all(1).any()), float(overlaps.max())
