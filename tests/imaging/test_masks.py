"""Padding, shutters and overlay planes."""

import numpy as np
import pytest
from pydicom import DataElement

from cxrviewer.imaging import Window
from tests.imaging.builders import add_overlay, dataset, deepen, dicom, difference, encode, picture

WHITE = np.full((20, 30), 255, np.uint8)
RECTANGLE = {
    "ShutterLeftVerticalEdge": 3,
    "ShutterRightVerticalEdge": 25,
    "ShutterUpperHorizontalEdge": 2,
    "ShutterLowerHorizontalEdge": 15,
}
CIRCLE = {"CenterOfCircularShutter": [10, 20], "RadiusOfCircularShutter": 7}
ROWS, COLUMNS = np.mgrid[1:21, 1:31]
IN_RECTANGLE = (ROWS >= 2) & (ROWS <= 15) & (COLUMNS >= 3) & (COLUMNS <= 25)
IN_CIRCLE = np.hypot(ROWS - 10, COLUMNS - 20) <= 7


@pytest.mark.parametrize("photometric", ["MONOCHROME1", "MONOCHROME2"])
@pytest.mark.parametrize(
    ("dtype", "value", "vr"), [("u2", 0, "US"), ("u2", 65535, "US"), ("i2", -2000, "SS"), ("i2", -2000, "US")]
)
def test_padding_is_black_under_every_table_and_outside_the_window(read, film, photometric, dtype, value, vr):
    anatomy = deepen(255 - film if photometric == "MONOCHROME1" else film, 12).astype(dtype) + 100
    padding = DataElement("PixelPaddingValue", vr, value % 2**16 if vr == "US" else value)
    stored = np.pad(anatomy, 9, constant_values=value)
    radiograph = read(dicom(stored, PhotometricInterpretation=photometric, PixelPaddingValue=padding))
    assert difference(radiograph.render(), np.pad(film, 9)) == 0
    assert np.array_equal(np.isnan(radiograph.values(radiograph.pixels)), stored == value)
    for invert in (False, True):
        for window in (Window(-1e6, 10), Window(1e6, 10)):
            assert not radiograph.table(window, invert)[radiograph.pixels][stored == value].any()


def test_a_range_of_padding(read, film):
    stored = np.vstack([deepen(film, 10), np.arange(1100, 1180, dtype=np.uint16)])
    ends = {"PixelPaddingValue": 1179, "PixelPaddingRangeLimit": 1100}
    radiograph = read(dicom(stored, **{key: DataElement(key, "US", value) for key, value in ends.items()}))
    assert difference(radiograph.render(), np.pad(film, ((0, 1), (0, 0)))) == 0


@pytest.mark.parametrize("photometric", ["MONOCHROME1", "MONOCHROME2"])
@pytest.mark.parametrize("invert", [False, True])
def test_smaller_levels_have_no_bright_fringe(read, photometric, invert):
    stored = np.pad(np.full((22, 22), 2000, np.uint16), 5, constant_values=4095)
    stored[14:18, 14:16], stored[14:18, 16:18] = 0, 4000
    padding = DataElement("PixelPaddingValue", "US", 4095)
    radiograph = read(dicom(stored, PhotometricInterpretation=photometric, PixelPaddingValue=padding))
    table = radiograph.table(invert=invert)
    half = table[radiograph.halve(radiograph.pixels)]
    assert half.shape == (16, 16)
    assert set(half[:4].ravel()) == {0, table[radiograph.pixels[8, 8]]}
    if not invert:
        assert table[radiograph.pixels[4:6, 8].sum() // 2] <= table[radiograph.pixels[8, 8]]


def test_halving_averages(read):
    radiograph = read(picture(np.array([[255, 255, 0, 10, 9], [255, 255, 20, 30, 9], [9] * 5], np.uint8), "PNG"))
    assert radiograph.halve(radiograph.pixels).tolist() == [[255, 15]]


@pytest.mark.parametrize(
    ("attributes", "visible"),
    [
        ({"ShutterShape": "RECTANGULAR", **RECTANGLE}, IN_RECTANGLE),
        ({"ShutterShape": "CIRCULAR", **CIRCLE}, IN_CIRCLE),
        (
            {"ShutterShape": "CIRCULAR", "PixelAspectRatio": [2, 1], **CIRCLE},
            np.hypot(2 * ROWS - 20, COLUMNS - 20) <= 7,
        ),
        ({"ShutterShape": ["RECTANGULAR", "CIRCULAR"], **RECTANGLE, **CIRCLE}, IN_RECTANGLE & IN_CIRCLE),
        ({"ShutterShape": "POLYGONAL", "VerticesOfThePolygonalShutter": [2, 3, 2, 25, 15, 25, 15, 3]}, IN_RECTANGLE),
        ({"ShutterShape": "RECTANGULAR"}, WHITE > 0),
        ({"ShutterShape": "RECTANGULAR", **dict.fromkeys(RECTANGLE, 0)}, WHITE > 0),
        ({"ShutterShape": "CIRCULAR", **CIRCLE, "CenterOfCircularShutter": [900, 900]}, WHITE > 0),
        ({"ShutterShape": "POLYGONAL", "VerticesOfThePolygonalShutter": [1, 1, 5]}, WHITE > 0),
    ],
)
def test_shutters_hide_what_is_outside_unless_malformed(read, attributes, visible):
    radiograph = read(dicom(WHITE, **attributes))
    assert np.array_equal(radiograph.render() > 0, visible)
    assert np.array_equal(radiograph.table(invert=True)[radiograph.pixels] > 0, visible)


def test_a_bitmap_shutter_is_no_overlay(read):
    radiograph = read(
        encode(add_overlay(dataset(WHITE, ShutterShape="BITMAP", ShutterOverlayGroup=0x6000), ~IN_CIRCLE))
    )
    assert np.array_equal(radiograph.render() > 0, IN_CIRCLE)
    assert radiograph.overlay is None


@pytest.mark.parametrize("origin", [(1, 1), (40, 30), (-8, -12), (90, 70), (-8, 70)])
def test_an_overlay_is_cropped_to_the_image_and_not_burned_in(read, film, origin):
    saved = encode(add_overlay(dataset(film // 2, WindowCenter=128, WindowWidth=256), IN_RECTANGLE, origin))
    canvas = np.zeros((300, 300), bool)
    canvas[99 + origin[0] :, 99 + origin[1] :][:20, :30] = IN_RECTANGLE
    radiograph = read(saved)
    assert np.array_equal(radiograph.overlay, canvas[100:196, 100:180])
    assert difference(radiograph.render(), film // 2) == 0


def test_planes_are_combined_and_one_wholly_outside_is_dropped(read):
    image = add_overlay(dataset(WHITE), IN_CIRCLE, origin=(500, 500))
    assert read(encode(image)).overlay is None
    add_overlay(add_overlay(image, IN_CIRCLE, group=0x6002), IN_RECTANGLE, group=0x601E)
    assert np.array_equal(read(encode(image)).overlay, IN_CIRCLE | IN_RECTANGLE)


def test_an_overlay_in_an_unused_bit(read):
    image = add_overlay(dataset(IN_CIRCLE.astype(np.uint16) << 13 | 900, 12), IN_CIRCLE)
    del image[0x6000, 0x3000]
    image[0x6000, 0x100].value, image[0x6000, 0x102].value = 16, 13
    radiograph = read(encode(image))
    assert np.array_equal(radiograph.overlay, IN_CIRCLE)
    assert (radiograph.values(radiograph.pixels) == 900).all()
