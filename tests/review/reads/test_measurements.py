import numpy as np
import pytest

from cxrviewer.review.reads.measurements import Measurement, reading
from tests.imaging.builders import dicom, read_bytes

PIXELS = np.tile(np.repeat(np.array([100, 300], np.uint16), 50), (100, 1))


def measure(folder, kind, points, axis=0, **attributes):
    film = read_bytes(folder, dicom(PIXELS, 12, **attributes))
    return reading(Measurement("id", "film", kind, points, axis=axis), film)


@pytest.mark.parametrize(
    ("attributes", "text"),
    [
        ({}, "50.0 px"),
        ({"ImagerPixelSpacing": [0.2, 0.2]}, "10.0 mm at detector"),
        ({"ImagerPixelSpacing": [0.2, 0.2], "PixelSpacing": [0.1, 0.1]}, "5.0 mm"),
        ({"ImagerPixelSpacing": [0.3, 0.3 * 5 / 9]}, "13.0 mm at detector"),
    ],
)
def test_millimetres_only_where_the_spacing_is_known(tmp_path, attributes, text):
    assert measure(tmp_path, "length", ((0, 0), (30, 40)), **attributes) == text


def test_an_angle_is_true_on_oblong_pixels(tmp_path):
    points = (20, 0), (0, 0), (20, 10)
    assert measure(tmp_path, "angle", points, ImagerPixelSpacing=[0.2, 0.1]) == "45.0°"
    assert measure(tmp_path, "angle", ((0, 0),) * 3) == "0.0°"


def test_an_ellipse_gives_area_and_modality_values(tmp_path):
    text = measure(tmp_path, "ellipse", ((70, 60), (30, 40)), RescaleSlope=2, RescaleIntercept=-100)
    assert text == "628 px²\nmean 300, SD 200, 100 to 500"
    assert measure(tmp_path, "ellipse", ((100, 100), (100, 100))) == "0 px²"


def test_the_ratio_uses_widths_across_the_chest_only(tmp_path):
    points = (40, 60), (80, 75), (10, 80), (90, 70)
    assert measure(tmp_path, "ctr", points) == "CTR 0.50"
    assert measure(tmp_path, "ctr", tuple(point[::-1] for point in points), axis=1) == "CTR 0.50"
    assert "wider" in measure(tmp_path, "ctr", points[2:] + points[:2])
