"""Whole runs, on made-up sets that a tiny network learns in seconds."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from cxrviewer.analysis.analyser import Analyser
from cxrviewer.analysis.findings import NIH_FINDINGS
from cxrviewer.analysis.packs import GRAPH, open_pack
from cxrviewer.imaging import Metadata
from tests.imaging.builders import phantom
from trainer import loop
from trainer.cli import main
from trainer.errors import TrainingError
from trainer.fit import fit
from trainer.nih import COLUMNS, read_nih
from trainer.recipe import BUILT_IN, load_recipe

TINY = {"backbone": "test_efficientnet", "pretrained": False, "frozen": [], "width": 16, "batch_size": 16}
FINDINGS = replace(load_recipe("default"), **TINY, input_size=64, training_sizes=[64], epochs=14, learning_rate=8e-3)


def film(number, mass):
    pixels = phantom(128, 128, number)
    pixels[40:70, 22:52] = 255 if mass else pixels[40:70, 22:52]
    return pixels


@pytest.fixture
def nih(tmp_path):
    folder = tmp_path / "nih"
    (folder / "images").mkdir(parents=True)
    names = [f"{number:08}_000.png" for number in range(96)]
    rows = [[name, "Mass" if n % 2 else "No Finding", n, n, "F", "PA"] for n, name in enumerate(names)]
    with (folder / "Data_Entry_2017_v2020.csv").open("w", newline="") as table:
        csv.writer(table).writerows([COLUMNS, *rows])
    for number, name in enumerate(names):
        Image.fromarray(film(number, number % 2)).save((folder / "images" / name).with_suffix(".jpg"))
    for split, members in {"train": names[:64], "val": names[64:80], "test": names[80:]}.items():
        (folder / f"{split}_list.txt").write_text("\n".join(members))
    boxes = [f"{name},Mass,176,320,240,240" for name in names[1::4] + names[83::4]]
    (folder / "BBox_List_2017.csv").write_text("\n".join(["Image Index,Finding Label,Bbox [x,y,w,h],,,", *boxes]))
    return folder


def test_a_run_learns_and_exports_a_pack_that_the_viewer_opens(nih, tmp_path):
    fit(FINDINGS, nih, tmp_path / "run")
    pack = open_pack(tmp_path / "run")
    figures = pack.card["test"]["findings"]
    assert figures["Mass"]["auc"] > 0.9 and figures["Hernia"]["auc"] is None
    analyser = Analyser(pack)
    sick, well = (analyser.analyse(film(500, mass), Metadata(), force=True) for mass in (True, False))
    assert len(sick.findings) == len(NIH_FINDINGS) and len(well.findings) == len(NIH_FINDINGS)
    assert b"site-packages" not in pack.read(GRAPH)
    with pytest.raises(TrainingError, match="--resume"):
        fit(FINDINGS, nih, tmp_path / "run")
    with pytest.raises(TrainingError, match="another epochs"):
        fit(replace(FINDINGS, epochs=3), nih, tmp_path / "run", resume=True)


def test_a_run_that_was_stopped_ends_as_an_unbroken_one_does(nih, tmp_path, monkeypatch):
    recipe, learn, steps = replace(FINDINGS, epochs=2), loop._learn, iter(range(5, -99, -1))
    unbroken = fit(recipe, nih, tmp_path / "unbroken")
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop, "_learn", lambda *arguments: learn(*arguments) + 0 / next(steps))
    with pytest.raises(ZeroDivisionError):
        fit(recipe, nih, tmp_path / "stopped")
    assert fit(recipe, nih, tmp_path / "stopped", resume=True).card["checksums"] == unbroken.card["checksums"]


def test_the_gate_and_anatomy_recipes_run(nih, tmp_path):
    mask = np.zeros((128, 128), np.uint8)
    mask[20:100, 20:55], mask[20:100, 75:110], mask[70:105, 50:95] = 1, 2, 3
    for folder in ("views/frontal", "views/lateral", "views/other", "images", "masks"):
        (tmp_path / folder).mkdir(parents=True)
        for number in range(5):
            Image.fromarray(mask if folder == "masks" else film(number, False)).save(
                tmp_path / folder / f"{number}.png"
            )
    (tmp_path / "ctr.csv").write_text("image,ctr\n3.png,0.5\n1.png,\n")
    for name, figure in {"gate": "laterals_declined", "anatomy": "films_given_a_ratio"}.items():
        recipe = replace(load_recipe(name), **TINY, input_size=64, training_sizes=[64], epochs=1)
        pack = fit(recipe, tmp_path, tmp_path / name, limit=48)
        assert pack.task == name and pack.card["test"][figure]["of"] == 1


def test_a_patient_in_two_splits_stops_the_run(nih):
    with (nih / "test_list.txt").open("a") as names:
        names.write("\n00000007_000.png")
    with pytest.raises(TrainingError, match=r"both train and test: 7$"):
        read_nih(nih)


def test_missing_and_unreadable_images_are_named_before_training(nih, tmp_path, capsys):
    command = ["fit", "default", "--data", str(nih), "--out", str(tmp_path / "run")]
    (nih / "images" / "00000003_000.jpg").write_bytes(b"")
    assert main(command) == 1 and "00000003_000.jpg: The file is empty" in capsys.readouterr().err
    (nih / "images" / "00000003_000.jpg").unlink()
    assert main(command) == 1 and "no image file: 00000003_000" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "cause"), [("epochs = 0", "epochs"), ('epochs = "3"', "epochs"), ("epoch = 3", "epoch")]
)
def test_a_wrong_recipe_is_named(tmp_path, change, cause):
    text = (BUILT_IN / "default.toml").read_text().replace("epochs = 12", change)
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(TrainingError, match=cause):
        load_recipe(str(tmp_path / "mine.toml"))


def test_recipes_are_listed(capsys):
    assert main(["recipes"]) == 0 and "MobileNetV2" in capsys.readouterr().out
