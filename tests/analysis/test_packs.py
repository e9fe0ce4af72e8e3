import json

import pytest

from cxrviewer.analysis.packs.loading import (
    BUNDLED,
    CARD,
    GRAPH,
    WEIGHTS,
    ModelError,
    find_pack,
    open_pack,
    pack_folders,
)
from cxrviewer.analysis.pipeline import Analyser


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
    rewrite_card(pack_copy, lambda card: card.update(format_version=2))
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
    assert sum(path.stat().st_size for path in BUNDLED.glob("*/*")) < 40e6
    figures = find_pack("default").card.test
    assert figures["films"] == 1539
    assert figures["mean_auc"] >= 0.775
    assert 0.85 <= figures["expected_over_observed"] <= 1.18
    assert figures["calibration_error"] <= 0.01
