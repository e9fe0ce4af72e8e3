"""Statistics over label matrices, in which NaN is masked. A figure that the films cannot give is NaN or None."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.stats import binomtest

Array = NDArray[Any]
BOOTSTRAP_DRAWS = 1000
DRAWS_AT_ONCE = 100


def aucs(labels: Array, scores: Array) -> Array:
    """The area under the ROC curve of each column."""
    return _repeated_aucs(labels, scores, np.zeros(len(labels), int), np.ones((1, 1)))[0]


def bootstrap_aucs(labels: Array, scores: Array, patients: Sequence[str]) -> Array:
    """AUCs of resampled test sets. Patients are drawn, not films, as one patient's films are alike.

    The draws depend on the patients alone, so two models' can be subtracted for a paired comparison.
    """
    _, patient_of = np.unique(patients, return_inverse=True)
    count, random = patient_of.max() + 1, np.random.default_rng(0)
    rounds = range(BOOTSTRAP_DRAWS // DRAWS_AT_ONCE)
    draws = (random.multinomial(count, np.full(count, 1 / count), DRAWS_AT_ONCE) for _ in rounds)
    return np.concatenate([_repeated_aucs(labels, scores, patient_of, times) for times in draws])


def _repeated_aucs(labels: Array, scores: Array, patient_of: Array, times: Array) -> Array:
    """A row of AUCs for each row of `times`, which says how often each patient counts."""
    columns = []
    for marks, column in zip(labels.T, scores.T, strict=True):
        levels, level_of = np.unique(column, return_inverse=True)
        positives, negatives = (
            csr_array((1.0 * (marks == mark), (level_of, patient_of)), (len(levels), times.shape[1])) @ times.T
            for mark in (1, 0)
        )
        wins = (positives * (negatives.cumsum(0) - negatives / 2)).sum(0)
        columns.append(ratio(wins, positives.sum(0) * negatives.sum(0)))
    return np.column_stack(columns)


def ratio(part: Any, whole: Any) -> Any:
    return part / np.where(whole, whole, np.nan)


def mean_of_known(values: Array, axis: int | None = None) -> Any:
    return ratio(np.nansum(values, axis), (~np.isnan(values)).sum(axis))


def mean_auc(labels: Array, scores: Array) -> float:
    return float(mean_of_known(aucs(labels, scores)))


def interval(draws: Array) -> list[float] | None:
    known = draws[~np.isnan(draws)]
    return np.percentile(known, [2.5, 97.5]).round(4).tolist() if len(known) else None


def figure(value: float) -> float | None:
    return None if np.isnan(value) else round(float(value), 4)


def share(hits: Array, among: Array, weights: Array) -> float | None:
    return figure(np.average(hits[among], weights=weights[among])) if among.any() else None


def counted(hits: Array) -> dict[str, Any]:
    """A count with its Wilson interval."""
    count, total = int(np.sum(hits)), len(hits)
    bounds = binomtest(count, total).proportion_ci(method="wilson") if total else None
    return {"count": count, "of": total, "interval": bounds and [figure(bounds.low), figure(bounds.high)]}


def reliability(labels: Array, probabilities: Array, weights: Array) -> tuple[Array, Array, Array]:
    """In each of ten equal bins of probability, findings pooled: the weight, and the expected and observed cases."""
    known = ~np.isnan(labels)
    bins, weight = np.minimum(probabilities[known] * 10, 9).astype(int), (known * weights[:, None])[known]
    total, expected, observed = (np.bincount(bins, weight * x, 10) for x in (1, probabilities[known], labels[known]))
    return total, expected, observed


def calibration_error(labels: Array, probabilities: Array, weights: Array) -> float:
    total, expected, observed = reliability(labels, probabilities, weights)
    return float(ratio(np.abs(expected - observed).sum(), total.sum()))


def rake(members: Array, rates: Array) -> Array:
    """LabelledFilm weights, averaging 1, under which each column of `members` (1, 0 or NaN) has its rate."""
    weights = np.ones(len(members))
    margins = [(column == 1, column == 0, rate) for column, rate in zip(members.T, rates, strict=True)]
    margins = [(inside, outside, rate) for inside, outside, rate in margins if inside.any() and outside.any()]
    for _ in range(100):
        for inside, outside, rate in margins:
            now = weights[inside].sum() / weights[inside | outside].sum()
            weights[inside] *= rate / now
            weights[outside] *= (1 - rate) / (1 - now)
    return weights / weights.mean()
