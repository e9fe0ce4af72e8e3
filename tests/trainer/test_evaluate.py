"""`cxr-train evaluate` and `calibrate`."""

import csv

import numpy as np
import pytest
from sklearn import metrics

from cxrviewer.analysis.packs.loading import WEIGHTS, open_pack
from cxrviewer.cli.dispatch import main as viewer
from tests.trainer.made_up_sets import make_chexpert, make_clinic, save_table


def table(folder):
    return {row["finding"]: row for row in csv.DictReader((folder / "metrics.csv").read_text().splitlines())}


@pytest.fixture
def predictions(tmp_path):
    """For the made-up NIH set, with no skill but a little on masses."""
    chances = np.random.default_rng(0).uniform(0, 0.7, (112, 2)).round(3) + [[0.25 * (n % 2), 0] for n in range(112)]
    rows = ([f"{n:08}_000.png", *row] for n, row in enumerate(chances))
    return save_table(tmp_path / "peer.csv", ["Image Index", "prob_Mass", "prob_Hernia"], *rows), chances[:, 0]


def test_a_tables_figures_are_scikit_learns_and_need_no_images(nih, predictions, tmp_path, train):
    (nih / "images").rename(nih / "away")
    options = "--data", nih, "--out", tmp_path / "out", "--split", "all", "--threshold", 0.5
    assert train("evaluate", predictions[0], *options)[0] == 0
    truth, chances, rows = np.arange(112) % 2, predictions[1], table(tmp_path / "out")
    expected = {
        "auc": metrics.roc_auc_score(truth, chances),
        "average_precision": metrics.average_precision_score(truth, chances),
        "accuracy": metrics.accuracy_score(truth, chances >= 0.5),
        "sensitivity": metrics.recall_score(truth, chances >= 0.5),
        "specificity": metrics.recall_score(truth, chances >= 0.5, pos_label=0),
        "ppv": metrics.precision_score(truth, chances >= 0.5),
        "npv": metrics.precision_score(truth, chances >= 0.5, pos_label=0),
        "f1": metrics.f1_score(truth, chances >= 0.5),
        "prevalence": 0.5,
        "threshold": 0.5,
    }
    assert {name: float(rows["Mass"][name]) for name in expected} == pytest.approx(expected, abs=1e-4)
    assert float(rows["Mass"]["auc_low"]) < expected["auc"] < float(rows["Mass"]["auc_high"])
    assert {rows["Hernia"][name] for name in ("auc", "auc_low", "average_precision", "sensitivity", "ppv", "f1")} == {
        "n/a"
    }


def test_a_pack_is_reported_beside_a_second_model(learned, predictions, tmp_path, train):
    pack, nih = learned
    assert train("evaluate", pack.folder, "--data", nih, "--out", tmp_path, "--against", predictions[0])[0] == 0
    assert float(table(tmp_path)["Mass"]["auc"]) == pack.card.test["findings"]["Mass"]["auc"]
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count("data:image/png") == 3 and {path.stem for path in tmp_path.glob("*.png")} == {
        "roc",
        "loss",
        "reliability",
    }
    assert all(f"<th>{title}</th>" in page for title in ("female", "AP", "under 40", "Peak in the box", "peer"))
    assert "&lt;b&gt;$tiny$" in page and "<b>" not in page


def test_the_viewers_own_csv_is_a_table_of_predictions(learned, tmp_path, train, capsys):
    pack, nih = learned
    viewer(["analyze", str(nih / "images"), "--model", str(pack.folder), "--format", "csv", "--force"])
    (tmp_path / "answers.csv").write_text(capsys.readouterr().out, newline="")
    assert train("evaluate", tmp_path / "answers.csv", "--data", nih, "--out", tmp_path)[0] == 0
    assert table(tmp_path)["Mass"]["films"] == "16"


def test_films_of_one_name_are_told_apart_and_masked_labels_not_counted(tmp_path, train):
    rows = (
        [f"x\\valid\\patient{n:05}\\study1\\view1_frontal.jpg", f"{90 if n % 4 == 1 else 5}%"] for n in range(40, 47)
    )
    options = "--data", make_chexpert(tmp_path / "set"), "--out", tmp_path, "--uncertain", "ignore"
    _, said = train("evaluate", save_table(tmp_path / "p.csv", ["Path", "Pleural Effusion"], *rows), *options)
    assert "nothing for 1 of the 8 films" in said
    assert [table(tmp_path)["Effusion"][name] for name in ("auc", "films", "positives")] == ["1.0", "5", "2"]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([["00000100_000.png", "2.5"]], "line 2: Mass must be a probability"),
        ([["00000100_000.png", "high"]], "line 2: Mass must be a number"),
        ([["00000100_000.png", "0.1"], ["00000100_000.jpg", "0.2"]], "line 2 is also about"),
        ([["other.png", "0.1"]], "no row for any of the 16 films"),
    ],
)
def test_a_wrong_table_is_named(nih, tmp_path, train, rows, cause):
    status, said = train(
        "evaluate", save_table(tmp_path / "p.csv", ["file", "mass"], *rows), "--data", nih, "--out", tmp_path
    )
    assert status == 1 and cause in said and not (tmp_path / "metrics.csv").exists()


def test_the_peers_published_auc(shared_data, tmp_path, train):
    nih = shared_data / "nih"
    assert "mean AUC: 0.836" in train("evaluate", nih / "chexnet_predictions.csv", "--data", nih, "--out", tmp_path)[1]


def test_calibrating_fits_local_rates_and_says_where_positives_are_too_few(learned, tmp_path, train):
    pack, clinic = learned[0], make_clinic(tmp_path / "clinic").parent
    train("evaluate", pack.folder, "--data", clinic, "--out", tmp_path)
    assert table(tmp_path)["Mass"]["films"] == "90"
    status, said = train("calibrate", pack.folder, "--data", clinic, "--out", tmp_path / "local")
    assert status == 0 and "Cardiomegaly has too few positives" in said and "Mass has too few" not in said
    local = open_pack(tmp_path / "local")
    before, after = (each.card.calibration.findings for each in (pack, local))
    assert after["Cardiomegaly"] == before["Cardiomegaly"] and after["Mass"] != before["Mass"]
    assert local.read(WEIGHTS) == pack.read(WEIGHTS) and local.id != pack.id

    # From now on only the films that did not calibrate it may measure it.
    train("evaluate", local.folder, "--data", clinic, "--out", tmp_path)
    assert int(table(tmp_path)["Mass"]["films"]) == 90 - local.card.calibration.films == 27
    assert "already holds a pack" in train("calibrate", pack.folder, "--data", clinic, "--out", pack.folder)[1]
    status, said = train("calibrate", pack.folder, "--data", clinic, "--out", tmp_path / "few", "--limit", 12)
    assert status == 1 and "Too few positives" in said and not (tmp_path / "few").exists()
