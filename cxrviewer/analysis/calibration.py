"""From a findings network's logits to probabilities, by the numbers in its card."""

from typing import Any

import numpy as np

from cxrviewer.analysis.runtime import Floats, sigmoid, softmax


def finding_probabilities(logits: Floats, card: dict[str, Any]) -> Floats:
    slope, offset = np.array([card["calibration"]["findings"][label] for label in card["labels"]]).T
    return sigmoid(slope * logits + offset)


def triage_probabilities(logits: Floats, card: dict[str, Any]) -> Floats:
    slope, *offsets = card["calibration"]["triage"]
    return softmax(slope * logits + np.array(offsets))
