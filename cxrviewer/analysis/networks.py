"""The torch definition of every network that a pack can hold. The base install never imports this."""

import math
from typing import Any

import safetensors.torch
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from cxrviewer.analysis.anatomy import ORGANS
from cxrviewer.analysis.findings import TRIAGE_CLASSES
from cxrviewer.analysis.gate import KINDS, TRAITS
from cxrviewer.analysis.packs import WEIGHTS, Pack


def standardise(films: Tensor) -> Tensor:
    """Give each film (batch, 1, height, width; grey levels 0 to 255) zero mean and unit deviation."""
    centred = films - films.mean((2, 3), keepdim=True)
    # The extra grey level keeps a blank film finite.
    return centred / (centred.square().mean((2, 3), keepdim=True) + 1).sqrt()


def soften(films: Tensor, deviation: float) -> Tensor:
    """A Gaussian blur, in pixels."""
    reach = math.ceil(3 * deviation)
    bell = [math.exp(-((step / deviation) ** 2) / 2) for step in range(-reach, reach + 1)]
    kernel = films.new_tensor([height / sum(bell) for height in bell])
    films = functional.pad(films, (reach,) * 4, mode="replicate")
    return functional.conv2d(functional.conv2d(films, kernel.view(1, 1, 1, -1)), kernel.view(1, 1, -1, 1))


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


def feature_pyramid(backbone: str, pretrained: bool, levels: int) -> Any:
    """A timm backbone for grey films that returns its last few feature maps, finest first."""
    return timm.create_model(
        backbone, pretrained=pretrained, in_chans=1, features_only=True, out_indices=tuple(range(-levels, 0))
    )


class FindingNetwork(nn.Module):
    """Logits and maps at stride 16 from one pass.

    Each logit is the mean of its map plus a bias, which makes the map Grad-CAM at `merge`.
    """

    outputs = ("logits", "maps", "triage")

    def __init__(self, backbone: str, labels: int, width: int, softening: float, pretrained: bool = False) -> None:
        super().__init__()
        self.softening = softening
        self.backbone = feature_pyramid(backbone, pretrained, levels=2)
        fine, coarse = self.backbone.feature_info.channels()
        self.merge = Merge(coarse, fine, width)
        self.dropout = nn.Dropout2d(0.1)
        self.head = nn.Conv2d(width, labels, 1, bias=False)
        self.bias = nn.Parameter(torch.zeros(labels))
        self.triage = nn.Linear(width, len(TRIAGE_CLASSES))

    def forward(self, films: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        # Without this, faint noise or another JPEG encoder moves the answer. Training has its own random blur.
        if self.softening and not self.training:
            films = soften(films, self.softening)
        fine, coarse = self.backbone(standardise(films))
        features = self.dropout(self.merge(coarse, fine))
        maps = self.head(features)
        return maps.mean((2, 3)) + self.bias, maps, self.triage(features.mean((2, 3)))


class GateNetwork(nn.Module):
    """What an image is (gate.KINDS), how far it is turned, and gate.TRAITS."""

    outputs = ("kind", "turns", "traits")

    def __init__(self, backbone: str, width: int, pretrained: bool = False) -> None:
        super().__init__()
        self.backbone = feature_pyramid(backbone, pretrained, levels=1)
        self.widen = convolution(self.backbone.feature_info.channels()[0], width)
        self.sizes = [len(KINDS), 4, len(TRAITS)]
        # Quarters, not one global mean: which way up a film is depends on where things are.
        self.head = nn.Sequential(nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Dropout(0.2))
        self.answers = nn.Linear(4 * width, sum(self.sizes))

    def forward(self, films: Tensor) -> tuple[Tensor, ...]:
        (features,) = self.backbone(standardise(films))
        return self.answers(self.head(self.widen(features))).split(self.sizes, dim=1)


class AnatomyNetwork(nn.Module):
    """Logits at stride 4 for background and each of anatomy.ORGANS."""

    outputs = ("organs",)

    def __init__(self, backbone: str, width: int, pretrained: bool = False) -> None:
        super().__init__()
        self.backbone = feature_pyramid(backbone, pretrained, levels=4)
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


def load_network(pack: Pack) -> nn.Module:
    network = NETWORKS[pack.task](**pack.card["architecture"])
    network.load_state_dict(safetensors.torch.load(pack.read(WEIGHTS)))
    return network.eval()
