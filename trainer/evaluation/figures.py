"""A model's figures on labelled films, for its card and for `cxr-train evaluate`.

AUCs count each film once. Everything that depends on how common findings are uses the population's weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score

from cxrviewer.analysis.calibration_fitting import fit_thresholds
from cxrviewer.analysis.label_tables import NO_FINDING
from cxrviewer.analysis.packs.card import FindingsCard, Thresholds
from cxrviewer.analysis.probabilities import finding_probabilities, flags_of, triage_probabilities
from cxrviewer.errors import UserError
from trainer.data.films import DataSet, LabelledFilm, groups_of, label_matrix, labels_of
from trainer.data.label_names import NIH_FINDINGS, OPACITY
from trainer.data.predictions import read_predictions
from trainer.data.triage import has_classes, triage_targets
from trainer.evaluation import metrics
from trainer.evaluation.answers import Answers
from trainer.evaluation.calibration import flagged_normal_share, normal_films
from trainer.evaluation.metrics import Array, figure, interval, mean_of_known, share
from trainer.evaluation.population import population_rates, population_weights
from trainer.notices import notify

FEWEST_FLAGS_FOR_PPV = 10
# The radiologists' findings (Majkowska et al.), and those of ours that count as each.
ADJUDICATED = {
    "Pneumothorax": ("Pneumothorax",),
    "nodule or mass": ("Nodule", "Mass"),
    "airspace opacity": ("Atelectasis", "Consolidation", "Edema", "Infiltration", "Pneumonia"),
}


@dataclass(frozen=True)
class ScoredFilms:
    """One model's probabilities for some films."""

    model: str
    films: Sequence[LabelledFilm]
    names: Sequence[str]
    probabilities: Array
    thresholds: dict[str, Thresholds]
    triage: Array | None = None
    abnormal_from: float | None = None

    @cached_property
    def labels(self) -> Array:
        """Masked also where the model gave no answer."""
        return np.where(np.isnan(self.probabilities), np.nan, labels_of(self.films, self.names))

    @cached_property
    def aucs(self) -> Array:
        return metrics.aucs(self.labels, self.probabilities)

    @cached_property
    def draws(self) -> Array:
        return metrics.bootstrap_aucs(self.labels, self.probabilities, [film.patient for film in self.films])

    @cached_property
    def flagged(self) -> Array:
        levels = [self.thresholds[name].flagged for name in self.names]
        return flags_of(self.probabilities, self.triage, levels, self.abnormal_from)

    @cached_property
    def possible(self) -> Array:
        """Possible or flagged."""
        return self.flagged | (self.probabilities >= [self.thresholds[name].possible for name in self.names])

    def only(self, names: Sequence[str]) -> ScoredFilms:
        return replace(self, names=names, probabilities=self.probabilities[:, list(map(self.names.index, names))])


def scored_by_pack(model: str, card: FindingsCard, films: Sequence[LabelledFilm], answers: Answers) -> ScoredFilms:
    chances = finding_probabilities(answers.logits, card.labels, card.calibration)
    triage = triage_probabilities(answers.triage, card.calibration)
    return ScoredFilms(model, films, card.labels, chances, card.thresholds, triage, card.abnormal_from)


def scored_by_table(path: Path, data: DataSet, films: Sequence[LabelledFilm]) -> ScoredFilms:
    """Its thresholds are chosen as a pack's are, from its rows for `val`. Without those they are 0.5."""
    everyone = [film for members in data.splits.values() for film in members]
    names, chances = read_predictions(path, everyone)
    row_of = {film.path: row for row, film in enumerate(everyone)}
    wanted = chances[[row_of[film.path] for film in films]]
    lacking = np.isnan(wanted).all(1)
    if lacking.all():
        raise UserError(f"{path} has no row for any of the {len(films)} films, such as {films[0].path.name}.")
    if lacking.any():
        notify(f"{path.name} gives nothing for {lacking.sum()} of the {len(films)} films, which are left out.")
    val = [film for film in data.splits["val"] if not np.isnan(chances[row_of[film.path]]).any()]
    thresholds = [Thresholds(0.5, 0.5)] * len(names)
    if val:
        on_val, normal = chances[[row_of[film.path] for film in val]], normal_films(val)
        thresholds = fit_thresholds(
            on_val, labels_of(val, names), normal, population_rates(data, names), flagged_normal_share(val)
        )
    return ScoredFilms(path.stem, films, names, wanted, dict(zip(names, thresholds, strict=True)))


def overall_figures(scored: ScoredFilms, data: DataSet) -> dict[str, Any]:
    labels, chances, weights = scored.labels, scored.probabilities, population_weights(scored.films, data)
    answered = ~np.isnan(chances).all(1)
    normal = np.where(answered, labels_of(scored.films, [NO_FINDING])[:, 0], np.nan)
    any_flag = np.asarray(scored.flagged.any(1))
    _, expected, observed = metrics.reliability(labels, chances, weights)
    groups = {name: inside for way in groups_of(scored.films).values() for name, inside in way.items()}
    return {
        "films": int(answered.sum()),
        "mean_auc": figure(mean_of_known(scored.aucs)),
        "mean_auc_interval": interval(mean_of_known(scored.draws, axis=1)),
        **_mean_over_nih_findings(scored),
        "expected_over_observed": figure(metrics.ratio(expected.sum(), observed.sum())),
        "calibration_error": figure(metrics.calibration_error(labels, chances, weights)),
        "normal_films_flagged": share(any_flag, normal == 1, weights),
        "abnormal_films_flagged": share(any_flag, normal == 0, weights),
        **_triage_figures(scored),
        "mean_auc_by_group": {
            group: figure(metrics.mean_auc(labels[inside], chances[inside]))
            for group, inside in groups.items()
            if inside.any() and group != "normal"
        },
        "findings": {name: _finding_figures(scored, column, weights) for column, name in enumerate(scored.names)},
    }


def _mean_over_nih_findings(scored: ScoredFilms) -> dict[str, Any]:
    """For a model that has more, the mean that others publish."""
    if not set(scored.names) > set(NIH_FINDINGS):
        return {}
    columns = list(map(scored.names.index, NIH_FINDINGS))
    return {
        "mean_auc_of_the_14": figure(mean_of_known(scored.aucs[columns])),
        "mean_auc_of_the_14_interval": interval(mean_of_known(scored.draws[:, columns], axis=1)),
    }


def _triage_figures(scored: ScoredFilms) -> dict[str, Any]:
    if scored.triage is None:
        return {}
    targets = triage_targets(scored.films)
    aucs = metrics.aucs(np.where(targets.any(1, keepdims=True), targets > 0, np.nan), scored.triage)
    return {"triage_auc": figure(aucs[0]), "triage_auc_over_its_three_classes": figure(mean_of_known(aucs))}


def _finding_figures(scored: ScoredFilms, column: int, weights: Array) -> dict[str, Any]:
    known = ~np.isnan(scored.labels[:, column])
    present, chances, weights = scored.labels[known, column] == 1, scored.probabilities[known, column], weights[known]
    possible, flagged = scored.possible[known, column], scored.flagged[known, column]
    everyone, has_cases = np.ones_like(present), present.any()
    return {
        "auc": figure(scored.aucs[column]),
        "auc_interval": interval(scored.draws[:, column]),
        "average_precision": figure(average_precision_score(present, chances, sample_weight=weights))
        if has_cases
        else None,
        "prevalence": share(present, everyone, weights),
        "accuracy": share(flagged == present, everyone, weights),
        "sensitivity": share(flagged, present, weights),
        "specificity": share(~flagged, ~present, weights),
        "ppv": share(present, flagged, weights) if has_cases and flagged.sum() >= FEWEST_FLAGS_FOR_PPV else None,
        "npv": share(~present, ~flagged, weights) if has_cases else None,
        "f1": figure(2 * weights @ (present & flagged) / (weights @ present + weights @ flagged))
        if has_cases
        else None,
        "possible_sensitivity": share(possible, present, weights),
        "possible_specificity": share(~possible, ~present, weights),
        "films": int(known.sum()),
        "positives": int(present.sum()),
        "flags": int(flagged.sum()),
    }


def localisation_figures(hits: Array, overlaps: Array) -> dict[str, Any]:
    return {"peak_in_box": metrics.counted(hits[~np.isnan(hits)]), "mean_iou": figure(mean_of_known(overlaps))}


def card_localisation(answers: Answers, names: Sequence[str]) -> dict[str, Any]:
    """Opacities are counted apart: their boxes are many and large, and would flatter the rest."""
    opacity = np.array(names) == OPACITY
    rest, apart = (localisation_figures(answers.hits[:, at], answers.overlaps[:, at]) for at in (~opacity, opacity))
    return rest | {f"{name}_for_opacities": value for name, value in apart.items() if apart["peak_in_box"]["of"]}


def flags_by_class(scored: ScoredFilms) -> dict[str, Any]:
    """How often films carry a flag, by the class that radiologists gave them. Empty where the films have none."""
    if not has_classes(scored.films):
        return {}
    classes, any_flag = np.array([film.radiologists_class or "" for film in scored.films]), scored.flagged.any(1)
    possible = (scored.possible & ~scored.flagged).sum(1)
    groups = {
        "Normal films": classes == "normal",
        "Films with an opacity": classes == "opacity",
        "Otherwise abnormal films": classes == "other abnormal",
        "Abnormal films": (classes != "") & (classes != "normal"),
    }
    return {
        title: {
            "flagged": metrics.counted(any_flag[among]),
            "share_flagged": figure(any_flag[among].mean()),
            "flags_a_film": figure(scored.flagged[among].sum(1).mean()),
            "possible_findings_a_film": figure(possible[among].mean()),
        }
        for title, among in groups.items()
        if among.any()
    }


def comparison(ours: ScoredFilms, theirs: ScoredFilms) -> dict[str, Any]:
    """Both models' AUCs where both answered, and the difference with its interval over the same resampled patients."""
    names = [name for name in ours.names if name in theirs.names]
    if not names:
        raise UserError(f"{ours.model} and {theirs.model} have no finding in common.")
    pair = [scored.only(names) for scored in (ours, theirs)]
    either_silent = np.isnan(pair[0].probabilities + pair[1].probabilities)
    ours, theirs = (replace(each, probabilities=np.where(either_silent, np.nan, each.probabilities)) for each in pair)

    def row(first: float, second: float, gaps: Array) -> dict[str, Any]:
        return {"auc": figure(first), "other_auc": figure(second), "difference_interval": interval(gaps)}

    gaps = ours.draws - theirs.draws
    return {
        "model": theirs.model,
        "mean": row(mean_of_known(ours.aucs), mean_of_known(theirs.aucs), mean_of_known(gaps, axis=1)),
        "findings": dict(zip(names, map(row, ours.aucs, theirs.aucs, gaps.T, strict=True), strict=True)),
    }


def agreement_with_radiologists(scored: ScoredFilms) -> dict[str, Any]:
    """Against a panel's labels, each film counting once. Empty where the films have none."""
    figures = {}
    for title, names in ADJUDICATED.items():
        marks = label_matrix([film.adjudicated for film in scored.films], [title])
        if set(names) <= set(scored.names) and not np.isnan(marks).all():
            part = scored.only(names)
            chances = 1 - (1 - part.probabilities).prod(1, keepdims=True)
            flagged = np.asarray(scored.flagged[:, list(map(scored.names.index, names))].any(1))
            marks[np.isnan(chances)] = np.nan
            figures[title.capitalize()] = {
                "auc": figure(metrics.mean_auc(marks, chances)),
                "auc_interval": interval(metrics.bootstrap_aucs(marks, chances, [f.patient for f in scored.films])),
                "flagged_if_present": metrics.counted(flagged[marks[:, 0] == 1]),
                "flagged_if_absent": metrics.counted(flagged[marks[:, 0] == 0]),
            }
    return figures
