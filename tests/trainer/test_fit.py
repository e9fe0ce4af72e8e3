"""Whole runs, on made-up sets that a tiny network learns in seconds."""

import numpy as np
import pytest
import torch
from scipy import ndimage

from cxrviewer.analysis.maps import heatmaps
from cxrviewer.analysis.maps.methods import FURTHER_METHODS
from cxrviewer.analysis.networks.definitions import load_network
from cxrviewer.analysis.packs.loading import GRAPH, WEIGHTS, find_pack, open_pack
from cxrviewer.analysis.pipeline import Analyser
from cxrviewer.analysis.probabilities import finding_probabilities
from cxrviewer.errors import UserError
from cxrviewer.imaging import Metadata
from tests.trainer.made_up_sets import TINY, film, make_chexpert, make_clinic, make_vindr, save_picture
from trainer.data.squares import Squares
from trainer.evaluation.answers import predictor
from trainer.packs.onnx_export import predict_in_batches
from trainer.recipe import load_recipe
from trainer.tasks import augment
from trainer.training.fit import Job, fit

SMALL = {"pretrained": False, "input_size": 64, "batch_size": 8}
STAND_INS = {
    "densenet-weighted": "densenet121",
    "densenet-focal": "test_resnet",
    "mobilenet": "mobilenetv2_050",
    "two-step-ensemble": ["test_resnet", "test_efficientnet", "test_convnext"],
    "two-step-swin": "swin_tiny_patch4_window7_224",
}


def analysed(pack, pixels):
    return Analyser(pack).analyse(pixels, Metadata(), force=True)


def test_a_run_learns_and_exports_a_pack_that_the_viewer_opens(learned):
    pack, nih = learned
    pack = open_pack(pack.folder)
    assert pack.card.test["findings"]["Mass"]["auc"] > 0.9
    sick, well = (analysed(pack, film(500, mass)).finding("Mass") for mass in (True, False))
    assert sick.probability > well.probability
    assert b"site-packages" not in pack.read(GRAPH)
    recipe = load_recipe("fast", TINY)
    with pytest.raises(UserError, match="--resume"):
        fit(Job(recipe, [nih]), pack.folder)
    with pytest.raises(UserError, match=r"another .*phases"):
        fit(Job(recipe, [nih]), pack.folder, resume=True)


def test_a_finding_that_training_never_showed_is_left_out_and_the_viewer_says_so(learned, chest):
    pack, _ = learned
    assert pack.card.labels == ["Cardiomegaly", "Mass"]
    assert "This model looks only for: Cardiomegaly, Mass." in analysed(pack, chest).notices


@pytest.mark.parametrize("name", STAND_INS)
def test_each_papers_recipe_runs_and_gives_heatmaps(name, nih, tmp_path, train):
    options = "--data", nih, "--out", tmp_path / "run", "--epochs", 1, "--limit", 16
    status, said = train("fit", name, *options, backbone=STAND_INS[name], **SMALL)
    assert status == 0, said
    pack = open_pack(tmp_path / "run")
    assert [epoch["phase"] for epoch in pack.card.training.history] == [1, 2, 3][: len(load_recipe(name).phases)]
    assert {path.name for path in pack.folder.iterdir()} == {"card.json", "checkpoint.pt", *pack.card.checksums}
    finding = analysed(pack, film(1, True)).finding("Mass")
    assert 0 < finding.probability < 1 and finding.evidence.shape == (2, 2)
    from cxrviewer.analysis.runtimes.on_torch import explain

    for method in FURTHER_METHODS.values():
        heat = explain((pack.folder, pack.checksum), "cpu", film(1, True)[::2, ::2].astype(np.float32), 1, method)
        assert heat.shape == (64, 64) and np.isfinite(heat).all()


def test_the_two_step_method_runs_on_chexpert_and_vindr_merged(tmp_path, train):
    sets = "--data", make_chexpert(tmp_path / "chexpert"), "--data", make_vindr(tmp_path / "vindr")
    options = *sets, "--out", tmp_path / "run", "--epochs", 1
    status, said = train("fit", "two-step-swin", *options, backbone="test_vit", **SMALL)
    assert status == 0 and "lack positives or negatives of Cardiomegaly" in said
    pack = open_pack(tmp_path / "run")
    assert pack.card.labels == ["Aortic_Enlargement", "Effusion"] and pack.card.architecture["organs"] == [2, 1]
    assert analysed(pack, film(1, True)).finding("Aortic_Enlargement").name == "Aortic enlargement"


def test_a_pack_is_tuned_to_local_films_and_keeps_what_they_cannot_teach(learned, tmp_path, train):
    pack, _ = learned
    options = "--data", make_clinic(tmp_path / "clinic", 120), "--out", tmp_path / "run", "--epochs", 1
    assert "--from" in train("fit", "fine-tune", *options)[1]
    assert "ten positives" in train("fit", "fine-tune", *options, "--from", pack.folder)[1]
    status, said = train("fit", "fine-tune", *options, "--from", pack.folder, **{"reading.split": [40, 45, 15]})
    assert status == 0 and "Cardiomegaly has too few positives" in said
    tuned = open_pack(tmp_path / "run")
    assert tuned.card.test["findings"]["Mass"]["auc"] > 0.9
    assert tuned.card.thresholds["Cardiomegaly"] == pack.card.thresholds["Cardiomegaly"]
    before, after = (load_network(each).head.weight for each in (pack, tuned))
    assert 0 < (before - after).abs().max() < 0.01


def test_a_pack_gains_a_finding(nih, tmp_path, train):
    for name in ("train_list.txt", "val_list.txt", "test_list.txt"):
        (nih / name).unlink()
    settings = TINY | {"learning_rate": 8e-3, "reading": {"split": [45, 45, 10]}, "epochs": 12}
    first = fit(Job(load_recipe("fast", settings | {"labels": ["Mass"]}), [nih]), tmp_path / "first")
    options = "--data", nih, "--out", tmp_path / "more", "--from", first.folder
    assert train("fit", "fast", *options, **settings, labels=["Cardiomegaly"])[0] == 0
    card = open_pack(tmp_path / "more").card
    assert card.labels == ["Mass", "Cardiomegaly"] and card.test["mean_auc"] > 0.8


def test_a_student_learns_from_its_teacher_what_the_labels_hide(learned, nih, tmp_path, train):
    table = nih / "Data_Entry_2017_v2020.csv"
    rows = table.read_text().splitlines()
    # In training, the labels call just one film a mass.
    table.write_text("\n".join([*rows[:3], *(row.replace("Mass", "No Finding") for row in rows[3:65]), *rows[65:]]))
    (nih / "BBox_List_2017.csv").unlink()
    options = "fit", "fast", "--data", nih, "--epochs", 14, "--teacher", learned[0].folder
    settings = TINY | {"learning_rate": 8e-3, "teacher_share": 1, "normal_share": 1}
    assert "must have this run's findings" in train(*options, "--out", tmp_path / "no", **settings, labels=["Mass"])[1]
    assert train(*options, "--out", tmp_path / "run", **settings)[0] == 0
    card = open_pack(tmp_path / "run").card
    assert card.test["findings"]["Mass"]["auc"] > 0.9 and card.training.teachers == [learned[0].id]


def test_teachers_see_the_students_pose_without_its_change_of_look(nih, tmp_path):
    def shown(look):
        task, _ = Job(load_recipe("fast", TINY | {"augmentation": {"look": look}}), [nih]).prepare(tmp_path / "cache")
        torch.manual_seed(0)
        return task.batch(np.arange(8), task.recipe.input_size)[:2]

    (to_student, to_teachers), (only_posed, _) = shown(1.0), shown(0.0)
    assert torch.equal(to_teachers, only_posed) and not torch.allclose(to_student, only_posed)


def test_training_cuts_the_chest_as_the_viewer_does_and_boxes_follow(chest, tmp_path):
    picture = np.rot90(np.pad(chest, ((30, 200), (250, 60))))
    save_picture(tmp_path / "film.png", picture)
    squares = Squares(
        [tmp_path / "film.png"], find_pack("fast").input_size, tmp_path / "cache", "chest-square"
    ).filled()
    pack = find_pack("fast")
    finding = analysed(pack, picture).findings[0]
    logits, maps, _ = predictor(pack)(squares[:])
    column = pack.card.labels.index(finding.label)
    chances = finding_probabilities(logits[0], pack.card.labels, pack.card.calibration)
    assert chances[column] == pytest.approx(finding.probability, abs=0.02)
    ((first, last),) = squares.corners(0, [np.array(finding.box) / (picture.shape[::-1] * 2)])
    peak, _ = heatmaps.locate(heatmaps.evidence_of(maps[0, column]))
    assert (first <= peak).all() and (peak <= last).all()


def test_an_ensemble_gives_the_mean_of_its_packs(learned, tmp_path, train):
    first, nih = learned
    second = fit(Job(load_recipe("fast", TINY | {"backbone": "test_resnet", "epochs": 1}), [nih]), tmp_path / "second")
    assert train("ensemble", first.folder, second.folder, "--data", nih, "--out", tmp_path / "both")[0] == 0
    square = film(7, True)[None, ::2, ::2]
    answers = [predictor(pack)(square) for pack in (first, second, open_pack(tmp_path / "both"))]
    for one, other, joined in zip(*answers, strict=True):
        np.testing.assert_allclose(joined, (one + other) / 2, atol=5e-3)

    assert train("ensemble", tmp_path / "both", "--smooth-maps", "--data", nih, "--out", tmp_path / "smooth")[0] == 0
    logits, maps, _ = predictor(open_pack(tmp_path / "smooth"))(square)
    np.testing.assert_allclose(logits, answers[2][0], atol=5e-3)
    bell = np.outer([1, 2, 1], [1, 2, 1])[None, None] / 16
    np.testing.assert_allclose(maps, ndimage.convolve(answers[2][1], bell, mode="nearest"), atol=5e-3)
    _, refusal = train("ensemble", first.folder, "fast", "--data", nih, "--out", tmp_path / "no")
    assert "differ in preprocessing" in refusal

    def without(backbone, *packs):
        return train("ensemble", *packs, "--leave-out", backbone, "--data", nih, "--out", tmp_path / "fewer")

    assert "No pack has resnet18" in without("resnet18", tmp_path / "both")[1]
    assert f"leaves nothing of {second.id}" in without("test_resnet", first.folder, second.folder)[1]
    assert without("test_resnet", tmp_path / "both")[0] == 0
    np.testing.assert_allclose(predictor(open_pack(tmp_path / "fewer"))(square)[1], answers[0][1], atol=5e-3)


def test_in_an_ensemble_each_pack_sees_films_at_its_own_size(learned, tmp_path, train):
    small, nih = learned
    settings = TINY | {"backbone": "test_resnet", "epochs": 1, "input_size": 128}
    large = fit(Job(load_recipe("fast", settings), [nih]), tmp_path / "large")
    assert train("ensemble", small.folder, large.folder, "--data", nih, "--out", tmp_path / "both")[0] == 0
    both, square = open_pack(tmp_path / "both"), film(7, True)[None]
    assert both.input_size == 128
    shrunk = augment.resize(augment.as_batch(square), 64)[:, 0].numpy()
    mean = (predictor(small)(shrunk)[0] + predictor(large)(square)[0]) / 2
    np.testing.assert_allclose(predictor(both)(square)[0], mean, atol=5e-3)


def test_a_shortened_convnext_is_smaller_and_runs_as_trained(nih, tmp_path, train):
    settings = TINY | {"backbone": "convnext_atto", "epochs": 1, "compress_features": True}
    pack = fit(Job(load_recipe("fast", settings | {"last_blocks": 1}), [nih]), tmp_path / "short")
    network = load_network(pack)
    assert len(network.members[0].backbone.stages_3.blocks) == 1
    assert len(pack.read(GRAPH)) < len(pack.read(WEIGHTS)) / 10, "The graph holds a copy of the weights"
    square = film(7, True)[None, ::2, ::2]
    for exported, trained in zip(predictor(pack)(square), predict_in_batches(network, square, 1), strict=True):
        np.testing.assert_allclose(exported, trained, atol=2e-3)
    status, said = train("fit", "fast", "--data", nih, "--out", tmp_path / "other", **TINY, last_blocks=1)
    assert status and "last_blocks is for ConvNeXts" in said


def test_the_gate_and_anatomy_recipes_run(nih, tmp_path):
    mask = np.zeros((128, 128), np.uint8)
    mask[20:100, 20:55], mask[20:100, 75:110], mask[70:105, 50:95] = 1, 2, 3
    for folder in ("views/frontal", "views/lateral", "views/other", "images", "masks"):
        for number in range(5):
            save_picture(tmp_path / folder / f"{number}.png", mask if folder == "masks" else film(number, False))
    (tmp_path / "ctr.csv").write_text("image,ctr\n3.png,0.5\n1.png,\n")
    for name, figure in {"gate": "laterals_declined", "anatomy": "films_given_a_ratio"}.items():
        pack = fit(Job(load_recipe(name, TINY | {"epochs": 1}), [tmp_path], limit=48), tmp_path / name)
        assert pack.task == name and pack.card.test[figure]["of"] == 1


def test_missing_and_unreadable_images_are_listed_before_training(nih, tmp_path, train):
    (nih / "images" / "00000003_000.jpg").write_bytes(b"")
    (nih / "images" / "00000100_000.jpg").unlink()
    status, said = train("fit", "fast", "--data", nih, "--out", tmp_path / "run")
    assert status == 1 and "00000003_000.jpg: The file is empty" in said and "00000100_000.png: The file is mis" in said
    assert not (tmp_path / "run" / "checkpoint.pt").exists()


def test_an_unknown_backbone_is_named(nih, tmp_path, train):
    status, said = train("fit", "fast", "--data", nih, "--out", tmp_path / "run", backbone="no_such_net")
    assert status == 1 and "no_such_net cannot be built" in said


def test_a_setting_that_the_backbone_lacks_is_named(nih, tmp_path, train):
    settings = {"backbone": "densenet121", "drop_path": 0.1}
    status, said = train("fit", "fast", "--data", nih, "--out", tmp_path / "run", **settings)
    assert status == 1 and "densenet121 cannot be built" in said and "drop_path" in said
