import os

import numpy as np
import onnxruntime
import platformdirs
import pytest

from cxrviewer.analysis.packs.loading import WEIGHTS, ModelError, find_pack, open_pack
from cxrviewer.analysis.preprocess import to_square
from cxrviewer.analysis.runtimes.on_cpu import OnnxRuntime
from cxrviewer.analysis.runtimes.prepared_graphs import MOST_KEPT


@pytest.fixture
def graphs(tmp_path, monkeypatch):
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda *_, **__: tmp_path / "é cache")
    return tmp_path / "é cache" / "graphs"


@pytest.fixture
def start(chest):
    """Loads a pack through the cache, and holds its answers to those that it gives without one."""

    def start(name="fast", task="findings"):
        pack = find_pack(name, task)
        square = to_square(chest, pack.input_size)
        np.testing.assert_equal(OnnxRuntime(pack, cached=True)(square), OnnxRuntime(pack)(square))

    return start


@pytest.mark.parametrize(("name", "task"), [("default", "findings"), ("gate", "gate"), ("anatomy", "anatomy")])
def test_a_second_start_uses_the_kept_graph_and_gives_the_very_same_answers(graphs, start, monkeypatch, name, task):
    start(name, task)
    (kept,) = graphs.iterdir()
    opened, session = [], onnxruntime.InferenceSession
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda *a, **k: opened.append(a[0]) or session(*a, **k))
    start(name, task)
    assert opened[0] == kept
    assert len(opened) == 2


def test_a_kept_graph_with_changed_weights_is_made_again(graphs, start):
    start()
    (kept,) = graphs.iterdir()
    with kept.open("r+b") as file:
        file.seek(kept.stat().st_size // 2)
        file.write(bytes(10_000))
    start()
    assert any(bytes(10_000) not in path.read_bytes() for path in graphs.iterdir())


def test_each_pack_processor_and_runtime_version_gets_its_own_graph(graphs, start, monkeypatch):
    start()
    start("gate", "gate")
    monkeypatch.setattr(np, "show_config", lambda _: {"SIMD Extensions": {"found": ["wider"]}})
    start()
    monkeypatch.setattr(onnxruntime, "__version__", "99")
    start()
    assert len({path.name.split("-")[0] for path in graphs.iterdir()}) == 4


def test_a_cache_that_cannot_be_written_changes_no_answer(graphs, start):
    graphs.parent.write_text("a file in the folder's place")
    start()
    assert not graphs.exists()


def test_the_oldest_graphs_are_dropped(graphs, start):
    graphs.mkdir(parents=True)
    for age in range(MOST_KEPT):
        (graphs / f"{age}.onnx").touch()
        os.utime(graphs / f"{age}.onnx", (age, age))
    start()
    assert len(list(graphs.iterdir())) == MOST_KEPT
    assert not (graphs / "0.onnx").exists()


def test_a_damaged_pack_is_refused_although_its_graph_is_kept(pack_copy):
    OnnxRuntime(open_pack(pack_copy), cached=True)
    (pack_copy / WEIGHTS).write_bytes(b"cut")
    with pytest.raises(ModelError, match="damaged"):
        OnnxRuntime(open_pack(pack_copy), cached=True)
