import csv
import io
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score

from cxrviewer import SAMPLE_FILM, __version__
from cxrviewer.analysis.packs.loading import WEIGHTS, find_pack
from cxrviewer.analysis.vocabulary import usual_labels
from cxrviewer.cli.dispatch import main
from cxrviewer.imaging import Location, read_radiograph
from trainer.data import read_data
from trainer.recipe import Reading


@pytest.fixture
def run(capsys):
    def run(*arguments):
        status = main(list(map(str, arguments)))
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def folder(tmp_path, chest):
    folder = tmp_path / "films"
    folder.mkdir()
    (folder / "a cut.dcm").write_bytes(SAMPLE_FILM.read_bytes()[:90_000])
    Image.fromarray(chest).save(folder / "b chest.png")
    Image.new("L", (300, 200), 90).save(folder / "c blank.png")
    (folder / "notes.txt").write_text("not a film")
    return folder


def lines(output):
    return [json.loads(line) for line in output.splitlines()]


def test_a_bad_file_is_named_and_the_batch_goes_on(run, folder, chest):
    status, output, progress = run("analyze", folder, "--format", "jsonl")
    cut, film, blank = lines(output)
    assert (status, cut["status"], film["status"], blank["status"]) == (1, "error", "ok", "declined")
    assert cut["reason"] and blank["reason"] and not cut["findings"] and not blank["findings"]
    assert (film["height"], film["width"], film["reason"], film["model"]) == (*chest.shape, None, "default")
    assert sorted(film["findings"]) == sorted(find_pack("default").card.labels)
    for finding in film["findings"].values():
        (x, y, width, height), peak = finding["box"], finding["peak"]
        assert 0 <= x <= peak[0] < x + width <= film["width"] and 0 <= y <= peak[1] < y + height <= film["height"]
    assert "3/3" in progress and "passed over 1" in progress


def test_a_declined_image_is_no_error_and_can_be_forced(run, folder):
    assert run("analyze", folder / "c blank.png")[0] == 0
    (forced,) = lines(run("analyze", folder / "c blank.png", "--force", "--format", "jsonl")[1])
    assert forced["status"] == "ok" and forced["forced"] and "blank" in forced["notices"][0]


@pytest.mark.parametrize("name", ["absent.dcm", "."])
def test_a_path_without_films_is_an_error(run, tmp_path, name):
    status, output, _ = run("analyze", tmp_path / name, "--format", "jsonl")
    assert status == 1 and lines(output)[0]["status"] == "error"


def test_the_formats_agree_and_keep_names_as_text(run, folder, monkeypatch):
    monkeypatch.chdir(folder)
    name = '=1+1,"胸"\x1b[2J.png'
    shutil.copy("b chest.png", name)
    (record,) = lines(run("analyze", name, "--format", "jsonl")[1])
    (row,) = csv.DictReader(io.StringIO(run("analyze", name, "--format", "csv")[1]))
    table = run("analyze", name)[1]
    assert (record["path"], row["path"]) == (name, f"'{name}")
    assert float(row["Mass"]) == record["findings"]["Mass"]["probability"]
    assert f"{float(row['Mass']):.0%}" in table and "\x1b" not in table and "not a medical device" in table


def test_a_damaged_pack_gives_no_score(run, pack_copy):
    (pack_copy / WEIGHTS).write_bytes((pack_copy / WEIGHTS).read_bytes()[:-2] + b"\1\1")
    status, output, message = run("analyze", SAMPLE_FILM, "--model", pack_copy)
    assert (status, output) == (1, "") and "checksum" in message
    assert run("models", pack_copy)[0] == 1


def test_an_absent_device_says_what_to_install(run):
    if sys.platform == "darwin":
        pytest.skip("a Mac may have the device")
    status, output, message = run("analyze", SAMPLE_FILM, "--device", "mps")
    assert (status, output) == (1, "") and "Install" in message


def test_render_writes_the_default_rendering_and_the_overlay(run, tmp_path):
    out, rendering = tmp_path / "out.png", read_radiograph(Location(SAMPLE_FILM)).render()
    assert run("render", SAMPLE_FILM, "--out", out)[0] == 0
    assert np.array_equal(np.asarray(Image.open(out)), rendering)
    assert run("render", SAMPLE_FILM, "--out", out, "--overlay", "mass")[0] == 0
    x, y = lines(run("analyze", SAMPLE_FILM, "--format", "jsonl")[1])[0]["findings"]["Mass"]["peak"]
    picture = np.asarray(Image.open(out)).astype(int)
    assert picture[y, x, 0] - picture[y, x, 2] > 50 and np.ptp(picture[-5, -5]) == 0


def test_render_never_writes_over_a_film(run, folder):
    film = folder / "b chest.png"
    before = film.read_bytes()
    assert run("render", film, "--out", film)[0] == run("render", SAMPLE_FILM, "--out", film)[0] == 1
    assert film.read_bytes() == before


@pytest.mark.parametrize(
    ("name", "finding", "cause"),
    [
        ("c blank.png", "Mass", "blank"),
        ("b chest.png", "Gout", "no finding Gout"),
        ("notes.txt", "Mass", "not a DICOM"),
    ],
)
def test_render_says_why_not(run, folder, name, finding, cause):
    status, _, message = run("render", folder / name, "--out", folder / "out.png", "--overlay", finding)
    assert status == 1 and cause in message and not (folder / "out.png").exists()


def test_models_lists_each_packs_figures(run):
    status, output, _ = run("models")
    assert status == 0 and f"{find_pack('default').card.test['mean_auc']:.3f}" in output
    assert "gate:" in output and "anatomy:" in output


def test_version(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out == f"cxrviewer {__version__}\n"


def test_analysis_needs_no_torch_or_qt_and_leaves_no_telemetry(tmp_path):
    script = "import sys, cxrviewer.cli.dispatch as c; c.main(sys.argv[1:]);"
    script += "print({'torch', 'PySide6'} & set(sys.modules))"
    command = [sys.executable, "-c", script, "analyze", SAMPLE_FILM]
    output = subprocess.run(command, env={"HOME": str(tmp_path)}, capture_output=True, text=True, check=True).stdout
    assert "Mass" in output and output.endswith("set()\n")
    written = {path.parent.relative_to(tmp_path).parts[-2:] for path in tmp_path.rglob("*") if path.is_file()}
    assert written == {("cxrviewer", "graphs")}


def test_the_viewer_does_as_well_on_test_films_as_the_card_says(run, shared_data):
    films = read_data([shared_data / "nih"], Reading()).splits["test"][::4]
    records = lines(
        run("analyze", *(film.path for film in films), "--format", "jsonl", "--force", "--model", "fast")[1]
    )
    labels = [[label in film.findings for label in usual_labels()] for film in films]
    scores = [[record["findings"][label]["probability"] for label in usual_labels()] for record in records]
    figures = find_pack("fast").card.test["findings"]
    assert roc_auc_score(labels, scores) == pytest.approx(
        np.mean([figures[label]["auc"] for label in usual_labels()]), abs=0.04
    )
    assert np.mean([record["forced"] for record in records]) < 0.02
