"""Any timm model as a source of feature maps for grey films."""

import math
from typing import Any

import timm
from timm.models.convnext import ConvNeXtStage
from timm.models.densenet import DenseTransition
from torch import Tensor, nn


def create_backbone(
    name: str, pretrained: bool, levels: int, size: int | None = None, drop_path: float = 0, channels: int = 1
) -> Any:
    """With `levels`, it gives that many of its last stages, finest first; with 0, what its own classifier pools."""
    options: dict[str, Any] = {"features_only": True, "out_indices": tuple(range(-levels, 0))} if levels else {}
    if getattr(timm.models.get_pretrained_cfg(name), "fixed_input_size", False):
        options["img_size"] = size
    # timm leaves out an option that is None, and some backbones do not know this one.
    model = timm.create_model(
        name, pretrained, in_chans=channels, num_classes=0, drop_path_rate=drop_path or None, **options
    )
    _pool_before_mixing(model)
    return model


def _pool_before_mixing(backbone: nn.Module) -> None:
    """DenseNet mixes channels, then averages pixels. The other order gives the same numbers for a quarter the work."""
    for transition in (module for module in backbone.modules() if isinstance(module, DenseTransition)):
        mixing = transition.conv
        del transition.conv
        transition.conv = mixing


def shorten_last_stage(backbone: Any, blocks: int) -> None:
    """That stage holds half of the weights of a ConvNeXt-T."""
    _, last = stages(backbone)[-1]
    if not isinstance(last, ConvNeXtStage):
        raise TypeError("last_blocks is for ConvNeXts alone.")
    last.blocks = last.blocks[:blocks]


def channels_first(features: Tensor, backbone: Any) -> Tensor:
    """Transformers give a row of tokens, or put the channels last."""
    if features.ndim == 3:
        side = math.isqrt(features.shape[1])
        return features[:, -(side**2) :].unflatten(1, (side, side)).permute(0, 3, 1, 2)
    return features.permute(0, 3, 1, 2) if getattr(backbone, "output_fmt", None) == "NHWC" else features


def stages(backbone: Any) -> list[tuple[int, nn.Module]]:
    """The stride and the last module of each stage, first to last."""
    # timm writes a stage's name with dots or with underscores, by how the model is wrapped.
    unwrapped = getattr(backbone, "model", None) or getattr(backbone, "body", backbone)
    modules = {name.replace(".", "_"): module for name, module in unwrapped.named_modules()}
    described = getattr(backbone.feature_info, "info", backbone.feature_info)
    named = ((stage["reduction"], stage["module"].replace(".", "_")) for stage in described)
    return [(stride, modules[name]) for stride, name in named if name in modules]
