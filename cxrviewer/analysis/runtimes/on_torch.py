"""What `TorchProcess` runs: packs on a GPU, and pytorch-grad-cam's further explanations."""

from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from timm.models.convnext import ConvNeXtStage
from torch import Tensor, nn

from cxrviewer.analysis.networks.backbones import channels_first, stages
from cxrviewer.analysis.networks.definitions import load_network
from cxrviewer.analysis.packs.loading import ModelError, open_pack
from cxrviewer.analysis.runtimes.on_cpu import Floats

FINE_STRIDE = 8
PackKey = tuple[Path, str]
"""A pack's folder and checksum."""

# TensorFloat-32 would move probabilities away from the CPU's.
torch.backends.cudnn.allow_tf32 = False


def find_gpu() -> str | None:
    return next((kind for kind in ("cuda", "mps") if getattr(torch, kind).is_available()), None)


@lru_cache(maxsize=6)
def _network(key: PackKey, device: str) -> Any:
    pack = open_pack(key[0])
    if pack.checksum != key[1]:
        raise ModelError(f"The model pack in {pack.folder} has changed since it was opened")
    return load_network(pack).requires_grad_(False).to(device)


def run(key: PackKey, device: str, squares: Floats) -> list[Floats]:
    """Each of the network's outputs for a stack of films."""
    return [output.cpu().numpy() for output in _network(key, device)(torch.from_numpy(squares)[:, None].to(device))]


class _LogitsOnly(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, films: Tensor) -> Tensor:
        return self.network(films)[0]


def _layer_to_explain(backbone: nn.Module) -> nn.Module:
    known = stages(backbone)
    # At the fine stride, moving the film by half a pixel gives a ConvNeXt another map.
    stride = 2 * FINE_STRIDE if isinstance(known[-1][1], ConvNeXtStage) else FINE_STRIDE
    return min(known, key=lambda stage: abs(stage[0] - stride))[1]


def explain(key: PackKey, device: str, square: Floats, finding: int, method: str) -> Floats:
    """A map of the square's size: the mean of the method's maps at an early stage of each backbone."""
    import pytorch_grad_cam
    from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget

    network, maps = _network(key, device), []
    for member in network.members:
        layer = _layer_to_explain(member.backbone)
        as_channels = partial(channels_first, backbone=member.backbone)
        cam = getattr(pytorch_grad_cam, method)(_LogitsOnly(network), [layer], reshape_transform=as_channels)
        films = torch.tensor(square, device=device)[None, None].requires_grad_()
        try:
            maps.append(cam(films, [ClassifierOutputTarget(finding)])[0])
        finally:
            cam.activations_and_grads.release()
    return np.mean(maps, axis=0)
