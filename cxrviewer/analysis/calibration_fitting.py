"""Fitting findings' probabilities and thresholds to labelled films, for the trainer and the viewer alike."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cxrviewer.analysis.packs.card import Thresholds

type Table = NDArray[Any]
"""A row for each film, and where it has columns one for each finding. A label of NaN is unknown."""

# Radiologists call many films abnormal whose reports name no finding.
FLAGGED_IF_REPORTED_NORMAL = 0.18
FINDINGS_PART = 0.85
"""Of the flags allowed on normal films, the part that findings may raise by themselves. The triage gets the rest."""
POSSIBLE_ON_A_NORMAL_FILM = 0.8
SLOPE_SPREAD = 0.2
SLOPE_BOUNDS = (0.05, 5.0)
FEWEST_CASES = 10
_FINDINGS_OF_A_FULL_PACK = 14
_MOST_STEPS, _MOST_HALVINGS = 100, 40


def fit_platt(logits: Table, labels: Table, weights: Table) -> Table:
    """A slope and an offset for each finding, by Newton's method.

    Slopes are drawn towards their mean, since a rare finding's few films cannot settle one, and stay positive,
    so that calibration never changes the order of films.
    """
    count, logits = logits.shape[1], logits.astype(float)
    weights, labels = weights[:, None] * ~np.isnan(labels), np.nan_to_num(labels)
    # The faint pull on offsets keeps a finding with no positives finite.
    pull = np.diag(np.repeat([0, 1 / 25], count))
    pull[:count, :count] = (np.eye(count) - 1 / count) / SLOPE_SPREAD**2
    low, high = np.repeat([SLOPE_BOUNDS, (-np.inf, np.inf)], count, axis=0).T

    def cost(parameters: Table) -> float:
        scaled = parameters[:count] * logits + parameters[count:]
        return float((weights * (np.logaddexp(0, scaled) - labels * scaled)).sum() + parameters @ pull @ parameters / 2)

    fitted = np.repeat([1.0, 0.0], count)
    for _ in range(_MOST_STEPS):
        chances = np.exp(-np.logaddexp(0, -(fitted[:count] * logits + fitted[count:])))
        error, spread = weights * (chances - labels), weights * chances * (1 - chances)
        gradient = np.concatenate([(error * logits).sum(0), error.sum(0)]) + pull @ fitted
        blocks = [np.diag((spread * logits**power).sum(0)) for power in (2, 1, 0)]
        curvature = np.block([blocks[:2], blocks[1:]]) + pull
        free = ~(((fitted <= low) & (gradient > 0)) | ((fitted >= high) & (gradient < 0)))
        step, before = np.zeros_like(fitted), cost(fitted)
        step[free] = np.linalg.lstsq(curvature[np.ix_(free, free)], gradient[free])[0]
        tries = ((fitted - step / 2**halvings).clip(low, high) for halvings in range(_MOST_HALVINGS))
        if (better := next((each for each in tries if cost(each) < before - 1e-9), None)) is None:
            break
        fitted = better
    return fitted.reshape(2, count).T


def fit_thresholds(
    probabilities: Table, labels: Table, normal: Table, rates: Table, allowed: float
) -> list[Thresholds]:
    """Where each finding becomes possible, and where it is flagged.

    Both scale with the root of a finding's rate: one level for all would never flag a rare finding, and one multiple
    of the rate would bury the reader in them. The scales let the `allowed` share of normal films carry a flag and a
    set number of findings be possible on one; less for fewer findings, so that one does not get the allowance of all.
    """
    roots, known = np.sqrt(np.nan_to_num(rates).clip(1e-4)), ~np.isnan(labels).all(0)
    scaled = (probabilities[normal if normal.any() else slice(None)] / roots)[:, known if known.any() else slice(None)]
    portion = min(1, np.sqrt(scaled.shape[1] / _FINDINGS_OF_A_FULL_PACK))
    flagged = (np.quantile(scaled.max(1), 1 - allowed * portion) * roots).clip(1e-4, 0.9)
    possible = (np.quantile(scaled, 1 - POSSIBLE_ON_A_NORMAL_FILM * portion / scaled.shape[1]) * roots).clip(
        1e-6, flagged
    )
    return [Thresholds(*pair) for pair in zip(possible.tolist(), flagged.tolist(), strict=True)]
