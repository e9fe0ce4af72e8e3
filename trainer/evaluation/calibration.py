"""Fitting probabilities and thresholds to validation films, at the population's rates."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from cxrviewer.analysis.label_tables import NO_FINDING
from cxrviewer.analysis.packs.card import Calibration, FindingsCard, Thresholds
from cxrviewer.analysis.probabilities import finding_probabilities, triage_probabilities
from cxrviewer.analysis.vocabulary import term_for
from trainer.data.films import DataSet, LabelledFilm, labels_of
from trainer.data.label_names import NIH_FINDINGS
from trainer.data.triage import has_classes, triage_targets
from trainer.evaluation.answers import Answers
from trainer.evaluation.metrics import Array
from trainer.evaluation.population import population_rates, population_weights

FLAGGED_IF_CLASSED_NORMAL = 0.085
# Radiologists call many films abnormal whose reports name no finding.
FLAGGED_IF_REPORTED_NORMAL = 0.18
FINDINGS_PART = 0.7
"""Of those flags, the part that findings may raise by themselves. The triage gets the rest."""
POSSIBLE_ON_A_NORMAL_FILM = 0.8
SLOPE_SPREAD = 0.2
SLOPE_BOUNDS = (0.05, 5.0)
FEWEST_CASES = 10


def too_few(films: Sequence[LabelledFilm], names: Sequence[str]) -> dict[str, tuple[int, int]]:
    """The findings whose positives or negatives cannot settle a calibration, with both counts."""
    counts = {
        name: (int((marks == 1).sum()), int((marks == 0).sum()))
        for name, marks in zip(names, labels_of(films, names).T, strict=True)
    }
    return {name: pair for name, pair in counts.items() if min(pair) < FEWEST_CASES}


def calibrate(names: Sequence[str], data: DataSet, val: Answers, before: FindingsCard | None) -> dict[str, Any]:
    """A card's calibration and thresholds. What has too few cases stays as any card `before` has it."""
    films = data.splits["val"]
    labels, weights, scarce = labels_of(films, names), population_weights(films, data), too_few(films, names)
    kept = [name for name in scarce if before]
    labels[:, [names.index(name) for name in kept]] = np.nan
    platt = dict(zip(names, map(tuple, fit_platt(val.logits, labels, weights).tolist()), strict=True))
    triage = tuple(fit_triage(val.triage, triage_targets(films), weights).tolist())
    keeps_triage = before and not has_classes(films) and too_few(films, [NO_FINDING])
    if before:
        platt |= {name: before.calibration.findings[name] for name in kept}
        triage = before.calibration.triage if keeps_triage else triage
    calibration = Calibration(platt, triage, len(films), scarce, kept)
    chances, normal = finding_probabilities(val.logits, names, calibration), normal_films(films)
    allowed = flagged_normal_share(films)
    fitted = fit_thresholds(chances, labels, normal, population_rates(data, names), FINDINGS_PART * allowed)
    thresholds = dict(zip(names, fitted, strict=True)) | {name: before.thresholds[name] for name in kept if before}
    flagged = (chances >= [each.flagged for each in thresholds.values()]).any(1)
    abnormal = 1 - triage_probabilities(val.triage, calibration)[:, 0]
    level = fit_abnormal_level(abnormal[normal], flagged[normal], allowed)
    described = {term.label: term for term in before.findings} if before else {}
    return {
        "labels": list(names),
        "terms": [described.get(name) or term_for(name) for name in names],
        "calibration": calibration,
        "thresholds": thresholds,
        "abnormal_from": before.abnormal_from if before and keeps_triage else level,
    }


def normal_films(films: Sequence[LabelledFilm]) -> Array:
    """Those that flags should spare: by radiologists' classes where there are enough, and else by the labels."""
    classed = has_classes(films)
    return np.array([film.radiologists_class == "normal" if classed else not film.findings for film in films])


def flagged_normal_share(films: Sequence[LabelledFilm]) -> float:
    return FLAGGED_IF_CLASSED_NORMAL if has_classes(films) else FLAGGED_IF_REPORTED_NORMAL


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


def fit_thresholds(
    probabilities: Array, labels: Array, normal: Array, rates: Array, allowed: float
) -> list[Thresholds]:
    """Where each finding becomes possible, and where it is flagged.

    Both scale with the root of a finding's rate: one level for all would never flag a rare finding, and one multiple
    of the rate would bury the reader in them. The scales let the `allowed` share of normal films carry a flag and a
    set number of findings be possible on one; less for fewer findings, so that one does not get the allowance of all.
    """
    roots, known = np.sqrt(np.nan_to_num(rates).clip(1e-4)), ~np.isnan(labels).all(0)
    scaled = (probabilities[normal if normal.any() else slice(None)] / roots)[:, known if known.any() else slice(None)]
    portion = min(1, np.sqrt(scaled.shape[1] / len(NIH_FINDINGS)))
    flagged = (np.quantile(scaled.max(1), 1 - allowed * portion) * roots).clip(1e-4, 0.9)
    possible = (np.quantile(scaled, 1 - POSSIBLE_ON_A_NORMAL_FILM * portion / scaled.shape[1]) * roots).clip(
        1e-6, flagged
    )
    return [Thresholds(*pair) for pair in zip(possible.tolist(), flagged.tolist(), strict=True)]


def fit_abnormal_level(abnormal: Array, flagged: Array, allowed: float) -> float | None:
    """From normal films, the triage's level at which it and the findings together flag the allowed share of them."""
    spare = allowed * len(flagged) - flagged.sum()
    if len(flagged) < FEWEST_CASES or flagged.all():
        return None
    return float(np.quantile(abnormal[~flagged], 1 - max(0, spare) / (~flagged).sum()))
