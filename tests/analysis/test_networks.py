"""The shipped packs against torch, and their maps against pytorch-grad-cam."""

import shutil

import numpy as np
import onnx
import pytest
import timm
import torch
from pytorch_grad_cam import GradCAM
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget

from cxrviewer.analysis.networks.backbones import create_backbone
from cxrviewer.analysis.networks.definitions import load_network
from cxrviewer.analysis.packs.loading import find_pack
from cxrviewer.analysis.preprocess import to_square
from cxrviewer.analysis.runtimes import on_torch
from cxrviewer.analysis.runtimes.on_cpu import OnnxRuntime


@pytest.mark.parametrize(
    ("name", "task"), [("default", "findings"), ("fast", "findings"), ("gate", "gate"), ("anatomy", "anatomy")]
)
def test_onnx_runtime_and_torch_agree(chest, name, task):
    pack = find_pack(name, task)
    square = to_square(chest, pack.input_size)
    on_cpu = on_torch.run((pack.folder, pack.checksum), "cpu", square[None])
    for ours, (torchs,) in zip(OnnxRuntime(pack)(square), on_cpu, strict=True):
        np.testing.assert_allclose(ours, torchs, atol=2e-3)


def test_onnx_runtime_can_fold_the_graphs_batch_norms(tmp_path):
    """A graph that keeps it from that gives the same answers in more than twice the time."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "folded.onnx")
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    folder = shutil.copytree(find_pack("fast").folder, tmp_path / "pack")
    onnxruntime.InferenceSession(folder / "graph.onnx", options)
    folded = onnx.load(tmp_path / "folded.onnx", load_external_data=False)
    assert not {"BatchNormalization", "Cast"} & {node.op_type for node in folded.graph.node}


def test_our_densenet_gives_timms_numbers_from_timms_weights():
    torch.manual_seed(0)
    theirs = timm.create_model("densenet121", in_chans=1, num_classes=0).eval()
    ours = create_backbone("densenet121", pretrained=False, levels=0).eval()
    ours.load_state_dict(theirs.state_dict())
    # An odd side at each pooling, which drops a row.
    film = torch.randn(1, 1, 92, 92)
    torch.testing.assert_close(ours.forward_features(film), theirs.forward_features(film), atol=1e-4, rtol=1e-4)


class LogitsOnly(torch.nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, films):
        return self.network(films)[0]


def test_one_pass_gives_every_findings_grad_cam(chest):
    pack = find_pack("default")
    square = to_square(chest, pack.input_size)
    _, maps, _ = OnnxRuntime(pack)(square)
    network = load_network(pack)
    network.members.requires_grad_(False)
    network.joined.register_forward_pre_hook(lambda _, features: features[0].requires_grad_())
    films = torch.from_numpy(square.astype(np.float32)).expand(len(maps), 1, -1, -1)
    with GradCAM(LogitsOnly(network).eval(), [network.joined]) as oracle:
        # At the map's own size, so that only the method is compared and not the enlargement.
        oracle.get_target_width_height = lambda films: maps.shape[1:]
        theirs = oracle(films, [ClassifierOutputTarget(index) for index in range(len(maps))])
    ours = np.maximum(maps, 0)
    ours -= ours.min((1, 2), keepdims=True)
    peaks = ours.max((1, 2), keepdims=True)
    assert (peaks > 0).sum() >= 7
    np.testing.assert_allclose(ours / (peaks + 1e-7), theirs, atol=2e-3)
