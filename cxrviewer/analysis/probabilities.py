"""From a findings network's logits to probabilities and flags, by the numbers in its card."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cxrviewer.analysis.packs.card import Calibration
from cxrviewer.analysis.runtimes.on_cpu import Floats, sigmoid, softmax


def finding_probabilities(logits: Floats, labels: Sequence[str], calibration: Calibration) -> Floats:
    slope, offset = np.array([calibration.findings[label] for label in labels]).T
    return sigmoid(slope * logits + offset)


def triage_probabilities(logits: Floats, calibration: Calibration) -> Floats:
    slope, *offsets = calibration.triage
    return softmax(slope * logits + np.array(offsets, np.float32))


def flags_of(
    probabilities: Floats, triage: Floats | None, levels: Sequence[float], abnormal_from: float | None
) -> NDArray[np.bool_]:
    """Each finding that reaches its level; and where the triage calls a film abnormal, the one that comes nearest."""
    nearness = probabilities / np.array(levels)
    if triage is None or abnormal_from is None:
        return nearness >= 1
    abnormal = 1 - triage[..., :1] >= abnormal_from
    return (nearness >= 1) | (abnormal & (np.arange(len(levels)) == nearness.argmax(-1, keepdims=True)))
