"""A site's own calibration and thresholds: fitted as `cxr-train calibrate` does, and judged by cross-validation."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from cxrviewer.analysis.calibration_fitting import (
    FEWEST_CASES,
    FINDINGS_PART,
    FLAGGED_IF_REPORTED_NORMAL,
    Table,
    fit_platt,
    fit_thresholds,
)
from cxrviewer.analysis.packs.card import FindingsCard, Thresholds
from cxrviewer.analysis.probabilities import flags_of
from cxrviewer.review.readers.comparison import Accuracy, Comparison
from cxrviewer.review.readers.proportions import Z_95
from cxrviewer.review.worklist import digest_of

FOLDS = 5
_LEAST_CHANCE = 5e-5  # the worklist keeps four decimals


@dataclass(frozen=True, eq=False)
class SiteFilms:
    """The studies that have both a reference and the model's answer. Columns are in the card's order."""

    chances: Table
    abnormal: Table
    labels: Table
    normal: Table
    patients: Table
    """Each study's patient, as a number."""

    @classmethod
    def of(cls, comparison: Comparison, reference: str, card: FindingsCard) -> SiteFilms:
        cases = comparison.panel.cases
        calls = np.column_stack([comparison.calls(reference, label) for label in comparison.labels])
        is_scored = np.array([bool(x.is_fresh and x.opinion and x.opinion.model == card.id) for x in cases], bool)
        is_used = is_scored & (calls >= 0).any(1)
        used = [(x.patient, x.opinion) for x, keep in zip(cases, is_used, strict=True) if keep and x.opinion]
        columns = list(map(comparison.labels.index, card.labels)) if used else [0] * len(card.labels)
        own = calls[is_used][:, columns]
        return cls(
            comparison.chances[is_used][:, columns],
            np.array([opinion.abnormal for _, opinion in used]),
            np.where(own >= 0, own, np.nan),
            ~(calls[is_used] == 1).any(1),
            np.unique([digest_of(patient) for patient, _ in used], return_inverse=True)[1],
        )

    def part(self, rows: Table) -> SiteFilms:
        return SiteFilms(*(each[rows] for each in vars(self).values()))

    def counts(self, column: int) -> tuple[int, int]:
        """The patients with the finding, and without: one patient's films are little more than one."""
        with_it, without = (len(set(self.patients[self.labels[:, column] == mark].tolist())) for mark in (1, 0))
        return with_it, without


@dataclass(frozen=True)
class FindingTrial:
    """How one finding fared on patients that its fit had not seen."""

    label: str
    positives: int
    negatives: int
    loss: tuple[float, float] | None = None
    """The mean log loss, as it is and as fitted. None where the cases are too few."""
    flags: tuple[Accuracy, Accuracy] | None = None
    """As they are, and as they would be once saved."""
    is_better: bool = False
    moves_threshold: bool = False


@dataclass(frozen=True)
class SiteProposal:
    trials: list[FindingTrial]
    studies: int
    card: FindingsCard | None
    """With the calibration of each finding that is better for it. None if none is."""


def propose(films: SiteFilms, card: FindingsCard) -> SiteProposal:
    counts = [films.counts(column) for column in range(len(card.labels))]
    trials = [FindingTrial(label, *pair) for label, pair in zip(card.labels, counts, strict=True)]
    enough = np.array([min(pair) >= FEWEST_CASES for pair in counts])
    if not enough.any():
        return SiteProposal(trials, len(films.labels), None)
    held_out = [films.patients % FOLDS == fold for fold in range(FOLDS)]
    fits = [_fitted(films.part(~rows), card, enough) for rows in held_out]

    def cross_validated(calibrated: Table, moved: Table) -> tuple[Table, Table]:
        chances, flags = np.zeros_like(films.chances), np.zeros(films.chances.shape, np.int8)
        for rows, fit in zip(held_out, fits, strict=True):
            chances[rows], flags[rows] = _answers(films.part(rows), card, _adopting(card, fit, calibrated, moved))
        return chances, flags

    truth = np.nan_to_num(films.labels, nan=-1).astype(np.int8)
    (old_chances, old_flags), (chances, flags) = _answers(films, card, card), cross_validated(enough, enough)
    old_loss, loss = _log_loss(old_chances, films.labels), _log_loss(chances, films.labels)
    better = enough & _is_surely_positive(old_loss - loss, films.patients)
    columns = range(len(trials))
    moved = better & [_catches_more(flags[:, n], old_flags[:, n], truth[:, n]) for n in columns]
    flags = cross_validated(better, moved)[1]
    for n in np.flatnonzero(enough):
        losses = float(np.nanmean(old_loss[:, n])), float(np.nanmean(loss[:, n]))
        accuracies = Accuracy.of(old_flags[:, n], truth[:, n]), Accuracy.of(flags[:, n], truth[:, n])
        trials[n] = FindingTrial(card.labels[n], *counts[n], losses, accuracies, bool(better[n]), bool(moved[n]))
    saved = _adopting(card, _fitted(films, card, enough), better, moved) if better.any() else None
    return SiteProposal(trials, len(films.labels), saved)


def _fitted(films: SiteFilms, card: FindingsCard, chosen: Table) -> FindingsCard:
    labels, logits = np.where(chosen, films.labels, np.nan), _logits(films.chances, _platt(card))
    platt = fit_platt(logits, labels, np.ones(len(labels)))
    rates = np.nansum(labels, 0) / (~np.isnan(labels)).sum(0).clip(1)
    allowed = FINDINGS_PART * FLAGGED_IF_REPORTED_NORMAL
    thresholds = fit_thresholds(_chances(logits, platt), labels, films.normal, rates, allowed)
    calibration = replace(card.calibration, findings=dict(zip(card.labels, map(tuple, platt.tolist()), strict=True)))
    return replace(card, calibration=calibration, thresholds=dict(zip(card.labels, thresholds, strict=True)))


def _adopting(card: FindingsCard, fit: FindingsCard, calibrated: Table, moved: Table) -> FindingsCard:
    """The card with part of the fit. A threshold that is not moved goes on flagging the same films."""
    findings, thresholds = dict(card.calibration.findings), dict(card.thresholds)
    for n in np.flatnonzero(calibrated):
        label = card.labels[n]
        levels = np.array([thresholds[label].possible, thresholds[label].flagged])
        same = _chances(_logits(levels, _platt(card)[n]), _platt(fit)[n]).tolist()
        findings[label] = fit.calibration.findings[label]
        thresholds[label] = fit.thresholds[label] if moved[n] else Thresholds(*same)
    return replace(card, calibration=replace(card.calibration, findings=findings), thresholds=thresholds)


def _answers(films: SiteFilms, source: FindingsCard, card: FindingsCard) -> tuple[Table, Table]:
    """The chances and flags that `card` gives, for films that were scored under `source`."""
    chances = _chances(_logits(films.chances, _platt(source)), _platt(card))
    return chances, flags_of(chances, 1 - films.abnormal[:, None], card.flag_levels, card.abnormal_from).astype(np.int8)


def _platt(card: FindingsCard) -> Table:
    return np.array([card.calibration.findings[label] for label in card.labels])


def _logits(chances: Table, platt: Table) -> Table:
    chances = chances.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
    return np.asarray((np.log(chances / (1 - chances)) - platt[..., 1]) / platt[..., 0])


def _chances(logits: Table, platt: Table) -> Table:
    return np.asarray(np.exp(-np.logaddexp(0, -(platt[..., 0] * logits + platt[..., 1]))))


def _log_loss(chances: Table, labels: Table) -> Table:
    return np.asarray(-np.log(np.abs(1 - labels - chances).clip(_LEAST_CHANCE)))


def _is_surely_positive(gains: Table, patients: Table) -> Table:
    """For each column, whether the 95% interval of the patients' mean gain lies above nothing."""
    sums = np.zeros((patients.max() + 1, gains.shape[1]))
    np.add.at(sums, patients, np.nan_to_num(gains))
    return np.asarray(sums.mean(0) > Z_95 * sums.std(0, ddof=1) / np.sqrt(len(sums)))


def _catches_more(flags: Table, old_flags: Table, truth: Table) -> bool:
    """Whether sensitivity and specificity add up to more."""
    new, old = (Accuracy.of(each, truth) for each in (flags, old_flags))
    return new.sensitivity.value + new.specificity.value > old.sensitivity.value + old.specificity.value
