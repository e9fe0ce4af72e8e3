"""Text in a film's pixels is found, and the chest is left alone."""

import random
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from cxrviewer.analysis.burned_in import blacked_out, find_text
from tests.exchange.lettering import lettered, recovered


@pytest.mark.skipif(not shutil.which("tesseract"), reason="tesseract is not installed")
@pytest.mark.parametrize("side", [768, 2048])
def test_tesseract_reads_nothing_after_the_blackout(chest, side):
    greys, secrets = lettered(Image.fromarray(chest).resize((side, side)), random.Random(side))
    assert len(recovered(greys, secrets)) >= 2
    assert not recovered(blacked_out(greys, find_text(greys)), secrets)


def test_a_clean_chest_is_left_alone(chest):
    height, width = chest.shape
    middle = np.s_[height // 5 : -height // 5, width // 8 : -width // 8]
    assert (blacked_out(chest, find_text(chest))[middle] == chest[middle]).all()


@given(height=st.integers(1, 70), width=st.integers(1, 70), seed=st.integers(0, 99))
def test_boxes_lie_inside_a_picture_of_any_size(height, width, seed):
    greys = np.random.default_rng(seed).choice(np.array([0, 255], np.uint8), (height, width))
    boxes = find_text(greys)
    assert all(0 <= left <= right <= width and 0 <= top <= bottom <= height for left, top, right, bottom in boxes)
    assert not blacked_out(greys, [(-5, -5, width + 5, height + 5)]).any()
