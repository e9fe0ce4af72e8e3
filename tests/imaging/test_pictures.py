"""What is particular to pictures."""

import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from cxrviewer.imaging import Metadata, UnreadableImage, read_tags
from tests.imaging.builders import deepen, difference, exif, picture


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_8_bit_pictures_are_not_stretched(read, film, kind):
    dim = film // 4 + 30
    radiograph = read(picture(dim, kind, dpi=(300, 300)))
    assert difference(radiograph.render(), dim) == 0
    assert radiograph.metadata == Metadata()  # dots per inch say nothing about the patient's size
    assert read_tags(radiograph.location) == []


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_16_bit_pictures_keep_their_depth(read, kind):
    stored = np.arange(65536, dtype=np.uint16).reshape(256, 256)
    radiograph = read(picture(stored, kind))
    assert np.array_equal(radiograph.values(radiograph.pixels), stored)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
def test_every_exif_orientation_comes_upright(read, film, kind, orientation):
    saved = picture(film, kind, exif=exif(orientation))
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(saved))))
    assert upright.shape == (film.shape if orientation < 5 else film.shape[::-1])
    assert difference(read(saved).render(), upright) == 0


def test_a_heic_picture_comes_upright_and_half_of_one_is_refused(read, film):
    """The file is the phantom on its side, with the turn that a phone records. We ship no HEVC encoder."""
    saved = Path(__file__).with_name("phantom.heic").read_bytes()
    assert difference(read(saved).render(), film) <= 4
    with pytest.raises(UnreadableImage, match="damaged"):
        read(saved[: len(saved) // 2])


def test_a_broken_exif_block_does_not_stop_the_picture(read, film):
    assert difference(read(picture(film, "PNG", exif=b"Exif\0\0nonsense")).render(), film) == 0


def test_a_tiff_of_unknown_polarity_is_refused(read, film):
    photometric, thresholding = b"\x06\x01\x03\x00", b"\x07\x01\x03\x00"
    with pytest.raises(UnreadableImage, match="positive or a negative"):
        read(picture(film, "TIFF").replace(photometric, thresholding, 1))


def test_transparent_areas_are_black(read, film):
    alpha = np.pad(np.full((76, 60), 255, np.uint8), 10)
    assert difference(read(picture(np.dstack([film, alpha]), "PNG")).render(), film & alpha) == 0


def test_a_two_level_picture(read, film):
    assert difference(read(picture(film > 128, "PNG")).render(), 255 * (film > 128)) == 0


def test_undefined_floats_are_black(read, film):
    stored = np.pad(deepen(film, 12).astype("f4"), 3, constant_values=np.nan)
    assert difference(read(picture(stored, "TIFF")).render(), np.pad(film, 3)) == 0


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_several_pages_are_refused_rather_than_one_shown(read, film, kind):
    with pytest.raises(UnreadableImage, match="2 frames"):
        read(picture(film, kind, save_all=True, append_images=[Image.fromarray(255 - film)]))
