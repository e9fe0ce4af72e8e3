"""Joining trained packs into one network, whose logits and maps are the means of theirs."""

from collections.abc import Collection, Sequence
from itertools import chain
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
    packs: Sequence[Pack],
    about: CardFields,
    request: DataRequest,
    peer: Path | None,
    out: Path,
    smooth_maps: bool,
    left_out: Collection[str],
) -> Pack:
    refuse_to_overwrite(out)
    first, trainings = packs[0].card, [pack.card.training for pack in packs]
    for pack in packs[1:]:
        differing = [key for key in ("scaling", "organs") if _shape(pack)[key] != _shape(packs[0])[key]]
        differing += ["preprocessing"] * (pack.card.preprocessing != first.preprocessing)
        if differing or pack.card.labels != first.labels:
            raise UserError(f"{packs[0].id} and {pack.id} differ in {', '.join(differing) or 'their findings'}.")
    backbones = [member["backbone"] for pack in packs for member in _shape(pack)["members"]]
    if unknown := [name for name in left_out if name not in backbones]:
        raise UserError(f"No pack has {', '.join(unknown)} to leave out. They have {', '.join(backbones)}.")
    size = max(pack.input_size for pack in packs)
    members, networks = zip(*(_kept_members(pack, left_out, size) for pack in packs), strict=True)
    architecture = _shape(packs[0]) | {"members": list(chain(*members)), "size": size, "smooth_maps": smooth_maps}
    card = about | {
        "task": "findings",
        "known_failures": list(dict.fromkeys(text for pack in packs for text in pack.card.known_failures)),
        "input_size": size,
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
        squares = split_squares(data, ("val", "test"), size, Path(cache), first.preprocessing)
        card, predict = export_network(_averaged(networks, architecture), card, out)
        card = measured_findings(card, predict, first.labels, data, squares, peer=peer)
    dealing = {kind: shares for pack in packs for kind, shares in pack.card.dealing.items()}
    return write_card(card | {"dealing": dealing | card["dealing"]}, out)


def _shape(pack: Pack) -> dict[str, Any]:
    return pack.card.architecture


def _kept_members(pack: Pack, left_out: Collection[str], size: int) -> tuple[list[dict[str, Any]], Any]:
    """The members that stay, as a card of that input size describes them, and the pack's network with those alone."""
    network: Any = load_network(pack)
    described = _shape(pack)["members"]
    kept = [index for index, member in enumerate(described) if member["backbone"] not in left_out]
    if not kept:
        raise UserError(f"--leave-out leaves nothing of {pack.id}.")
    for layer in (network.head, network.triage):
        shares = layer.weight.data.split([member.channels for member in network.members], dim=1)
        layer.weight.data = torch.cat([shares[index] for index in kept], 1) * len(described) / len(kept)
    network.members = nn.ModuleList(network.members[index] for index in kept)
    members = [described[index] for index in kept]
    if pack.input_size != size:
        members = [each | {"side_share": each.get("side_share", 1) * pack.input_size / size} for each in members]
    return members, network


def _averaged(networks: Sequence[Any], architecture: dict[str, Any]) -> nn.Module:
    joined = FindingNetwork(**architecture)
    members = nn.ModuleList(member for network in networks for member in network.members)
    joined.members.load_state_dict(members.state_dict())
    for name in ("head.weight", "triage.weight"):
        joined.get_parameter(name).data = torch.cat([each.get_parameter(name) for each in networks], 1) / len(networks)
    for name in ("bias", "triage.bias"):
        joined.get_parameter(name).data = torch.stack([each.get_parameter(name) for each in networks]).mean(0)
    return joined
