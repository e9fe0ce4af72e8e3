"""Packing and halving a film's pixels, both of which work some rows at a time."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cxrviewer.imaging import read_radiograph
from tests.imaging.builders import deepen, dicom, full_window, phantom, write


@st.composite
def codes(draw):
    rows, columns, bits, seed = (draw(st.integers(*ends)) for ends in ((2, 200), (2, 9), (1, 16), (0, 99)))
    return np.random.default_rng(seed).integers(2**bits, size=(rows, columns), dtype=np.uint16)


@pytest.fixture(scope="module")
def radiograph(tmp_path_factory):
    content = dicom(deepen(phantom(64, 64, 0), 16), 16, **full_window(16))
    return read_radiograph(write(tmp_path_factory.mktemp("film") / "a.dcm", content))


@given(codes())
def test_a_packed_film_is_the_same_film_before_and_after_it_is_unpacked(radiograph, pixels):
    plain = replace(radiograph, held_pixels=pixels)
    packed = plain.packed()
    assert (packed.height, packed.width) == pixels.shape
    for _ in range(2):
        assert np.array_equal(packed.render(), plain.render())
        assert np.array_equal(packed.pixels, pixels) and not packed.pixels.flags.writeable
    assert packed.pixels is packed.pixels


@given(codes())
def test_halving_gives_the_rounded_mean_of_four(radiograph, pixels):
    rows, columns = np.array(pixels.shape) // 2
    means = pixels[: 2 * rows, : 2 * columns].reshape(rows, 2, columns, 2).mean(axis=(1, 3))
    assert np.array_equal(radiograph.halve(pixels), np.floor(means + 0.5))
