"""One film, one rendering, however it was saved."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid

from cxrviewer.imaging import Found, read_radiograph, scan
from tests.imaging.builders import (
    FORMS,
    LOSSY_FORMS,
    compress,
    dataset,
    deepen,
    dicom,
    difference,
    encode,
    full_window,
    phantom,
    verbatim,
)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_found_and_renders_as_the_film(form, film, tmp_path):
    location = FORMS[form](film, tmp_path)
    radiograph = read_radiograph(location)
    assert difference(radiograph.render(), film) <= (4 if form in LOSSY_FORMS else 0)
    assert list(scan([tmp_path])) == [Found(location, radiograph.metadata)]
    assert radiograph.pixels.dtype in (np.uint8, np.uint16)
    assert radiograph.pixels.flags.c_contiguous and not radiograph.pixels.flags.writeable
    assert (radiograph.height, radiograph.width) == film.shape
    assert radiograph.presets[-1].name == "Automatic"
    # Whatever the polarity, the automatic window and the start of a drag draw a positive too.
    for voi in (radiograph.presets[-1], radiograph.window_of(radiograph.presets[0])):
        assert np.corrcoef(radiograph.table(voi)[radiograph.pixels].ravel(), film.ravel())[0, 1] > 0.99
    assert (np.diff(radiograph.table()[: int(radiograph.pixels.max()) + 1].astype(int)) >= 0).all()


@given(
    form=st.sampled_from(sorted(FORMS.keys() - LOSSY_FORMS)),
    size=st.tuples(st.integers(33, 90), st.integers(33, 90)),
    black=st.integers(0, 60),
    white=st.integers(160, 255),
)
def test_any_film_in_any_form_is_the_same_once_standardised(folder, form, size, black, white):
    film = np.rint(black + phantom(*size) / 255 * (white - black)).astype(np.uint8)
    rendering = read_radiograph(FORMS[form](film, folder)).render()
    assert difference(*((image - image.mean()) / image.std() for image in (rendering, film))) < 0.02


def test_a_frame_may_be_split_into_fragments(read, film):
    frame = compress(film, 8, uid.JPEGLSLossless)
    assert difference(read(encode(dataset(film), uid.JPEGLSLossless, frame, fragments=5)).render(), film) == 0


def test_a_codestream_under_another_codecs_label_opens(read, film):
    frame = compress(film, 8, uid.JPEG2000Lossless)
    assert difference(read(encode(dataset(film), uid.JPEGLosslessSV1, frame)).render(), film) == 0


def test_ybr_with_halved_chroma(read, film):
    pairs = film.reshape(-1, 2)
    data = np.hstack([pairs, np.full_like(pairs, 128)]).tobytes()
    saved = dicom(np.dstack([film] * 3), PhotometricInterpretation="YBR_FULL_422", **verbatim(PixelData=data))
    assert difference(read(saved).render(), film) == 0


def test_a_jfif_stream_is_ybr_even_when_labelled_rgb(read, film):
    saved = dicom(np.dstack([film] * 3), syntax=uid.JPEGBaseline8Bit, **full_window(8))
    assert difference(read(saved).render(), film) <= 4


def test_lossy_overshoot_past_bits_stored_stays_white(read, film):
    overshot = deepen(film, 10) + 3
    frame = compress(overshot, 12, uid.JPEGExtended12Bit)
    saved = encode(dataset(overshot, 10, **full_window(10)), uid.JPEGExtended12Bit, frame)
    assert difference(read(saved).render(), film) <= 3


def test_threads_read_at_once(film, tmp_path):
    locations = [save(film, tmp_path) for form, save in FORMS.items() if form not in LOSSY_FORMS]
    with ThreadPoolExecutor(4) as pool:
        assert all(difference(radiograph.render(), film) == 0 for radiograph in pool.map(read_radiograph, locations))


def test_pictures_are_read_without_importing_pydicom(film, tmp_path):
    for form in ("l.png", "gray.jpg", "l.tif", "l.png.zip"):
        FORMS[form](film, tmp_path)
    script = """
import pathlib, sys
from cxrviewer.imaging import read_radiograph, scan
print(len([read_radiograph(found.location) for found in scan([pathlib.Path(sys.argv[1])])]), "pydicom" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).split() == ["4", "False"]
