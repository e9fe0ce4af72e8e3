"""Windows, curves, inversion and the automatic window."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageDraw
from pydicom import Dataset, uid

from cxrviewer.imaging import VoiLut, Window
from tests.imaging.builders import (
    FOR_PROCESSING,
    deepen,
    dicom,
    difference,
    full_window,
    lut,
    phantom,
    picture,
    verbatim,
)

RAMP = np.arange(4096, dtype=np.uint16).reshape(64, 64)
GAMMA = np.linspace(0, 1, 4096) ** 2


def linear(values, center, width):
    """As PS3.3 C.11.2.1.2.1 writes it."""
    return np.clip((values - (center - 0.5)) / (width - 1) + 0.5, 0, 1)


def assert_drawn(radiograph, brightness, preset=0):
    assert difference(radiograph.table(radiograph.presets[preset])[radiograph.pixels], 255 * brightness) <= 0.51


@pytest.mark.parametrize("shape", [None, "INVERSE", "IDENTITY"])
def test_monochrome1_is_inverted_once_after_an_off_centre_window(read, shape):
    saved = dicom(
        RAMP, PhotometricInterpretation="MONOCHROME1", PresentationLUTShape=shape, WindowCenter=900, WindowWidth=1200
    )
    assert_drawn(read(saved), 1 - linear(RAMP, 900, 1200))


def test_monochrome1_is_inverted_after_a_curve(read):
    saved = dicom(RAMP, PhotometricInterpretation="MONOCHROME1", VOILUTSequence=[lut(GAMMA * 65535, 16)])
    assert_drawn(read(saved), 1 - GAMMA[RAMP])


def test_curves_and_windows_are_alternatives_in_the_files_order(read):
    radiograph = read(
        dicom(
            RAMP,
            VOILUTSequence=[lut(GAMMA * 65535, 16, name="HARD"), lut(GAMMA**0.25 * 65535, 16)],
            WindowCenter=[1000, 3000],
            WindowWidth=[500, 800],
            WindowCenterWidthExplanation="LUNG",
        )
    )
    assert [voi.name for voi in radiograph.presets] == ["HARD", "Curve 2", "LUNG", "Window 2", "Automatic"]
    expected = [GAMMA[RAMP], GAMMA[RAMP] ** 0.25, linear(RAMP, 1000, 500), linear(RAMP, 3000, 800), RAMP / 4095]
    for preset, brightness in enumerate(expected):
        assert_drawn(radiograph, brightness, preset)
    assert difference(radiograph.render(), 255 * expected[0]) <= 0.51


@pytest.mark.parametrize(
    ("function", "width", "expected"),
    [
        ("SIGMOID", 900, 1 / (1 + np.exp(-4 * (RAMP - 2000.0) / 900))),
        ("LINEAR_EXACT", 4, np.clip((RAMP - 2000.0) / 4 + 0.5, 0, 1)),
        ("LINEAR", 4, linear(RAMP, 2000, 4)),
        ("LINEAR", 1, RAMP > 1999.5),
        ("", 900, linear(RAMP, 2000, 900)),
        ("UNHEARD_OF", 900, linear(RAMP, 2000, 900)),
    ],
)
def test_window_functions(read, function, width, expected):
    assert_drawn(read(dicom(RAMP, WindowCenter=2000, WindowWidth=width, VOILUTFunction=function)), expected)


@pytest.mark.parametrize(("declared", "actual"), [(10, 10), (12, 12), (14, 14), (16, 12), (16, 8), (8, 16), (0, 12)])
def test_a_curve_is_drawn_as_stored_whatever_depth_it_declares(read, declared, actual):
    entries = np.rint(GAMMA * (2**actual - 1))
    assert_drawn(read(dicom(RAMP, VOILUTSequence=[lut(entries, declared)])), entries[RAMP] / (2**actual - 1))


def test_a_curve_that_stops_short_of_white_is_not_stretched(read):
    entries = np.rint(GAMMA * 1800)
    assert_drawn(read(dicom(RAMP, VOILUTSequence=[lut(entries, 12)])), entries[RAMP] / 4095)


def test_a_big_endian_curve(read):
    saved = dicom(RAMP, syntax=uid.ExplicitVRBigEndian, VOILUTSequence=[lut(GAMMA * 65535, 16, dtype=">u2")])
    assert_drawn(read(saved), GAMMA[RAMP])


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian])
def test_a_curve_may_start_below_zero(read, syntax):
    curve = {"VOILUTSequence": [lut(GAMMA * 65535, 16, first=-1024)]}
    assert_drawn(read(dicom(RAMP, 12, syntax, RescaleSlope=1, RescaleIntercept=-1024, **curve)), GAMMA[RAMP])
    assert_drawn(read(dicom(RAMP.astype(np.int16) - 1024, 16, syntax, **curve)), GAMMA[RAMP])


@pytest.mark.parametrize(
    "attributes",
    [
        {},
        {"RescaleSlope": "", "RescaleIntercept": ""},
        {"RescaleSlope": 0},
        {"VOILUTSequence": [Dataset()], "ModalityLUTSequence": [Dataset()]},
        {"VOILUTSequence": []},
        {"VOILUTSequence": [lut(np.zeros(4096), 16)]},
        {"WindowCenter": 100, "WindowWidth": 0},
        {"WindowCenter": 100, "WindowWidth": -5},
        {"WindowCenter": 100},
        {"WindowCenter": "", "WindowWidth": ""},
        verbatim(WindowCenter=b"abc ", WindowWidth=b"1,5 ", RescaleSlope=b"NaN ", RescaleIntercept=b"inf "),
    ],
)
def test_without_a_usable_transform_the_window_comes_from_the_pixels(read, film, attributes):
    radiograph = read(dicom(deepen(film, 12), 16, uid.ImplicitVRLittleEndian, **attributes))
    assert [voi.name for voi in radiograph.presets] == ["Automatic"]
    assert difference(radiograph.render(), film) == 0


@pytest.mark.parametrize(
    "attributes",
    [
        {"WindowCenter": 40000, "WindowWidth": 100},
        {"WindowCenter": -9000, "WindowWidth": 100},
        full_window(16),
        full_window(8),
        full_window(10),
        {"WindowCenter": 4000, "WindowWidth": 1000},
        {"WindowCenter": 2000, "WindowWidth": 100, "VOILUTFunction": "SIGMOID"},
        {"VOILUTSequence": [lut(np.arange(1024) * 64, 16)]},
    ],
)
def test_a_transform_that_hides_most_of_the_anatomy_is_only_a_preset(read, film, attributes):
    radiograph = read(dicom(deepen(film, 12), 16, **attributes))
    assert difference(radiograph.render(), film) == 0
    assert radiograph.presets[0] is radiograph.automatic_window and len(radiograph.presets) == 2


def test_the_first_usable_transform_is_the_default(read, film):
    radiograph = read(dicom(deepen(film, 12), 12, WindowCenter=[128, 2048], WindowWidth=[256, 4096]))
    assert [voi.name for voi in radiograph.presets] == ["Window 2", "Window 1", "Automatic"]


@pytest.mark.parametrize("background", [500, 9000])
def test_a_window_may_leave_most_of_a_plate_black_or_white(read, background):
    plate = np.random.default_rng(0).normal(background, 40, (360, 360)) + np.linspace(0, 300, 360)
    plate[100:250, 90:240] = deepen(phantom(150, 150), 12) + 2000
    radiograph = read(dicom(plate.astype(np.uint16), WindowCenter=4048, WindowWidth=4096))
    assert radiograph.presets[0].name == "Window 1" and radiograph.literal_rendering() is None


def test_a_ct_slice_keeps_its_narrow_window(read, film):
    assert read(dicom(deepen(film, 12), Modality="CT", WindowCenter=2000, WindowWidth=80)).presets[0].width == 80


@pytest.mark.parametrize("kind", [uid.XRayRadiofluoroscopicImageStorage, uid.XRayAngiographicImageStorage])
@pytest.mark.parametrize("transform", [{"ModalityLUTSequence": [lut(GAMMA * 5000, 16)]}, {"RescaleIntercept": 700}])
def test_in_xa_and_xrf_objects_the_window_applies_to_stored_values(read, film, kind, transform):
    saved = dicom(deepen(film, 12), 12, SOPClassUID=kind, **transform, **full_window(12))
    assert difference(read(saved).render(), film) == 0


@pytest.mark.parametrize(("photometric", "sign"), [("MONOCHROME1", 1), ("MONOCHROME2", 1), ("MONOCHROME2", -1)])
def test_raw_detector_data_is_drawn_like_a_film(read, film, photometric, sign):
    dose = np.rint(16000 * np.exp(-4 * (film / 255))).astype(np.uint16)
    raw = {"PixelIntensityRelationship": "LIN", "PixelIntensityRelationshipSign": sign, **FOR_PROCESSING}
    radiograph = read(dicom(dose if sign == 1 else 16383 - dose, 14, PhotometricInterpretation=photometric, **raw))
    assert radiograph.metadata.for_processing
    assert np.corrcoef(radiograph.render().ravel(), film.ravel())[0, 1] > 0.99


def test_the_automatic_window_survives_a_smooth_edged_marker(read):
    film = phantom(600, 500)
    lettering = Image.new("L", (500, 600))
    ImageDraw.Draw(lettering).text((10, 10), "PORTABLE AP L", 255, font_size=40)
    marker = deepen(np.asarray(lettering), 16)
    rendering = read(picture(np.maximum(deepen(film, 12), marker), "PNG")).render()
    assert difference(rendering[marker == 0], film[marker == 0]) <= 6
    assert (rendering[marker == 65535] == 255).all()


@pytest.mark.parametrize(("value", "rows"), [(65535, 1), (65535, 40), (0, 1), (0, 40)])
def test_the_automatic_window_ignores_a_far_value_however_much_it_covers(read, film, value, rows):
    stored = np.vstack([deepen(film, 12) + 20000, np.full((rows, film.shape[1]), value, np.uint16)])
    assert difference(read(dicom(stored)).render()[:-rows], film) <= 1


def test_the_automatic_window_stays_linear_over_a_nearby_border_and_marker(read, film):
    framed = np.pad(film // 2 + 90, 8)
    framed[:3, :3] = 255
    assert difference(read(picture(deepen(framed, 12), "PNG")).render(), framed) == 0


def test_the_automatic_window_keeps_a_small_part_on_an_empty_plate(read, film):
    plate = np.zeros((500, 500), np.uint16)
    plate[:96, :80] = deepen(film, 12)
    assert difference(read(dicom(plate)).render()[:96, :80], film) <= 3


def test_a_uniform_image_is_grey_not_black(read):
    assert (read(dicom(np.full((8, 8), 700, np.uint16))).render() == 128).all()


def test_values_are_modality_values(read):
    stored = RAMP.astype(np.int16) - 2048
    radiograph = read(dicom(stored, 12, RescaleSlope=2, RescaleIntercept=5, PhotometricInterpretation="MONOCHROME1"))
    assert np.array_equal(radiograph.values(radiograph.pixels), 2.0 * stored + 5)


@pytest.mark.parametrize("photometric", ["MONOCHROME1", "MONOCHROME2"])
def test_the_readers_inversion_is_one_more(read, photometric):
    radiograph = read(dicom(RAMP, PhotometricInterpretation=photometric))
    assert difference(radiograph.table(invert=True)[radiograph.pixels], 255 - radiograph.render()) <= 1


@pytest.mark.parametrize(
    ("voi", "tolerance"),
    [
        (Window(1000, 600), 0),
        (Window(1000, 600, "LINEAR_EXACT"), 1),
        (Window(1000, 600, "SIGMOID"), 31),
        (VoiLut(500, np.clip(np.linspace(-1, 2, 3000), 0, 1)), 1),
    ],
)
def test_a_drag_starts_close_to_the_preset(read, voi, tolerance):
    radiograph = read(dicom(RAMP))
    start = radiograph.window_of(voi)
    assert start.function == "LINEAR"
    assert difference(radiograph.table(start), radiograph.table(voi)) <= tolerance


@given(
    stored=arrays(st.sampled_from(["u1", "i1", "u2", "i2"]), (5, 6), fill=st.nothing()).filter(np.any),
    slope=st.sampled_from([1, -1, 0.5, 3]),
    negative=st.booleans(),
    padded=st.booleans(),
    window=st.tuples(st.integers(-70000, 70000), st.integers(2, 140000)),
)
def test_any_pixels_follow_the_standards_formula(read, stored, slope, negative, padded, window):
    padding = int(stored[0, 0]) % 2**16
    attributes = verbatim(PixelPaddingValue=padding.to_bytes(2, "little")) if padded else {}
    photometric = "MONOCHROME1" if negative else "MONOCHROME2"
    radiograph = read(
        dicom(
            stored,
            None,
            uid.ImplicitVRLittleEndian,
            RescaleSlope=slope,
            PhotometricInterpretation=photometric,
            **attributes,
        )
    )
    expected = linear(stored.astype(float) * slope, *window)
    expected = 1 - expected if negative else expected
    if padded and np.ptp(stored.astype(int)):
        expected[stored == stored[0, 0]] = 0
    assert difference(radiograph.table(Window(*window))[radiograph.pixels], 255 * expected) <= 1
