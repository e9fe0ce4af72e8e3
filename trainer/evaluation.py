"""The test figures in a findings pack's card."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cxrviewer.analysis.calibration import finding_probabilities, triage_probabilities
from trainer import metrics
from trainer.films import Film, label_matrix
from trainer.metrics import Array, figure, interval, share

FEWEST_FLAGS_FOR_PPV = 10
AGE_BANDS = {"under 40": (0, 40), "40 to 59": (40, 60), "60 and over": (60, np.inf)}


def findings_figures(
    card: dict[str, Any], films: Sequence[Film], outputs: Sequence[Array], weights: Array
) -> dict[str, Any]:
    """AUCs count each film once. Everything that depends on how common findings are uses the weights."""
    names = card["labels"]
    labels = label_matrix([film.findings for film in films], names)
    probabilities = finding_probabilities(outputs[0], card)
    possible, flagged = (
        probabilities >= [card["thresholds"][name][band] for name in names] for band in ("possible", "flagged")
    )
    aucs = metrics.aucs(labels, probabilities)
    draws = metrics.bootstrap_aucs(labels, probabilities, [film.patient for film in films])
    abnormal, any_flag = np.asarray(labels.any(1)), np.asarray(flagged.any(1))
    observed = weights @ labels.sum(1)
    return {
        "films": len(films),
        "mean_auc": figure(metrics.mean_of_known(aucs)),
        "mean_auc_interval": interval(np.array([metrics.mean_of_known(draw) for draw in draws])),
        "expected_over_observed": figure(weights @ probabilities.sum(1) / observed) if observed else None,
        "calibration_error": figure(metrics.calibration_error(labels, probabilities, weights)),
        "normal_films_flagged": share(any_flag, ~abnormal, weights),
        "abnormal_films_flagged": share(any_flag, abnormal, weights),
        "triage_auc": figure(metrics.mean_auc(~abnormal[:, None], triage_probabilities(outputs[2], card)[:, :1])),
        "mean_auc_by_group": {
            group: figure(metrics.mean_auc(labels[members], probabilities[members]))
            for group, members in _groups(films).items()
            if members.any()
        },
        "findings": {
            name: {
                "auc": figure(aucs[column]),
                "auc_interval": interval(draws[:, column]),
                **_at_thresholds(labels[:, column], possible[:, column], flagged[:, column], weights),
            }
            for column, name in enumerate(names)
        },
    }


def localisation_figures(films: Sequence[Film], maps: Array, names: Sequence[str]) -> dict[str, Any]:
    hits, overlaps = metrics.localisation(films, maps, names)
    return {"peak_in_box": metrics.counted(hits), "mean_iou": figure(metrics.mean_of_known(overlaps))}


def _at_thresholds(present: Array, possible: Array, flagged: Array, weights: Array) -> dict[str, Any]:
    return {
        "positives": int(present.sum()),
        "sensitivity": share(flagged, present, weights),
        "specificity": share(~flagged, ~present, weights),
        "flags": int(flagged.sum()),
        "ppv": share(present, flagged, weights) if flagged.sum() >= FEWEST_FLAGS_FOR_PPV else None,
        "npv": share(~present, ~flagged, weights),
        "possible_sensitivity": share(possible, present, weights),
        "possible_specificity": share(~possible, ~present, weights),
    }


def _groups(films: Sequence[Film]) -> dict[str, Array]:
    sexes, views, ages = (np.array([getattr(film, name) for film in films]) for name in ("sex", "view", "age"))
    return {
        "female": sexes == "F",
        "male": sexes == "M",
        **{band: (low <= ages) & (ages < high) for band, (low, high) in AGE_BANDS.items()},
        "PA": views == "PA",
        "AP": views == "AP",
    }
