import json
import shutil

import numpy as np
import pytest

from cxrviewer.analysis.packs.loading import (
    BUNDLED,
    CARD,
    FORMAT_VERSION,
    GRAPH,
    WEIGHTS,
    ModelError,
    card_checksum,
    find_pack,
    open_pack,
    pack_folders,
)
from cxrviewer.analysis.pipeline import Analyser
from cxrviewer.imaging import Metadata
from tests.analysis.conftest import FORMAT_1_PACK


@pytest.mark.parametrize("name", [WEIGHTS, GRAPH])
def test_one_changed_bit_is_refused(pack_copy, name):
    content = bytearray((pack_copy / name).read_bytes())
    content[len(content) // 2] ^= 1
    (pack_copy / name).write_bytes(content)
    with pytest.raises(ModelError, match=f"{name} does not match its checksum"):
        Analyser(open_pack(pack_copy))


@pytest.mark.parametrize("name", [WEIGHTS, GRAPH, CARD])
@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_bytes(b"")])
def test_a_missing_or_empty_file_is_refused(pack_copy, name, damage):
    damage(pack_copy / name)
    with pytest.raises(ModelError, match=f"damaged: {name}"):
        Analyser(open_pack(pack_copy))


def rewrite_card(folder, change):
    card = json.loads((folder / CARD).read_text())
    change(card)
    (folder / CARD).write_text(json.dumps(card, indent=4).replace("\n", "\r\n"))


def test_a_changed_threshold_is_refused_but_changed_spacing_is_not(pack_copy):
    rewrite_card(pack_copy, lambda card: None)
    assert open_pack(pack_copy).id == "default"
    rewrite_card(pack_copy, lambda card: card["thresholds"]["Mass"].update(flagged=0.99))
    with pytest.raises(ModelError, match="does not match its checksum"):
        open_pack(pack_copy)


def test_a_later_format_asks_for_a_later_release(pack_copy):
    rewrite_card(pack_copy, lambda card: card.update(format_version=FORMAT_VERSION + 1))
    with pytest.raises(ModelError, match="newer release"):
        open_pack(pack_copy)


def test_packs_are_found_by_id_and_by_folder(pack_copy):
    assert find_pack(str(pack_copy)).checksum == find_pack("default").checksum
    assert pack_copy in pack_folders([pack_copy.parent])
    with pytest.raises(ModelError, match="no model pack nonsense"):
        find_pack("nonsense")
    with pytest.raises(ModelError, match="not of findings"):
        find_pack("gate")


def test_the_bundled_packs_are_small_and_good_enough():
    assert sum(path.stat().st_size for path in BUNDLED.glob("*/*")) < 80e6
    figures = find_pack("default").card.test
    assert figures["films"] == 1539
    assert figures["mean_auc"] >= 0.775
    assert 0.85 <= figures["expected_over_observed"] <= 1.18
    assert figures["calibration_error"] <= 0.01


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda card: card["thresholds"].pop("Mass"), "no threshold for Mass"),
        (lambda card: card["calibration"]["findings"].pop("Mass"), "no calibration for Mass"),
        (lambda card: card.update(preprocessing="lungs-only"), "preprocessing"),
        (lambda card: card["thresholds"]["Mass"].update(flagged=2), "flagged"),
    ],
)
def test_a_card_that_cannot_be_honoured_is_refused(pack_copy, change, cause):
    rewrite_card(pack_copy, change)
    rewrite_card(pack_copy, lambda card: card.update(card_checksum=card_checksum(card)))
    with pytest.raises(ModelError, match=cause):
        open_pack(pack_copy)


def test_a_pack_of_format_1_answers_as_it_did(chest):
    pack = open_pack(FORMAT_1_PACK)
    analysis = Analyser(pack).analyse(chest, Metadata())
    released = {"Cardiomegaly": 0.02354, "Mass": 0.00075}
    assert pack.card.format_version == 1 and analysis.findings[0].region == (0, 0, 1, 1)
    assert {each.label: each.probability for each in analysis.findings} == pytest.approx(released, abs=1e-4)


def test_a_pack_of_format_1_says_when_the_chest_is_small_in_its_picture(chest):
    analyser = Analyser(open_pack(FORMAT_1_PACK))
    for margin in (0, 250):
        notices = analyser.analyse(np.pad(chest, margin), Metadata()).notices
        assert any("whole picture" in notice for notice in notices) == bool(margin)


def test_a_card_describes_its_own_findings(chest, tmp_path):
    folder = shutil.copytree(FORMAT_1_PACK, tmp_path / "own")
    (folder / CARD).write_text((folder / CARD).read_text().replace('"Mass"', '"Valve"'))
    rewrite_card(folder, lambda card: card.update(terms=[{"label": "Valve", "name": "Heart valve", "organ": "heart"}]))
    rewrite_card(folder, lambda card: card.update(card_checksum=card_checksum(card)))
    valve = Analyser(open_pack(folder)).analyse(chest, Metadata()).finding("Valve")
    assert (valve.name, valve.term.organ) == ("Heart valve", "heart")
