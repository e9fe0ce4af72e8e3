"""Joining trained packs into one network, whose logits and maps are the means of theirs."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch import nn

from cxrviewer.analysis.networks.definitions import FindingNetwork, load_network
from cxrviewer.analysis.packs.loading import Pack
from cxrviewer.analysis.packs.saving import write_card
from cxrviewer.errors import UserError
from trainer.data.held_out import MOST_FOR_CALIBRATING, DataRequest
from trainer.packs.card_writing import CardFields, measured_findings, refuse_to_overwrite, split_squares
from trainer.packs.onnx_export import export_network


def join(
    packs: Sequence[Pack], about: CardFields, request: DataRequest, peer: Path | None, out: Path, smooth_maps: bool
) -> Pack:
    refuse_to_overwrite(out)
    first, trainings = packs[0].card, [pack.card.training for pack in packs]
    for pack in packs[1:]:
        differing = [key for key in ("size", "scaling", "organs") if _shape(pack)[key] != _shape(packs[0])[key]]
        differing += ["preprocessing"] * (pack.card.preprocessing != first.preprocessing)
        if differing or pack.card.labels != first.labels:
            raise UserError(f"{packs[0].id} and {pack.id} differ in {', '.join(differing) or 'their findings'}.")
    members = [member for pack in packs for member in _shape(pack)["members"]]
    architecture = _shape(packs[0]) | {"members": members, "smooth_maps": smooth_maps}
    card = about | {
        "task": "findings",
        "known_failures": list(dict.fromkeys(text for pack in packs for text in pack.card.known_failures)),
        "input_size": first.input_size,
        "preprocessing": first.preprocessing,
        "architecture": architecture,
        "training": {
            "data": "; ".join(dict.fromkeys(part for each in trainings for part in each.data.split("; "))),
            "films": max(each.films for each in trainings),
            "recipe": {"reading": trainings[0].recipe["reading"]},
            "members": {pack.id: pack.card.training for pack in packs},
        },
    }
    data = request.read(packs, MOST_FOR_CALIBRATING)
    with TemporaryDirectory() as cache:
        squares = split_squares(data, ("val", "test"), first.input_size, Path(cache), first.preprocessing)
        card, predict = export_network(_averaged(list(map(load_network, packs)), architecture), card, out)
        card = measured_findings(card, predict, first.labels, data, squares, peer=peer)
    dealing = {kind: shares for pack in packs for kind, shares in pack.card.dealing.items()}
    return write_card(card | {"dealing": dealing | card["dealing"]}, out)


def _shape(pack: Pack) -> dict[str, Any]:
    return pack.card.architecture


def _averaged(networks: list[Any], architecture: dict[str, Any]) -> nn.Module:
    joined = FindingNetwork(**architecture)
    joined.members = nn.ModuleList(member for network in networks for member in network.members)
    for name in ("head.weight", "triage.weight"):
        joined.get_parameter(name).data = torch.cat([each.get_parameter(name) for each in networks], 1) / len(networks)
    for name in ("bias", "triage.bias"):
        joined.get_parameter(name).data = torch.stack([each.get_parameter(name) for each in networks]).mean(0)
    return joined
