"""Fitting probabilities and thresholds to validation films, at the population's rates."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from cxrviewer.analysis.probabilities import finding_probabilities
from trainer.answers import Answers
from trainer.data.films import NO_FINDING, DataSet, Film, labels_of
from trainer.data.label_names import NIH_FINDINGS
from trainer.metrics import Array
from trainer.sampling import population_rates, population_weights, triage_targets

POSSIBLE_SENSITIVITY = 0.9
FLAGGED_NORMAL_SHARE = 0.18
SLOPE_SPREAD = 0.2
SLOPE_BOUNDS = (0.05, 5.0)
FEWEST_CASES = 10


def too_few(films: Sequence[Film], names: Sequence[str]) -> dict[str, list[int]]:
    """The findings whose positives or negatives cannot settle a calibration, with both counts."""
    counts = {name: [int((labels_of(films, [name]) == mark).sum()) for mark in (1, 0)] for name in names}
    return {name: pair for name, pair in counts.items() if min(pair) < FEWEST_CASES}


def calibrate(names: Sequence[str], data: DataSet, val: Answers, before: dict[str, Any] | None) -> dict[str, Any]:
    """A card's calibration and thresholds. What has too few cases stays as any card `before` has it."""
    films = data.splits["val"]
    labels, weights, scarce = labels_of(films, names), population_weights(films, data), too_few(films, names)
    kept = [name for name in scarce if before]
    labels[:, [names.index(name) for name in kept]] = np.nan
    platt = dict(zip(names, fit_platt(val.logits, labels, weights).tolist(), strict=True))
    triage = fit_triage(val.triage, triage_targets(films), weights).tolist()
    if before:
        platt |= {name: before["calibration"]["findings"][name] for name in kept}
        triage = before["calibration"]["triage"] if too_few(films, [NO_FINDING]) else triage
    card = {
        "labels": list(names),
        "calibration": {"findings": platt, "triage": triage, "films": len(films), "too_few": scarce, "kept": kept},
    }
    chances, normal = finding_probabilities(val.logits, card), np.array([not film.findings for film in films])
    fitted = fit_thresholds(chances, labels, normal, population_rates(data, names))
    thresholds = dict(zip(names, fitted, strict=True))
    return {**card, "thresholds": thresholds | {name: before["thresholds"][name] for name in kept if before}}


def fit_platt(logits: Array, labels: Array, weights: Array) -> Array:
    """A slope and an offset for each finding.

    Slopes are drawn towards their mean, since a rare finding's few films cannot settle one, and stay positive,
    so that calibration never changes the order of films.
    """
    count = logits.shape[1]
    weights, labels = weights[:, None] * ~np.isnan(labels), np.nan_to_num(labels)

    def cost(parameters: Array) -> tuple[float, Array]:
        slope, offset = parameters.reshape(2, count)
        scaled = slope * logits + offset
        error = weights * (expit(scaled) - labels)
        pull = (slope - slope.mean()) / SLOPE_SPREAD**2
        # The faint pull on offsets keeps a finding with no positives finite.
        value = (weights * (np.logaddexp(0, scaled) - labels * scaled)).sum() + pull @ slope / 2 + offset @ offset / 50
        return value, np.concatenate([(error * logits).sum(0) + pull, error.sum(0) + offset / 25])

    bounds = [SLOPE_BOUNDS] * count + [(None, None)] * count
    return minimize(cost, np.repeat([1.0, 0.0], count), jac=True, bounds=bounds).x.reshape(2, count).T


def fit_triage(logits: Array, targets: Array, weights: Array) -> Array:
    """One slope, then an offset for each class."""

    def cost(parameters: Array) -> float:
        likelihood = (targets * log_softmax(parameters[0] * logits + parameters[1:], axis=1)).sum(1)
        return parameters[1:] @ parameters[1:] / 50 - weights @ likelihood

    return minimize(cost, [1.0, 0.0, 0.0, 0.0], bounds=[SLOPE_BOUNDS] + [(None, None)] * 3).x


def fit_thresholds(probabilities: Array, labels: Array, normal: Array, rates: Array) -> list[dict[str, Any]]:
    """Where each finding becomes possible, and where it is flagged.

    Flags scale with the root of a finding's rate: one level for all would never flag a rare finding, and one
    multiple of the rate would bury the reader in them. The scale lets a set share of normal films carry a flag,
    and less for fewer findings, so that a single finding does not get the allowance of fourteen.
    """
    rates, known = np.nan_to_num(rates).clip(1e-4), ~np.isnan(labels).all(0)
    worst = (probabilities[normal if normal.any() else slice(None)] / np.sqrt(rates) * known).max(1)
    allowed = FLAGGED_NORMAL_SHARE * min(1, np.sqrt(known.sum() / len(NIH_FINDINGS)))
    flagged = (np.quantile(worst, 1 - allowed) * np.sqrt(rates)).clip(1e-4, 0.9)
    thresholds = []
    for scores, present, flag, rate in zip(probabilities.T, labels.T == 1, flagged, rates, strict=True):
        sensitive = np.quantile(scores[present], 1 - POSSIBLE_SENSITIVITY) if present.any() else rate
        thresholds.append({"possible": float(np.clip(sensitive, 1e-6, flag)), "flagged": float(flag)})
    return thresholds
