"""A crop's pixels and its points agree, however it is turned."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cxrviewer.analysis import overlay
from cxrviewer.analysis.preprocess import Crop, brightening_of, to_square
from cxrviewer.analysis.results import Finding
from cxrviewer.analysis.vocabulary import term_for

CORNERS, SIDES = st.floats(-0.3, 0.25), st.floats(0.75, 1.4)
CROPS = st.builds(Crop, st.tuples(CORNERS, CORNERS, SIDES, SIDES), st.integers(0, 3), st.booleans(), st.booleans())
SPOT = np.array([0.3, 0.4])


def centre_of(weights):
    rows, columns = np.indices(weights.shape) + 0.5
    return np.array([np.average(axis, weights=weights) for axis in (columns, rows)]) / weights.shape[::-1]


@given(CROPS)
def test_a_spot_is_where_the_crop_says_and_goes_back(crop):
    film = np.zeros((500, 400), np.uint8)
    film[190:210, 110:130] = 255
    place = centre_of(crop.cut(255 - film if crop.negative else film, 64))
    assert place == pytest.approx(crop.from_film(SPOT), abs=0.01)
    assert crop.to_film(place) == pytest.approx(SPOT, abs=0.01)


@given(CROPS)
def test_heat_and_contours_lie_on_the_films_spot(crop):
    column, row = (32 * crop.from_film(SPOT)).astype(int)
    evidence = np.zeros((32, 32), np.uint8)
    evidence[row, column] = 255
    finding = Finding(
        term_for("Mass"), 0.9, 0.1, 0.2, (0, 0), (0, 0, 1, 1), None, crop.as_on_film(evidence), crop.region
    )
    assert centre_of(overlay.heat_picture(finding)[..., 3]) == pytest.approx(SPOT, abs=0.03)
    (outline,) = overlay.contours(finding, 400, 500)
    assert outline.mean(0) / (400, 500) == pytest.approx(SPOT, abs=0.035)


def test_the_whole_film_is_cut_as_format_1_packs_learned_it():
    film = np.random.default_rng(0).integers(0, 256, (700, 610), np.uint8)
    assert np.array_equal(Crop().cut(film, 64), to_square(film, 64))


@given(st.integers(0, 1200), st.integers(0, 60))
def test_no_dark_margin_makes_a_film_dark(chest, margin, grey):
    assert brightening_of(np.pad(chest[::2, ::2], margin, constant_values=grey)) == 1
