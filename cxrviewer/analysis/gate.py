"""Where the chest is in a picture, which way round it is, and whether it can be read."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cxrviewer.analysis.gate_outputs import KINDS, TRAITS
from cxrviewer.analysis.packs.card import GateThresholds, Preprocessing
from cxrviewer.analysis.preprocess import CONTEXT, WHOLE_FILM, Crop, Greys
from cxrviewer.analysis.runtimes.on_cpu import Floats, Runtime, sigmoid, softmax

REASONS = {
    "blank": "The image is blank.",
    "lateral": "This looks like a lateral view. The models read frontal chest radiographs only.",
    "other": "This does not look like a frontal chest radiograph, which is all that the models read.",
    "several": "This picture seems to hold more than one film. Open each film by itself.",
    "incomplete": "Part of the chest is missing from this image.",
    "covered": "Part of the chest is covered or blanked out.",
    "washed out": "The film is too pale, too dark or too flat to read.",
}
BLANK_DEVIATION = 2.0
ONE_GREY_DEVIATION = 0.5
"""An overexposed abdomen varies by more."""
SURELY_NOT_FRONTAL = 0.02
MOST_MISSING = 0.25
"""The share of the chest's height that may be off the picture. No film in `val` lacks as much, and every half does."""


@dataclass(frozen=True)
class GateVerdict:
    kind: str
    """One of KINDS, or "blank"."""
    chest: Crop
    """A square that holds the apices and both costophrenic angles. For what is no chest, the whole picture."""
    traits: frozenset[str] = frozenset()
    frontal: float = 0.0
    """The network's chance that this is a frontal chest that can be read."""
    contrast: float = 0.0
    """The deviation of the greys in the middle of the chest."""


class _Answer(NamedTuple):
    kinds: Floats
    traits: frozenset[str]
    chest: Crop
    contrast: float


class Gate:
    def __init__(self, input_size: int, thresholds: GateThresholds, runtime: Runtime) -> None:
        self._size = input_size
        self._thresholds = thresholds
        self._runtime = runtime

    def judge(self, film: Greys) -> GateVerdict:
        """One pass over the whole picture finds the chest. A second, over the chest set upright, gives the verdict.

        A turned, negative or mirrored picture is set right and looked at afresh, so that it gets the very same square.
        """
        whole = Crop.around(film)
        if film[::4, ::4].std() < BLANK_DEVIATION:
            return GateVerdict("blank", whole)
        first = self._answer(film, whole)
        if first.kinds[0] < SURELY_NOT_FRONTAL or first.kinds[KINDS.index("several")] > 0.5:
            return GateVerdict(_most_likely_fault(first.kinds), whole, frontal=float(first.kinds[0]))
        upright = replace(first.chest, region=whole.region)
        close = (first.chest if upright == whole else self._locate(film, upright)).with_context()
        second = self._answer(film, close)
        # A correction stands only if the corrected image then looks upright and positive.
        if (second.chest.turns, second.chest.negative) != (close.turns, close.negative):
            return GateVerdict("other", whole)
        frontal = float(second.kinds[0])
        kind = "frontal" if frontal >= self._thresholds.frontal else _most_likely_fault(second.kinds)
        if kind == "frontal" and second.contrast < self._thresholds.contrast:
            kind = "washed out"
        is_cut = kind == "frontal" and not second.traits.isdisjoint({"apex_cut", "angle_cut"})
        if is_cut and _blank_share(second.chest.cut(film, self._size)) > MOST_MISSING:
            kind = "incomplete"
        chest = whole if kind in ("lateral", "other") else second.chest
        if kind == "frontal" and "mirrored" in second.traits:
            flipped = self._locate(film, self._locate(film, replace(upright, flipped=True)).with_context())
            chest = replace(flipped, flipped=False)
        return GateVerdict(kind, chest, second.traits | (first.traits & {"negative"}), frontal, second.contrast)

    def _locate(self, film: Greys, shown: Crop) -> Crop:
        return replace(shown, region=self._answer(film, shown).chest.region)

    def _answer(self, film: Greys, shown: Crop) -> _Answer:
        square, quarter = shown.cut(film, self._size), self._size // 4
        kinds, turns, traits, place = self._runtime(square)
        chances = zip(TRAITS, sigmoid(traits), strict=True)
        seen = frozenset(name for name, chance in chances if chance >= getattr(self._thresholds, name))
        chest = shown.part(
            (place[:2].clip(-1, 1).astype(float) + 1) / 2, float(np.exp(place[2].clip(-2.5, 0.7))) / CONTEXT
        )
        chest = replace(
            chest, turns=(shown.turns + int(turns.argmax())) % 4, negative=shown.negative != ("negative" in seen)
        )
        return _Answer(softmax(kinds), seen, chest, float(square[quarter:-quarter, quarter:-quarter].std()))


def _blank_share(chest: Greys) -> float:
    """How many of the square's rows are one grey across the middle: off the film, on a margin or never copied."""
    quarter = len(chest) // 4
    return float(np.mean(chest[:, quarter:-quarter].std(1) < ONE_GREY_DEVIATION))


def _most_likely_fault(kinds: Floats) -> str:
    return KINDS[1 + int(kinds[1:].argmax())]


def crop_for(preprocessing: Preprocessing, film: Greys, verdict: GateVerdict | None) -> Crop:
    """The part of the film that a findings pack is shown. Without a verdict, the film is taken to be upright."""
    chest = verdict.chest if verdict else Crop()
    if preprocessing == "chest-square" and verdict:
        # With the heart always on one side, a mirrored film scores alike.
        return replace(chest, flipped="mirrored" in verdict.traits)
    return replace(chest, region=Crop.within(film).region if preprocessing == "centre-square" else WHOLE_FILM)
