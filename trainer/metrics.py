"""Figures for a model's answers. One that the films cannot give is None, never a number."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest, rankdata

from cxrviewer.analysis import heatmaps
from cxrviewer.analysis.findings import HEART_FINDINGS
from trainer.films import Film

Array = NDArray[Any]
BOOTSTRAP_DRAWS = 1000


def aucs(labels: Array, scores: Array) -> Array:
    """The area under the ROC curve of each column; NaN where it has one class only."""
    positives, negatives = labels.sum(0), (~labels).sum(0)
    wins = (rankdata(scores, axis=0) * labels).sum(0) - positives * (positives + 1) / 2
    return wins / np.where(positives * negatives, positives * negatives, np.nan)


def mean_of_known(values: Array) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan


def mean_auc(labels: Array, scores: Array) -> float:
    return mean_of_known(aucs(labels, scores))


def bootstrap_aucs(labels: Array, scores: Array, patients: Sequence[str]) -> Array:
    """AUCs of resampled test sets. Patients are drawn, not films, as one patient's films are alike."""
    _, patient_of = np.unique(patients, return_inverse=True)
    count = patient_of.max() + 1
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), BOOTSTRAP_DRAWS)
    samples = (np.repeat(np.arange(len(labels)), drawn[patient_of]) for drawn in draws)
    return np.array([aucs(labels[sample], scores[sample]) for sample in samples])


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


def calibration_error(labels: Array, probabilities: Array, weights: Array) -> float:
    """The mean gap between predicted and observed rates over ten equal bins of probability, findings pooled."""
    bins = np.minimum(probabilities * 10, 9).astype(int).ravel()
    gaps = np.bincount(bins, ((probabilities - labels) * weights[:, None]).ravel())
    return float(np.abs(gaps).sum() / (weights.sum() * labels.shape[1]))


def triage_targets(labels: Array, names: Sequence[str]) -> Array:
    """Normal, lung or heart. A film with both kinds of finding counts half for each."""
    cardiac = np.array([name in HEART_FINDINGS for name in names])
    classes = np.stack([~labels.any(1), labels[:, ~cardiac].any(1), labels[:, cardiac].any(1)], axis=1)
    return classes / classes.sum(1, keepdims=True)


def localisation(films: Sequence[Film], maps: Array, names: Sequence[str]) -> tuple[Array, Array]:
    """For each radiologist's box: whether the map's peak is inside it, and its IoU with the model's box."""
    hits, overlaps = [], []
    for film, film_maps in zip(films, maps, strict=True):
        for label, (x, y, width, height) in film.boxes.items():
            peak, ours = heatmaps.locate(heatmaps.evidence_of(film_maps[names.index(label)]))
            theirs = np.array([[x, y], [x + width, y + height]])
            common = (np.minimum(ours[1], theirs[1]) - np.maximum(ours[0], theirs[0])).clip(0).prod()
            hits.append((theirs[0] <= peak).all() and (peak <= theirs[1]).all())
            overlaps.append(common / (width * height + (ours[1] - ours[0]).prod() - common))
    return np.array(hits, dtype=float), np.array(overlaps)
