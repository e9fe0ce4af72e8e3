"""The torch definition of every network that a pack can hold. The base install never imports this."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, Literal

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional

from cxrviewer.analysis.gate_outputs import KINDS, TRAITS
from cxrviewer.analysis.maps.anatomy import ORGANS
from cxrviewer.analysis.networks.backbones import channels_first, create_backbone, shorten_last_stage
from cxrviewer.analysis.packs.loading import WEIGHTS, Pack
from cxrviewer.analysis.vocabulary import TRIAGE_CLASSES

Scaling = Literal["film", "deviation"] | list[float]


def standardise(films: Tensor, scaling: Scaling = "film") -> Tensor:
    """Scale films (batch, 1, height, width; grey levels 0 to 255).

    "film" gives each zero mean and unit deviation, "deviation" only the latter. A list is a fixed pair.
    """
    if isinstance(scaling, list):
        return (films - scaling[0]) / scaling[1]
    centred = films - films.mean((2, 3), keepdim=True)
    # The extra grey level keeps a blank film finite.
    return (centred if scaling == "film" else films) / (centred.square().mean((2, 3), keepdim=True) + 1).sqrt()


def soften(films: Tensor, deviation: float) -> Tensor:
    """A Gaussian blur, in pixels."""
    reach = math.ceil(3 * deviation)
    bell = [math.exp(-((step / deviation) ** 2) / 2) for step in range(-reach, reach + 1)]
    kernel = films.new_tensor([height / sum(bell) for height in bell])
    films = functional.pad(films, (reach,) * 4, mode="replicate")
    return functional.conv2d(functional.conv2d(films, kernel.view(1, 1, 1, -1)), kernel.view(1, 1, -1, 1))


def smooth_cells(features: Tensor) -> Tensor:
    """Each cell shares a quarter with each neighbour, across and then down. The mean stays as it was."""
    features = functional.pad(features, (1,) * 4, mode="replicate")
    return functional.avg_pool2d(functional.avg_pool2d(features, 2, stride=1), 2, stride=1)


def convolution(inputs: int, outputs: int, kernel: int = 1, groups: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class Merge(nn.Module):
    """Enlarges coarse features and joins them to finer ones."""

    def __init__(self, coarse: int, fine: int, width: int) -> None:
        super().__init__()
        self.coarse = convolution(coarse, width)
        self.fine = convolution(fine, width)
        self.mix = nn.Sequential(convolution(width, width, 3, groups=width), convolution(width, width))

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        enlarged = functional.interpolate(self.coarse(coarse), size=fine.shape[2:], mode="bilinear")
        return self.mix(enlarged + self.fine(fine))


class Member(nn.Module):
    """One backbone's features: at stride 16 and `width` channels, or, with no width, as the backbone ends.

    An imported backbone has `colours`: the mean and deviation of each of its input channels.
    In an ensemble, one that learned from smaller films sees them at `side_share` of their side.
    """

    def __init__(
        self,
        backbone: str,
        width: int,
        softening: float,
        size: int,
        pretrained: bool,
        drop_path: float = 0,
        colours: Sequence[list[float]] = (),
        last_blocks: int = 0,
        compress_features: bool = False,
        side_share: float = 1,
    ) -> None:
        super().__init__()
        self.softening, self.colours, self.compress_features = softening, colours, compress_features
        self.side_share, size = side_share, round(size * side_share)
        self.backbone = create_backbone(backbone, pretrained, 2 if width else 0, size, drop_path, len(colours) or 1)
        if last_blocks:
            shorten_last_stage(self.backbone, last_blocks)
        self.channels = width or self.backbone.num_features
        self.merge = None
        if width:
            fine, coarse = self.backbone.feature_info.channels()
            self.merge = Merge(coarse, fine, width)

    def forward(self, films: Tensor, scaling: Scaling) -> Tensor:
        if self.side_share != 1:
            side = round(films.shape[-1] * self.side_share)
            films = functional.interpolate(films, (side, side), mode="bilinear", antialias=True)
        # Without this, faint noise or another JPEG encoder moves the answer. Training has its own random blur.
        if self.softening and not self.training:
            films = soften(films, self.softening)
        films = (
            torch.cat([standardise(films, each) for each in self.colours], 1)
            if self.colours
            else standardise(films, scaling)
        )
        if self.merge is None:
            return channels_first(self.backbone.forward_features(films), self.backbone)
        fine, coarse = (channels_first(level, self.backbone) for level in self.backbone(films))
        if self.compress_features:
            # One of a ConvNeXt's channels is tens of times as strong as most, and would drown them in the neck.
            fine, coarse = fine.asinh(), coarse.asinh()
        return self.merge(coarse, fine)


class FindingNetwork(nn.Module):
    """Logits and maps from one pass over the joined features of its members.

    Each logit is the mean of its map plus a bias, which makes the map Grad-CAM at `joined`. With `organs` (each
    finding's triage class) that logit is the two-step method's second step: the finding, given a disease of its organ.
    """

    outputs = ("logits", "maps", "triage")

    def __init__(
        self,
        members: list[dict[str, Any]],
        labels: int,
        size: int,
        scaling: Scaling = "film",
        dropout: float = 0.0,
        organs: list[int] | None = None,
        smooth_maps: bool = False,
        pretrained: bool = False,
    ) -> None:
        super().__init__()
        self.scaling, self.organs, self.smooth_maps = scaling, organs, smooth_maps
        built = [Member(**member, size=size, pretrained=pretrained) for member in members]
        channels = sum(member.channels for member in built)
        self.members = nn.ModuleList(built)
        self.joined = nn.Identity()
        self.dropout = nn.Dropout2d(dropout)
        self.head = nn.Conv2d(channels, labels, 1, bias=False)
        self.bias = nn.Parameter(torch.zeros(labels))
        self.triage = nn.Linear(channels, len(TRIAGE_CLASSES))

    def forward(self, films: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        parts = [member(films, self.scaling) for member in self.members]
        grid = max(part.shape[2:] for part in parts)
        parts = [
            part if part.shape[2:] == grid else functional.interpolate(part, grid, mode="bilinear") for part in parts
        ]
        features = torch.cat(parts, dim=1)
        features = self.dropout(self.joined(smooth_cells(features) if self.smooth_maps else features))
        maps, triage = self.head(features), self.triage(features.mean((2, 3)))
        logits = maps.mean((2, 3)) + self.bias
        if self.organs and not self.training:
            logits = (logits.float().sigmoid() * triage.float().softmax(1)[:, self.organs]).logit(eps=1e-7)
        return logits, maps, triage


class GateNetwork(nn.Module):
    """What an image is (KINDS), how far it is turned, TRAITS, and the chest's place.

    The place is the x and y of its centre, from -1 to 1, and the logarithm of its side with context.
    """

    outputs = ("kind", "turns", "traits", "place")

    def __init__(self, backbone: str, width: int, size: int, pretrained: bool = False) -> None:
        super().__init__()
        self.backbone = create_backbone(backbone, pretrained, levels=1)
        self.narrow = convolution(self.backbone.feature_info.channels()[0], width)
        self.sizes = [len(KINDS), 4, len(TRAITS), 3]
        # Every cell, not one global mean: where the chest is and which way up depends on where things are.
        self.head = nn.Sequential(nn.Flatten(), nn.Linear(math.ceil(size / 32) ** 2 * width, 256), nn.ReLU())
        self.answers = nn.Linear(256, sum(self.sizes))

    def forward(self, films: Tensor) -> tuple[Tensor, ...]:
        (features,) = self.backbone(standardise(films))
        hidden = self.head(self.narrow(features))
        # In half precision the place would be too coarse.
        with torch.autocast(films.device.type, enabled=False) if self.training else nullcontext():
            return self.answers(hidden.float()).split(self.sizes, dim=1)


class AnatomyNetwork(nn.Module):
    """Logits at stride 4 for background and each of anatomy.ORGANS."""

    outputs = ("organs",)

    def __init__(self, backbone: str, width: int, pretrained: bool = False) -> None:
        super().__init__()
        self.backbone = create_backbone(backbone, pretrained, levels=4)
        coarsest, *finer = self.backbone.feature_info.channels()[::-1]
        self.merges = nn.ModuleList(
            Merge(width if index else coarsest, fine, width) for index, fine in enumerate(finer)
        )
        self.head = nn.Conv2d(width, 1 + len(ORGANS), 1)

    def forward(self, films: Tensor) -> tuple[Tensor]:
        features, *finer = self.backbone(standardise(films))[::-1]
        for merge, fine in zip(self.merges, finer, strict=True):
            features = merge(features, fine)
        return (self.head(features),)


NETWORKS = {"findings": FindingNetwork, "gate": GateNetwork, "anatomy": AnatomyNetwork}


def load_network(pack: Pack[Any]) -> nn.Module:
    network = NETWORKS[pack.task](**pack.card.architecture)
    network.load_state_dict(safetensors.torch.load(pack.read(WEIGHTS)))
    return network.eval()
