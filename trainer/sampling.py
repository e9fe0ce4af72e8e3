"""How much each film counts: in an epoch, in triage, and in figures that depend on how common findings are."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cxrviewer.analysis.vocabulary import TRIAGE_CLASSES, term_for
from trainer.data.films import NO_FINDING, DataSet, Film, groups_of, label_matrix, labels_of
from trainer.data.label_names import FINDINGS
from trainer.metrics import Array, mean_of_known, rake

MOST_REPEATS = 5


def population_rates(data: DataSet, names: Sequence[str]) -> Array:
    return mean_of_known(label_matrix(data.population, names), axis=0)


def population_weights(films: Sequence[Film], data: DataSet) -> Array:
    """Weights under which each finding, and having none, is as common as in the whole source."""
    names = (*FINDINGS, NO_FINDING)
    return rake(labels_of(films, names), population_rates(data, names)) if data.is_selection else np.ones(len(films))


def balancing_chances(films: Sequence[Film], ways: Sequence[str]) -> Array:
    """The chance of drawing each film that makes the groups of each way (age, sex, view, findings) equally common."""
    members, rates = [], []
    for way, groups in groups_of(films).items():
        filled = [inside for inside in groups.values() if inside.any() and way in ways]
        members += [np.where(np.any(filled, axis=0), inside, np.nan) for inside in filled]
        rates += [1 / len(filled) for _ in filled]
    weights = rake(np.reshape(members, (-1, len(films))).T, np.array(rates)).clip(max=MOST_REPEATS)
    return weights / weights.sum()


def few_per_patient(
    films: NDArray[np.intp], patients: Sequence[str], most: int, random: np.random.Generator
) -> NDArray[np.intp]:
    """The films, shuffled, with at most that many (0: all) of a patient. A long stay's films teach little more."""
    seen: Counter[str] = Counter()
    chosen = []
    for film in random.permutation(films):
        seen[patients[film]] += 1
        if not most or seen[patients[film]] <= most:
            chosen.append(film)
    return np.array(chosen, np.intp)


def organ_of(finding: str) -> int:
    return TRIAGE_CLASSES.index(term_for(finding).organ)


def triage_targets(films: Sequence[Film]) -> Array:
    """Normal, lung or heart. A film with both kinds of finding counts half for each; an unknown one is all zeros."""
    classes = np.zeros((len(films), len(TRIAGE_CLASSES)), np.float32)
    for row, film in zip(classes, films, strict=True):
        row[[0] if film.labels.get(NO_FINDING) else [organ_of(finding) for finding in film.findings]] = 1
    return classes / classes.sum(1, keepdims=True).clip(1)
