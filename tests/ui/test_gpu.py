"""The window with the gpu extra, on the real models."""

import numpy as np
import pytest

from cxrviewer.analysis.runtimes.torch_process import TorchFailed
from cxrviewer.review.state import display_options
from tests.trainer.made_up_sets import save_picture


@pytest.fixture
def films(tmp_path, chest):
    for number in range(8):
        save_picture(tmp_path / "films" / f"{number}.png", np.roll(chest, 3 * number, 1))
    return sorted((tmp_path / "films").iterdir())


def fail(answer):
    raise TorchFailed("CUDA out of memory")


def test_the_window_moves_to_the_gpu_and_back(start, settle, quick_gpu, films, qtbot):
    window = settle(start(films[0]))
    assert ", CPU, " in window.model_status.text()
    qtbot.waitUntil(lambda: window.viewer.analyser.device.name == "CUDA", timeout=60_000)
    window.viewer.open(films[1:-1])
    assert ", CPU, " not in settle(window).model_status.text() and max(quick_gpu.batches) > 1
    quick_gpu.fault = fail
    window.viewer.open(films[-1:])
    assert ", CPU, " in settle(window).model_status.text() and window.viewer.selection.shown.analysis.findings
    assert "out of memory" in window.viewer.messages.text


def test_a_further_method_replaces_only_its_own_films_map(start, settle, press, quick_gpu, films, qtbot):
    window = settle(start(*films[:2]))
    view, first = window.viewports.main, window.viewer.selection.shown
    window.viewer.findings.choose(first.analysis.findings[0].label)
    own = view.finding
    quick_gpu.ready.clear()
    press(window, "J")
    assert view.finding is own and view.pane.method_caption == "Grad-CAM, until Grad-CAM++ is ready"
    press(window, "Right")
    window.viewer.findings.choose(own.label)
    quick_gpu.ready.set()
    qtbot.waitUntil(lambda: view.pane.method_caption == "Grad-CAM++", timeout=60_000)
    assert view.finding not in window.viewer.selection.shown.analysis.findings
    assert view.finding is not first.explained(own, "Grad-CAM++")
    assert view.finding.probability == window.viewer.selection.shown.analysis.finding(own.label).probability
    press(window, "4")
    assert {pane.finding for pane in window.viewports.views} <= set(view.shown.analysis.findings)

    quick_gpu.fault = fail
    press(window, "4", "J")
    qtbot.waitUntil(lambda: "LayerCAM could not be computed" in window.viewer.messages.text, timeout=60_000)
    assert view.pane.method_caption == "Grad-CAM" and view.finding in view.shown.analysis.findings


def test_without_torch_the_window_says_what_to_install(start, settle, press, clinic, monkeypatch):
    monkeypatch.setattr(display_options, "has_torch", lambda: False)
    press(window := settle(start(clinic)), "J")
    assert "gpu extra" in window.viewer.messages.text and window.viewer.display.method == "Grad-CAM"
