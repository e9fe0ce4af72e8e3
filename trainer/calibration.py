"""Fitting probabilities and thresholds to validation films, at the population's rates."""

from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from trainer.metrics import Array

POSSIBLE_SENSITIVITY = 0.9
FLAGGED_NORMAL_SHARE = 0.18
SLOPE_SPREAD = 0.2
SLOPE_BOUNDS = (0.05, 5.0)


def population_weights(labels: Array, population: Array) -> Array:
    """Film weights, averaging 1, under which each finding, and having none, is as common as in the population."""
    have, want = (np.column_stack([table, ~table.any(1)]) for table in (labels, population))
    weights = np.ones(len(labels))
    margins = [(column, rate) for column, rate in zip(have.T, want.mean(0), strict=True) if 0 < column.mean() < 1]
    for _ in range(100):
        for column, rate in margins:
            now = np.average(column, weights=weights)
            weights *= np.where(column, rate / now, (1 - rate) / (1 - now))
    return weights / weights.mean()


def fit_platt(logits: Array, labels: Array, weights: Array) -> Array:
    """A slope and an offset for each finding.

    Slopes are drawn towards their mean, since a rare finding's few films cannot settle one, and stay positive,
    so that calibration never changes the order of films.
    """
    count = logits.shape[1]

    def cost(parameters: Array) -> tuple[float, Array]:
        slope, offset = parameters.reshape(2, count)
        scaled = slope * logits + offset
        error = weights[:, None] * (expit(scaled) - labels)
        pull = (slope - slope.mean()) / SLOPE_SPREAD**2
        # The faint pull on offsets keeps a finding with no positives finite.
        value = weights @ (np.logaddexp(0, scaled) - labels * scaled).sum(1) + pull @ slope / 2 + offset @ offset / 50
        return value, np.concatenate([(error * logits).sum(0) + pull, error.sum(0) + offset / 25])

    bounds = [SLOPE_BOUNDS] * count + [(None, None)] * count
    return minimize(cost, np.repeat([1.0, 0.0], count), jac=True, bounds=bounds).x.reshape(2, count).T


def fit_triage(logits: Array, targets: Array, weights: Array) -> Array:
    """One slope, then an offset for each class."""

    def cost(parameters: Array) -> float:
        likelihood = (targets * log_softmax(parameters[0] * logits + parameters[1:], axis=1)).sum(1)
        return parameters[1:] @ parameters[1:] / 50 - weights @ likelihood

    return minimize(cost, [1.0, 0.0, 0.0, 0.0], bounds=[SLOPE_BOUNDS] + [(None, None)] * 3).x


def fit_thresholds(probabilities: Array, labels: Array, rates: Array) -> list[dict[str, Any]]:
    """Where each finding becomes possible, and where it is flagged.

    Flags scale with the root of a finding's rate: one level for all would never flag a rare finding, and one
    multiple of the rate would bury the reader in them. The scale lets a set share of normal films carry a flag.
    """
    roots = np.sqrt(rates.clip(1e-4))
    normal = ~labels.any(1)
    worst = (probabilities[normal if normal.any() else slice(None)] / roots).max(1)
    flagged = (np.quantile(worst, 1 - FLAGGED_NORMAL_SHARE) * roots).clip(1e-4, 0.9)
    thresholds = []
    for scores, present, flag, rate in zip(probabilities.T, labels.T, flagged, rates, strict=True):
        sensitive = np.quantile(scores[present], 1 - POSSIBLE_SENSITIVITY) if present.any() else rate
        thresholds.append({"possible": float(np.clip(sensitive, 1e-6, flag)), "flagged": float(flag)})
    return thresholds
