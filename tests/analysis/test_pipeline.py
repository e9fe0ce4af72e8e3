"""The shipped models on the sample film, and on real films where those are at hand."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from PIL import Image, ImageDraw

from cxrviewer.analysis import overlay, phrases
from cxrviewer.analysis.packs.card import Thresholds
from cxrviewer.analysis.packs.loading import Pack, open_pack
from cxrviewer.analysis.pipeline import Analyser
from cxrviewer.analysis.results import Analysis, percent
from cxrviewer.analysis.vocabulary import usual_labels
from cxrviewer.imaging import Location, Metadata, read_radiograph
from tests.analysis.conftest import FORMAT_1_PACK
from tests.benchmarks import framing
from tests.imaging.builders import FORMS

NOTHING = Metadata()


def chances(analysis):
    return np.array([analysis.finding(label).probability for label in usual_labels()])


def analyse_file(analyser, location):
    film = read_radiograph(location)
    return analyser.analyse(film.render(), film.metadata)


def test_the_samples_masses_are_flagged_in_the_lungs(analyser, chest):
    analysis = analyser.analyse(chest, NOTHING)
    mass = analysis.finding("Mass")
    assert (mass.label, mass.band, analysis.declined, analysis.notices) == ("Mass", "flagged", None, ())
    # Both lungs hold masses. Whichever has the peak, the patient's right is on the image's left.
    across = mass.peak[0] / chest.shape[1]
    assert 0.1 < abs(across - 0.5) < 0.4 and str(mass.zone).startswith("right" if across < 0.5 else "left")
    assert 0.42 < analysis.ctr < 0.54
    assert sum(analysis.triage.values()) == pytest.approx(1)


@settings(max_examples=20)
@given(st.sampled_from(sorted(FORMS)), st.integers(0, 12), st.floats(0.8, 1.3))
def test_one_film_one_answer(analyser, chest, tmp_path_factory, form, trim, gamma):
    film = np.rint(255 * (chest[trim:, trim:] / 255) ** gamma).astype(np.uint8)
    saved = read_radiograph(FORMS[form](film, tmp_path_factory.mktemp("form")))
    answers = [chances(analyser.analyse(each, NOTHING)) for each in (saved.render(), film)]
    # A deep picture has no window of its own, and the automatic one stretches its greys.
    same_greys = np.abs(saved.render() - film.astype(int)).mean() < 1
    np.testing.assert_allclose(*answers, atol=0.02 if same_greys else 0.06)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_rotated_film_is_analysed_upright_and_marked_where_it_lies(analyser, chest, turns):
    upright, turned = (analyser.analyse(np.rot90(chest, n), NOTHING) for n in (0, turns))
    np.testing.assert_allclose(chances(turned), chances(upright), atol=0.02)
    assert "rotated" in turned.notices[0]
    assert turned.ctr == pytest.approx(upright.ctr, abs=0.005)
    assert turned.finding("Mass").zone == upright.finding("Mass").zone
    x, y, width, height = upright.finding("Mass").box
    region = np.zeros(chest.shape, bool)
    region[y : y + height, x : x + width] = True
    assert np.rot90(region, turns)[turned.finding("Mass").peak[::-1]]
    assert (
        np.abs(np.rot90(upright.finding("Mass").evidence, turns).astype(int) - turned.finding("Mass").evidence).max()
        < 20
    )


def test_a_negative_is_analysed_as_a_positive(analyser, chest):
    negative = analyser.analyse(255 - chest, NOTHING)
    np.testing.assert_allclose(chances(negative), chances(analyser.analyse(chest, NOTHING)), atol=0.02)
    assert "negative" in negative.notices[0]


def test_a_dark_film_with_a_white_marker_is_read_and_a_nearly_black_one_is_declined(analyser, chest):
    dark = chest // 3
    dark[20:35, 60:70] = 255
    plain, brightened = (analyser.analyse(film, NOTHING) for film in (chest, dark))
    assert brightened.finding("Mass").band == "flagged" and brightened.ctr == pytest.approx(plain.ctr, abs=0.02)
    assert any("dark" in notice for notice in brightened.notices) and not plain.notices
    assert "too dark" in analyser.analyse(chest // 12, NOTHING).declined


def test_a_mirrored_film_is_noticed_and_scores_the_same(analyser, chest):
    mirrored = analyser.analyse(chest[:, ::-1], NOTHING)
    assert "mirrored" in mirrored.notices[0]
    assert str(mirrored.finding("Mass").zone).startswith("image-")
    assert mirrored.ctr is None
    np.testing.assert_allclose(chances(mirrored), chances(analyser.analyse(chest, NOTHING)), atol=0.005)


@pytest.mark.parametrize(("turns", "letters"), [(0, "RF"), (1, "FL"), (2, "LH"), (3, "HR")])
def test_an_orientation_tag_that_contradicts_the_heart_withholds_the_side(analyser, chest, turns, letters):
    on_the_left = analyser.analyse(chest, NOTHING).finding("Mass").peak[0] < chest.shape[1] / 2
    contradicted = analyser.analyse(np.rot90(chest, turns), Metadata(orientation=tuple(letters)))
    assert str(contradicted.finding("Mass").zone).startswith("image-left" if on_the_left else "image-right")
    assert any("orientation tag" in notice for notice in contradicted.notices)
    usual = tuple(letters.translate(str.maketrans("LR", "RL")))
    agreeing = analyser.analyse(np.rot90(chest, turns), Metadata(orientation=usual))
    assert str(agreeing.finding("Mass").zone).startswith("right" if on_the_left else "left")


def test_a_child_and_an_ap_view_are_noted(analyser, chest):
    analysis = analyser.analyse(chest, Metadata(age_years=7, view="AP"))
    assert "child" in analysis.notices[0] and analysis.ap


def page_of_text():
    page = Image.new("L", (500, 600), 255)
    ImageDraw.Draw(page).multiline_text((30, 30), "Request form for a chest radiograph\n" * 20, font_size=22)
    return np.asarray(page)


@pytest.mark.parametrize(
    "image",
    [
        np.zeros((300, 300), np.uint8),
        np.random.default_rng(0).integers(0, 256, (300, 300), np.uint8),
        np.tile(np.arange(256, dtype=np.uint8), (256, 1)),
        page_of_text(),
    ],
    ids=["blank", "noise", "ramp", "text"],
)
def test_what_is_no_chest_is_declined_unless_forced(analyser, image):
    declined, forced = (analyser.analyse(image, NOTHING, force) for force in (False, True))
    assert declined.declined and not declined.findings
    assert (
        forced.declined == declined.declined
        and len(forced.findings) == len(analyser.pack.card.labels)
        and forced.ctr is None
    )


def test_a_thumbnail_and_another_modality_are_declined(analyser, chest):
    assert "too small" in analyser.analyse(chest[::5, ::5], NOTHING).declined
    assert "CT" in analyser.analyse(chest, Metadata(modality="CT")).declined


@pytest.mark.parametrize("name", ["chest-mono1-no-preamble", "chest-jpeg-baseline.dcm"])
def test_chests_from_real_equipment_are_read(analyser, shared_data, name):
    assert analyse_file(analyser, Location(shared_data / "dicom" / name)).findings


@pytest.mark.parametrize("name", ["breast-*", "jaw-*", "hip-*", "leg-*", "dog-*"])
def test_other_body_parts_are_declined_by_their_pixels(analyser, shared_data, name):
    (path,) = (shared_data / "dicom").glob(name)
    assert analyser.analyse(read_radiograph(Location(path)).render(), NOTHING).declined


def test_a_full_size_film_scores_like_its_training_copy(analyser, shared_data):
    originals = sorted((shared_data / "nih" / "originals").iterdir())
    pairs = [(path, shared_data / "nih" / "images" / path.name) for path in originals]
    gaps = [np.subtract(*(chances(analyse_file(analyser, Location(path))) for path in pair)) for pair in pairs]
    assert np.abs(gaps).mean() < 0.01


@pytest.mark.parametrize("frame", framing.FRAMINGS, ids=lambda frame: frame.__name__)
def test_the_answer_stays_on_the_chest_in_any_framing(analyser, chest, frame):
    film = Image.fromarray(chest).resize((framing.SIDE, framing.SIDE))
    picture, back = frame(film)
    plain, framed = (analyser.analyse(np.asarray(each), NOTHING) for each in (film, picture))
    assert framed.finding("Mass").band == "flagged" and np.abs(chances(framed) - chances(plain)).mean() < 0.03
    x, y = np.array(back(*framed.finding("Mass").peak)) / framing.SIDE
    heat = overlay.heat_picture(plain.finding("Mass"))
    assert heat[int(y * len(heat)), int(x * len(heat)), 3] > 100
    assert frame is framing.mirrored or framed.ctr == pytest.approx(plain.ctr, abs=0.03)


@pytest.mark.parametrize("fault", framing.SPOILED)
def test_a_spoiled_film_is_declined(analyser, chest, fault):
    film = Image.fromarray(chest).resize((framing.SIDE, framing.SIDE))
    analysis = analyser.analyse(np.asarray(framing.SPOILED[fault](film)), NOTHING)
    assert analysis.declined and not analysis.findings and analysis.ctr is None


def test_an_apex_out_of_frame_is_noticed(analyser, chest):
    top = min(y for lung in analyser.analyse(chest, NOTHING).organs[:2] for _, y in lung)
    assert any("apex" in notice for notice in analyser.analyse(chest[int(top) + 30 :], NOTHING).notices)


def test_raw_detector_data_is_declined(analyser, chest):
    assert "For Processing" in analyser.analyse(chest, Metadata(for_processing=True)).declined


def test_a_film_that_the_triage_calls_abnormal_always_carries_one_flag(chest):
    pack = open_pack(FORMAT_1_PACK)
    out_of_reach = dict.fromkeys(pack.card.labels, Thresholds(1, 1))

    def analysis(level):
        card = replace(pack.card, thresholds=out_of_reach, abnormal_from=level)
        return Analyser(Pack(pack.folder, card)).analyse(chest, NOTHING)

    quiet, abnormal = analysis(None), analysis(0)
    assert not quiet.flags and f"{percent(quiet.abnormal)} chance" in phrases.summary(quiet)
    assert [flag.probability for flag in abnormal.flags] == [max(each.probability for each in quiet.findings)]


def test_an_analysis_is_the_same_after_json(analyser, chest):
    analysis = analyser.analyse(chest, NOTHING)
    assert repr(Analysis.from_json(analysis.to_json())) == repr(analysis)
