"""Other people's classifiers as a FindingNetwork that gives the same logits."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
import timm
import torch
from torch import Tensor, nn

from cxrviewer.analysis.networks.definitions import FindingNetwork
from cxrviewer.analysis.packs.card import Preprocessing
from cxrviewer.errors import UserError

XRV = "torchxrayvision"
XRV_LABELS = (
    "Atelectasis,Consolidation,Infiltration,Pneumothorax,Edema,Emphysema,Fibrosis,Effusion,Pneumonia,Pleural_Thickening,"
    "Cardiomegaly,Nodule,Mass,Hernia,Lung Lesion,Fracture,Lung Opacity,Enlarged Cardiomediastinum"
)
# It maps grey levels to -1024 to 1024.
XRV_MEAN, XRV_DEVIATION = 0.5, 0.5 / 1024
LAYERS = (nn.Sequential, nn.Conv2d, nn.BatchNorm2d, nn.ReLU, nn.MaxPool2d, nn.AvgPool2d, nn.Linear, nn.Upsample)


@dataclass(frozen=True)
class ForeignModel:
    """A file of weights, and how its maker showed it films. What is None is as its library has it."""

    path: Path
    network: str
    """XRV, or a timm name."""
    labels: Sequence[str] | None = None
    size: int | None = None
    mean: Sequence[float] | None = None
    deviation: Sequence[float] | None = None
    preprocessing: Preprocessing | None = None

    def outputs(self) -> Sequence[str]:
        if self.labels is None and self.network != XRV:
            raise UserError("Name the model's outputs in their order, with --labels.")
        return self.labels or XRV_LABELS.split(",")

    def own_preprocessing(self) -> Preprocessing:
        return self.preprocessing or ("centre-square" if self.network == XRV else "whole-film-square")


def convert(model: ForeignModel) -> tuple[FindingNetwork, dict[str, Any]]:
    """The network with all of the model's outputs and no triage yet, and its architecture."""
    backbone, count = "densenet121" if model.network == XRV else model.network, len(model.outputs())
    weights = _read_weights(model.path)
    weights.pop("op_threshs", None)
    channels = next((tensor.shape[1] for tensor in weights.values() if tensor.ndim == 4), 3)
    try:
        source: Any = timm.create_model(backbone, num_classes=count, in_chans=channels).eval()
        source.load_state_dict(weights)
    except RuntimeError as error:
        cause = " ".join(str(error).split())[:300]
        raise UserError(f"{model.path} does not hold {backbone} with {count} outputs. {cause}") from error
    usual = source.pretrained_cfg | ({"mean": [XRV_MEAN], "std": [XRV_DEVIATION]} if model.network == XRV else {})
    scales = []
    for given, key in (model.mean, "mean"), (model.deviation, "std"):
        if len(values := list(given or usual[key])) not in (1, channels):
            raise UserError(f"The model takes {channels} channel(s). Give as many values of --mean and --deviation.")
        scales.append([255 * value for value in values] * (channels // len(values)))
    size, colours = model.size or usual["input_size"][-1], list(map(list, zip(*scales, strict=True)))
    member = {"backbone": backbone, "width": 0, "softening": 0, "colours": colours}
    architecture: dict[str, Any] = {"members": [member], "labels": count, "size": size, "organs": None}
    network = FindingNetwork(**architecture).eval()
    films = 255 * torch.rand(2, 1, size, size, generator=torch.Generator().manual_seed(0))
    mean, deviation = torch.tensor(scales)[..., None, None]
    if not _take_weights(network, source) or not torch.allclose(
        network(films)[0], source((films - mean) / deviation), rtol=1e-3, atol=1e-3
    ):
        raise UserError(f"{backbone} does not end in average pooling and one linear layer, which heatmaps need.")
    return network, architecture


def _take_weights(network: Any, source: Any) -> bool:
    classifier = source.get_classifier()
    if not isinstance(classifier, nn.Linear) or classifier.in_features != network.head.in_channels:
        return False
    network.members[0].backbone.load_state_dict(source.state_dict(), strict=False)
    network.head.weight.data, network.bias.data = classifier.weight.data[..., None, None], classifier.bias.data
    return True


def _read_weights(path: Path) -> dict[str, Tensor]:
    """Nothing in the file is run: TorchXRayVision's own classes are read as plain modules."""
    names = ("DenseNet", "_DenseBlock", "_DenseLayer", "_Transition")
    stand_ins = [(type(name, (nn.Module,), {}), f"{XRV}.models.{name}") for name in names]
    try:
        if path.suffix == ".safetensors":
            return safetensors.torch.load_file(path)
        with torch.serialization.safe_globals([set, *LAYERS, *stand_ins]):
            saved = torch.load(path, map_location="cpu", weights_only=True)
        weights = saved.state_dict() if isinstance(saved, nn.Module) else saved.get("state_dict", saved)
        return {name.removeprefix("module."): tensor.float() for name, tensor in weights.items()}
    except (pickle.UnpicklingError, safetensors.SafetensorError, RuntimeError, EOFError, AttributeError) as error:
        raise UserError(
            f"{path} cannot be read as weights. Save them with torch.save(model.state_dict(), FILE), and import that."
        ) from error
