"""Fitting probabilities and thresholds to validation films, at the population's rates."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from cxrviewer.analysis.calibration_fitting import (
    FEWEST_CASES,
    FINDINGS_PART,
    FLAGGED_IF_REPORTED_NORMAL,
    SLOPE_BOUNDS,
    fit_platt,
    fit_thresholds,
)
from cxrviewer.analysis.label_tables import NO_FINDING
from cxrviewer.analysis.packs.card import Calibration, FindingsCard
from cxrviewer.analysis.probabilities import finding_probabilities, triage_probabilities
from cxrviewer.analysis.vocabulary import term_for
from trainer.data.films import DataSet, LabelledFilm, labels_of
from trainer.data.triage import has_classes, triage_targets
from trainer.evaluation.answers import Answers
from trainer.evaluation.metrics import Array
from trainer.evaluation.population import population_rates, population_weights

FLAGGED_IF_CLASSED_NORMAL = 0.095
# A triage that is held to radiologists' classes catches more with its share of the allowance than findings would.
FINDINGS_PART_IF_CLASSED = 0.6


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
    allowed, part = flagged_normal_share(films), FINDINGS_PART_IF_CLASSED if has_classes(films) else FINDINGS_PART
    fitted = fit_thresholds(chances, labels, normal, population_rates(data, names), part * allowed)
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


def fit_triage(logits: Array, targets: Array, weights: Array) -> Array:
    """One slope, then an offset for each class."""

    def cost(parameters: Array) -> float:
        likelihood = (targets * log_softmax(parameters[0] * logits + parameters[1:], axis=1)).sum(1)
        return parameters[1:] @ parameters[1:] / 50 - weights @ likelihood

    return minimize(cost, [1.0, 0.0, 0.0, 0.0], bounds=[SLOPE_BOUNDS] + [(None, None)] * 3).x


def fit_abnormal_level(abnormal: Array, flagged: Array, allowed: float) -> float | None:
    """From normal films, the triage's level at which it and the findings together flag the allowed share of them."""
    spare = allowed * len(flagged) - flagged.sum()
    if len(flagged) < FEWEST_CASES or flagged.all():
        return None
    return float(np.quantile(abnormal[~flagged], 1 - max(0, spare) / (~flagged).sum()))
