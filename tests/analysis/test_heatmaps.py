import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from cxrviewer.analysis import overlay, phrases
from cxrviewer.analysis.geometry import turn_points
from cxrviewer.analysis.maps import heatmaps
from cxrviewer.analysis.maps.anatomy import anatomy_of
from cxrviewer.analysis.maps.zones import zone_of
from tests import made_up

MAPS = arrays(np.float32, (16, 16), elements=st.floats(-50, 50, width=32))


@given(MAPS)
def test_the_peak_is_in_its_box_and_the_box_on_the_film(raw):
    peak, corners = heatmaps.locate(heatmaps.evidence_of(raw))
    assert (corners[0] - 1e-6 <= peak).all() and (peak <= corners[1] + 1e-6).all()
    assert corners.min() >= 0 and corners.max() <= 1


def test_the_box_holds_only_the_region_around_the_peak():
    raw = np.zeros((16, 16), np.float32)
    raw[11:13, 3], raw[1:7, 10:15] = 10, 7
    peak, corners = heatmaps.locate(heatmaps.evidence_of(raw))
    assert peak == pytest.approx([3.5 / 16, 12 / 16], abs=0.02)
    assert corners * 16 == pytest.approx(np.array([[3, 11], [4, 13]]), abs=0.2)


@given(st.integers(0, 15), st.integers(0, 15), st.integers(0, 3))
def test_points_turn_as_pixels_do(row, column, turns):
    grid = np.zeros((16, 16))
    grid[row, column] = 1
    turned = turn_points((np.array([column, row]) + 0.5) / 16, turns)
    assert np.rot90(grid, turns)[tuple((turned[::-1] * 16).astype(int))] == 1


@given(st.floats(0, 1), st.floats(0, 1))
def test_heat_never_falls_as_probability_rises(first, second):
    low, high = (heatmaps.strength(chance, 0.05, 0.2) for chance in sorted((first, second)))
    assert 0 <= low <= high <= 1


def test_an_unlikely_finding_shows_no_hot_spot():
    unlikely, flagged = made_up.finding("Mass", 0.049), made_up.finding("Mass", 0.6)
    assert overlay.heat_picture(unlikely)[..., 3].max() == 0
    assert overlay.contours(unlikely, 100, 100) == []
    assert overlay.heat_picture(flagged)[..., 3].max() > 250


def organs(heart_radius=0.19, left_lung_radius=0.15, left_lung_grey=60):
    y, x = (np.mgrid[:40, :40] + 0.5) / 40

    def ellipse(across, down, width, height):
        return 5 * (1 - np.hypot((x - across) / width, (y - down) / height))

    lungs = ellipse(0.27, 0.45, 0.15, 0.3), ellipse(0.73, 0.45, left_lung_radius, 0.3)
    logits = np.stack([0 * x, *lungs, 30 * ellipse(0.55, 0.65, heart_radius, 0.13)])
    return anatomy_of(logits, np.array([200, 60, left_lung_grey, 200], np.uint8)[logits.argmax(0)])


def test_the_ratio_is_the_hearts_width_over_the_thoraxs():
    assert organs().ratio() == pytest.approx(0.38 / 0.76, abs=0.01)


@pytest.mark.parametrize(
    "shape", [{"heart_radius": 0.05}, {"heart_radius": 0.4}, {"left_lung_radius": 0.03}, {"left_lung_grey": 150}]
)
def test_an_implausible_outline_gives_no_ratio(shape):
    assert organs(**shape).ratio() is None


@pytest.mark.parametrize(
    ("point", "zone"),
    [
        ((0.2, 0.7), "right lower"),
        ((0.8, 0.2), "left upper"),
        ((0.5, 0.45), "central middle"),
        ((0.02, 0.02), "outside the lungs"),
    ],
)
def test_zones_name_the_patients_side(point, zone):
    assert str(zone_of(np.array(point), organs(), sides_known=True)) == zone


def test_a_doubtful_side_is_named_by_the_image():
    assert str(zone_of(np.array([0.2, 0.7]), organs(), sides_known=False)) == "image-left lower"


def test_triage_never_hides_a_flag():
    flagged = made_up.analysis(["Cardiomegaly"])
    flagged.triage.update(normal=0.99)
    assert phrases.summary(flagged) == "Heart finding flagged"
    doubtful = made_up.analysis()
    doubtful.triage.update(normal=0.3, lung=0.6)
    assert phrases.summary(doubtful) == "No flag; 70% chance that it is abnormal"
