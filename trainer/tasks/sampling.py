"""How much each film counts: in an epoch, and in the loss."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from trainer.data.films import LabelledFilm, groups_of
from trainer.evaluation.metrics import Array, rake

MOST_REPEATS = 5


def balancing_chances(films: Sequence[LabelledFilm], ways: Sequence[str]) -> Array:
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


def label_weights(films: Sequence[LabelledFilm], names: Sequence[str], onsets: Mapping[str, float]) -> Array:
    """For the named findings, a film on which one appears or has gone counts more, and one on which it stays less.

    That keeps a network from knowing a disease by its treatment, such as a pneumothorax by its drain.
    """
    weights = np.ones((len(films), len(names)), np.float32)
    for column, name in enumerate(names):
        for row, film in enumerate(films if name in onsets else ()):
            now, before = film.labels.get(name), (film.before or {}).get(name)
            if (now and name not in film.ever_before) or (before and not now):
                weights[row, column] = onsets[name]
            elif now and before:
                weights[row, column] = onsets[name] ** -0.5
    return weights
