"""`cxr-train import`, against the answers of the libraries that the weights come from."""

import numpy as np
import pytest
import safetensors.torch
import timm
import torch
import torchxrayvision as xrv
from PIL import Image
from timm.data import create_transform

from cxrviewer.analysis.gate import crop_for
from cxrviewer.analysis.packs.loading import open_pack
from cxrviewer.errors import UserError
from tests.trainer.made_up_sets import film, make_clinic
from trainer.evaluation.answers import predictor
from trainer.packs.foreign_weights import XRV, ForeignModel, convert


@pytest.mark.parametrize("saved", [lambda model: model, lambda model: model.state_dict()], ids=["whole", "state"])
def test_a_torchxrayvision_densenet_answers_as_in_its_library(saved, chest, tmp_path):
    torch.manual_seed(0)
    theirs = xrv.models.DenseNet(num_classes=18)
    pixels = xrv.datasets.XRayCenterCrop()(xrv.datasets.normalize(chest[:, 40:], 255)[None])
    shown = torch.from_numpy(xrv.datasets.XRayResizer(224)(pixels))[None]
    with torch.no_grad():
        for layer in theirs.modules():
            layer.momentum = 1.0
        theirs.features(torch.cat([shown, shown.flip(2)]))
    torch.save(saved(theirs.eval()), tmp_path / "model.pt")
    network, _ = convert(model := ForeignModel(tmp_path / "model.pt", XRV))
    square = crop_for(model.own_preprocessing(), chest[:, 40:], None).cut(chest[:, 40:], 224)
    assert np.abs(square / 255 - (shown[0, 0].numpy() + 1024) / 2048).mean() < 0.01
    assert list(model.outputs()) == xrv.datasets.default_pathologies
    torch.testing.assert_close(network((shown + 1024) / 2048 * 255)[0], theirs(shown), atol=2e-3, rtol=0)


def test_a_timm_classifier_becomes_a_pack_of_the_outputs_that_work(nih, tmp_path, train):
    torch.manual_seed(0)
    theirs = timm.create_model("test_resnet", num_classes=3).eval()
    own = create_transform(128, crop_pct=1, mean=(0.4, 0.5, 0.6), std=(0.2, 0.25, 0.3))
    shown = torch.stack([own(Image.fromarray(film(n, n % 2)).convert("RGB")) for n in range(8)])
    with torch.no_grad():
        features = theirs.forward_head(theirs.forward_features(shown), pre_logits=True)
        theirs.fc.weight[1] = 10 * (features[1::2] - features[::2]).mean(0)
    safetensors.torch.save_file(theirs.state_dict(), weights := tmp_path / "theirs.safetensors")
    command = "import", weights, "--network", "test_resnet", "--size", 128
    for name in ("train_list.txt", "val_list.txt", "test_list.txt"):
        (nih / name).unlink()
    options = "--data", nih, "--out", tmp_path / "pack", "--mean", 0.4, 0.5, 0.6, "--deviation", 0.2, 0.25, 0.3
    assert "with 2 outputs" in train(*command, *options, "--labels", "Mass,Gout")[1]
    assert "No output has" in train(*command, *options, "--labels", "Gout,,Hernia")[1]
    clinic = "--data", make_clinic(tmp_path / "clinic"), "--out", tmp_path / "pack", "--labels", ",Mass,"
    assert "No Finding column" in train(*command, *clinic)[1]
    status, said = train(*command, *options, "--labels", "Gout, mass ,Hernia")
    assert status == 0 and "leaves out: Gout, Hernia" in said, said
    pack = open_pack(tmp_path / "pack")
    assert pack.card.labels == ["Mass"] and pack.card.test["findings"]["Mass"]["auc"] > 0.9
    assert pack.card.test["triage_auc"] > 0.7
    logits, _, _ = predictor(pack)(np.stack([film(n, n % 2) for n in range(8)]))
    np.testing.assert_allclose(logits[:, 0], theirs(shown)[:, 1].detach(), atol=0.02, rtol=0.01)


def test_what_cannot_be_imported_is_refused(tmp_path):
    torch.save(timm.create_model("test_convnext", num_classes=1).state_dict(), tmp_path / "head.pt")
    with pytest.raises(UserError, match="average pooling"):
        convert(ForeignModel(tmp_path / "head.pt", "test_convnext", ["Mass"]))
    torch.save({"weight": print}, tmp_path / "code.pt")
    with pytest.raises(UserError, match="cannot be read as weights"):
        convert(ForeignModel(tmp_path / "code.pt", XRV))
