import numpy as np
import pytest
from PIL import Image

from cxrviewer.analysis.gate import Gate
from cxrviewer.analysis.gate_outputs import KINDS, TRAITS
from cxrviewer.analysis.packs.card import GateThresholds
from cxrviewer.imaging import Metadata
from tests.benchmarks import framing

THRESHOLDS = GateThresholds(frontal=0.5, negative=0.5, mirrored=0.5, child=0.5, ap=0.5, apex_cut=0.5, angle_cut=0.5)


def gate_that_sees(trait):
    """Its network calls every picture an upright frontal chest that fills it."""
    traits = np.array([9.0 if name == trait else -9.0 for name in TRAITS])
    outputs = [9 * np.eye(len(KINDS))[0], 9 * np.eye(4)[0], traits, np.array([0, 0, 0.1])]
    return Gate(64, THRESHOLDS, lambda _: outputs)


def film_blank_from(row, grey):
    film = np.random.default_rng(0).integers(0, 256, (100, 100), np.uint8)
    film[row:] = grey
    return film


@pytest.mark.parametrize("grey", [0, 128, 255])
def test_a_cut_chest_is_declined_once_much_of_it_is_missing(grey):
    assert gate_that_sees("angle_cut").judge(film_blank_from(60, grey)).kind == "incomplete"
    assert gate_that_sees("apex_cut").judge(film_blank_from(60, grey)[::-1]).kind == "incomplete"
    slightly_cut = gate_that_sees("angle_cut").judge(film_blank_from(80, grey))
    assert (slightly_cut.kind, slightly_cut.traits) == ("frontal", {"angle_cut"})


def test_a_whole_chest_above_a_white_abdomen_is_read():
    assert gate_that_sees(None).judge(film_blank_from(60, 255)).kind == "frontal"
    nearly_white = film_blank_from(60, np.linspace(246, 255, 100))
    assert gate_that_sees("angle_cut").judge(nearly_white).kind == "frontal"


@pytest.mark.parametrize("fault", ["the top half", "half copied"])
def test_half_of_a_real_film_is_declined(analyser, shared_data, fault):
    names = (shared_data / "nih" / "val_list.txt").read_text().split()[::25]
    films = [Image.open((shared_data / "nih" / "images" / name).with_suffix(".jpg")) for name in names]
    halves = [np.asarray(framing.SPOILED[fault](film.resize((framing.SIDE,) * 2))) for film in films]
    assert all(analyser.analyse(half, Metadata()).declined for half in halves)
