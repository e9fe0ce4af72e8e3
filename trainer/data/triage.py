"""Whether a film is normal or has a disease of the lungs or the heart, by the best label that it has."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cxrviewer.analysis.label_tables import NO_FINDING
from cxrviewer.analysis.vocabulary import TRIAGE_CLASSES, term_for
from trainer.data.films import LabelledFilm

FEWEST_CLASSED = 20
REPORT_WEIGHT = 0.5


def organ_of(finding: str) -> int:
    return TRIAGE_CLASSES.index(term_for(finding).organ)


def has_classes(films: Sequence[LabelledFilm]) -> bool:
    """Whether radiologists called enough of the films normal, and enough abnormal, to go by them alone."""
    marks = [film.radiologists_class == "normal" for film in films if film.radiologists_class]
    return min(sum(marks), len(marks) - sum(marks)) >= FEWEST_CLASSED


def triage_targets(films: Sequence[LabelledFilm], teaching: bool = False) -> NDArray[np.float32]:
    """Normal, lung or heart. A film with both kinds of finding counts half for each; an unknown one is all zeros.

    Beside radiologists' classes a report's "no finding" counts for nothing, since they call many such films abnormal.
    A finding in a report still helps in `teaching`.
    """
    targets, classed = np.zeros((len(films), len(TRIAGE_CLASSES)), np.float32), has_classes(films)
    for row, film in zip(targets, films, strict=True):
        organs = list(set(map(organ_of, film.findings)))
        if film.radiologists_class == "normal" or (not classed and film.labels.get(NO_FINDING)):
            row[0] = 1
        elif film.radiologists_class:
            row[organs or [TRIAGE_CLASSES.index("lung")]] = 1 / max(1, len(organs))
        elif organs and (teaching or not classed):
            row[organs] = (REPORT_WEIGHT if classed else 1) / len(organs)
    return targets
