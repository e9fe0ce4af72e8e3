"""From a findings network's logits to probabilities, by the numbers in its card."""

import numpy as np

from cxrviewer.analysis.packs.card import FindingsCard
from cxrviewer.analysis.runtimes.on_cpu import Floats, sigmoid, softmax


def finding_probabilities(logits: Floats, card: FindingsCard) -> Floats:
    slope, offset = np.array([card.calibration.findings[label] for label in card.labels]).T
    return sigmoid(slope * logits + offset)


def triage_probabilities(logits: Floats, card: FindingsCard) -> Floats:
    slope, *offsets = card.calibration.triage
    return softmax(slope * logits + np.array(offsets, np.float32))
