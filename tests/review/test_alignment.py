import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from cxrviewer.review.alignment import Alignment, align, moved, subtract
from tests.made_up import analysis, lungs


def outlined(outlines, **fields):
    return analysis(organs=tuple(tuple(map(tuple, outline)) for outline in outlines), **fields)


@settings(max_examples=15)
@given(st.floats(0.3, 4), st.floats(0.9, 1.1), st.floats(-0.08, 0.08), st.floats(-200, 200))
def test_a_known_move_is_found_again(scale, stretch, turn, shift):
    cos, sin = scale * np.cos(turn), scale * np.sin(turn)
    matrix = np.array([[cos, sin * stretch, 0], [-sin, cos * stretch, 0], [shift, -shift, 1]])
    found, points = align(outlined(lungs()), outlined(moved(x, matrix) for x in lungs())), np.concatenate(lungs())
    assert found.overlap > 0.96 and np.abs(moved(points, found.matrix) - moved(points, matrix)).max() < 5 * scale


def test_films_without_outlines_or_lying_differently_are_not_aligned():
    assert align(outlined(lungs()), analysis()) is align(outlined(lungs()), outlined(lungs(), turns=1)) is None


def test_subtraction_shows_a_new_nodule_and_not_the_exposure(chest):
    current, matrix = chest.copy(), np.array([[1, 0, 0], [0, 1, 0], [-9, -6, 1.0]])
    current[100:110, 60:70] = current[100:110, 60:70].clip(0, 200) + 50
    prior = np.asarray(Image.fromarray((chest * 0.7 + 20).astype(np.uint8)).rotate(0, translate=(9, 6)))
    difference = subtract(current, prior, Alignment(matrix, 1), ([], [(129, 156, 149, 176)])).astype(int)
    assert difference[100:110, 60:70].mean() > 185 and np.median(difference[40:90, 40:200]) == pytest.approx(128, abs=5)
    assert not difference[:, -5:].any() and not difference[150:170, 120:140].any()
