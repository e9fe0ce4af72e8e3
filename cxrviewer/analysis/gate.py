"""Whether an image is a frontal chest radiograph, and which way round it is."""

from dataclasses import dataclass

import numpy as np

from cxrviewer.analysis.packs.card import GateThresholds
from cxrviewer.analysis.preprocess import Greys, to_square
from cxrviewer.analysis.runtimes.on_cpu import Runtime, sigmoid, softmax

KINDS = ("frontal", "lateral", "other")
TRAITS = ("negative", "mirrored", "child", "ap")
BLANK_DEVIATION = 2.0
REASONS = {
    "blank": "The image is blank.",
    "lateral": "This looks like a lateral view. The models read frontal chest radiographs only.",
    "other": "This does not look like a frontal chest radiograph, which is all that the models read.",
}


@dataclass(frozen=True)
class Look:
    kind: str
    frontal: float = 0.0
    turns: int = 0
    """Quarter turns, counter-clockwise, that the film is away from upright."""
    traits: frozenset[str] = frozenset()

    def set_right(self, square: Greys) -> Greys:
        """The film upright and positive. It is never mirrored: the heart may truly be on the right."""
        return np.ascontiguousarray(np.rot90(255 - square if "negative" in self.traits else square, -self.turns))


class Gate:
    def __init__(self, input_size: int, thresholds: GateThresholds, runtime: Runtime) -> None:
        self._size = input_size
        self._thresholds = thresholds
        self._runtime = runtime

    def look(self, square: Greys) -> Look:
        small = to_square(square, self._size)
        if small.std() < BLANK_DEVIATION:
            return Look("blank")
        first = self._glance(small)
        if first.kind != "frontal":
            return Look(first.kind, first.frontal)
        if not first.turns and "negative" not in first.traits:
            return first
        # A correction stands only if the corrected image then looks like an upright, positive chest.
        second = self._glance(first.set_right(small))
        if second.kind != "frontal" or second.turns or "negative" in second.traits:
            return Look("lateral" if second.kind == "lateral" else "other")
        return Look("frontal", second.frontal, first.turns, second.traits | (first.traits & {"negative"}))

    def _glance(self, small: Greys) -> Look:
        kind, turns, traits = self._runtime(small)
        frontal, lateral, other = softmax(kind)
        seen = frozenset(
            name
            for name, chance in zip(TRAITS, sigmoid(traits), strict=True)
            if chance >= getattr(self._thresholds, name)
        )
        name = "frontal" if frontal >= self._thresholds.frontal else "lateral" if lateral > other else "other"
        return Look(name, float(frontal), int(turns.argmax()), seen)
