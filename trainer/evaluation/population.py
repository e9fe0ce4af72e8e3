"""Weights under which a selection of films stands for its whole source."""

from collections.abc import Sequence

import numpy as np

from cxrviewer.analysis.label_tables import NO_FINDING
from trainer.data.films import DataSet, LabelledFilm, label_matrix, labels_of
from trainer.data.label_names import FINDINGS, OPACITY
from trainer.evaluation.metrics import Array, mean_of_known, rake


def population_rates(data: DataSet, names: Sequence[str]) -> Array:
    return mean_of_known(label_matrix(data.population, names), axis=0)


def population_weights(films: Sequence[LabelledFilm], data: DataSet) -> Array:
    """Weights under which each finding, and having none, is as common as in the whole source."""
    # Radiologists classed only a selection of NIH's films, so its rate of opacities is not known.
    names = [name for name in (*FINDINGS, NO_FINDING) if name != OPACITY]
    return rake(labels_of(films, names), population_rates(data, names)) if data.is_selection else np.ones(len(films))
