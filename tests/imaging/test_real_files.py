"""Files that we did not write, and renderings that we did not compute."""

import numpy as np
import pytest
from pydicom import dcmread

from cxrviewer.imaging import Location, UnreadableImage, read_radiograph
from tests.imaging.builders import FORMS, difference

WINDOW, CURVE, MIN_MAX = ("+Wi", "1"), ("+Wl", "1"), ("+Wm",)


@pytest.mark.parametrize(
    ("name", "options", "tool"),
    [
        ("breast-lossless-shutter-overlay.dcm", WINDOW, "dcmj2pnm"),
        ("chest-mono1-no-preamble", WINDOW, "dcmj2pnm"),
        ("dog-mono1-inverse.dcm", WINDOW, "dcmj2pnm"),
        ("hip-jpeg-12bit.dcm", WINDOW, "dcmj2pnm"),
        ("jaw-voi-lut.dcm", CURVE, "dcmj2pnm"),
        ("leg-jpeg-ls.dcm", WINDOW, "dcml2pnm"),
    ],
)
def test_real_equipment_agrees_with_dcmtk(shared_data, dcmtk, name, options, tool):
    path = shared_data / "dicom" / name
    assert difference(read_radiograph(Location(path)).render(), dcmtk(path, *options, tool=tool)) <= 2


def test_a_real_chest_without_a_window(shared_data, dcmtk):
    path = shared_data / "dicom" / "chest-jpeg-baseline.dcm"
    radiograph = read_radiograph(Location(path))
    [window] = radiograph.presets
    assert difference(radiograph.render(), dcmtk(path, "+Ww", str(window.center), str(window.width))) <= 2
    assert np.mean(radiograph.render() == 255) < 0.001
    assert (radiograph.metadata.view, radiograph.metadata.age_years) == ("PA", 46)


def test_real_overlays_lie_where_their_origins_say(shared_data):
    path = shared_data / "dicom" / "breast-lossless-shutter-overlay.dcm"
    inside, past_the_corner = (dcmread(path).overlay_array(group) for group in (0x6000, 0x6002))
    expected = np.zeros((788, 1318), bool)
    expected[703:, 408:509], expected[:75, :75] = inside[:85], past_the_corner[26:, 26:]
    assert np.array_equal(read_radiograph(Location(path)).overlay, expected)


def test_a_real_header_without_pixels(shared_data):
    with pytest.raises(UnreadableImage, match="no pixel data") as refusal:
        read_radiograph(Location(shared_data / "dicom" / "chest-header-only.dcm"))
    assert "davidson" not in str(refusal.value).lower()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("RG1_UNCR.dcm", WINDOW),
        ("vlut_04.dcm", CURVE),
        ("mlut_18.dcm", MIN_MAX),
        ("MR_small_bigendian.dcm", WINDOW),
        ("MR_small_RLE.dcm", WINDOW),
        ("JPGLosslessP14SV1_1s_1f_8b.dcm", WINDOW),
        ("image_dfl.dcm", MIN_MAX),
    ],
)
def test_public_samples_agree_with_dcmtk(sample, dcmtk, name, options):
    assert difference(read_radiograph(Location(sample(name))).render(), dcmtk(sample(name), *options)) <= 2


@pytest.mark.parametrize(
    ("form", "options"),
    [
        *((f"{name}.dcm", WINDOW) for name in ("12-bit", "signed-implicit", "stray-bits", "high-bit-15", "deflated")),
        *((f"{name}.dcm", WINDOW) for name in ("monochrome1", "monochrome1-inverse", "monochrome2-inverse", "rle")),
        *((f"{name}.dcm", WINDOW) for name in ("rescaled", "negative-slope", "modality-lut", "big-endian")),
        *((f"jpeg-{name}.dcm", WINDOW) for name in ("baseline", "12-bit", "lossless", "lossless-sv1")),
        *((f"voi-lut-{name}.dcm", CURVE) for name in ("8-bit", "12-bit", "packed-bytes", "65536", "falling")),
    ],
)
def test_our_own_files_mean_the_same_to_dcmtk(film, dcmtk, tmp_path, form, options):
    location = FORMS[form](film, tmp_path)
    assert difference(read_radiograph(location).render(), dcmtk(location.path, *options)) <= 2


@pytest.mark.parametrize(
    ("name", "uncompressed"),
    [
        ("RG3_J2KI.dcm", "RG3_UNCI.dcm"),
        ("693_J2KR.dcm", "693_UNCR.dcm"),
        ("MR_small_jpeg_ls_lossless.dcm", "MR_small.dcm"),
        ("MR_small_padded.dcm", "MR_small.dcm"),
        ("US1_J2KR.dcm", "US1_UNCR.dcm"),
        ("OBXXXX1A_rle.dcm", "OBXXXX1A_expb.dcm"),
        ("gdcm-US-ALOKA-16_big.dcm", "gdcm-US-ALOKA-16.dcm"),
        ("SC_rgb_rle_32bit.dcm", "SC_rgb_32bit.dcm"),
        ("rtdose_rle_1frame.dcm", "rtdose_1frame.dcm"),
        ("SC_rgb_small_odd_big_endian.dcm", "SC_rgb_small_odd.dcm"),
        ("color-pl.dcm", "color-px.dcm"),
        ("SC_rgb_jpeg_gdcm.dcm", "SC_rgb.dcm"),
    ],
)
def test_other_encoders_files_match_their_twins(sample, name, uncompressed):
    assert difference(*(read_radiograph(Location(sample(file))).render() for file in (name, uncompressed))) <= 1
