"""The GPU path, with torch on the CPU standing in for the GPU."""

import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
import torch

from cxrviewer.analysis.maps import heatmaps
from cxrviewer.analysis.maps.methods import FURTHER_METHODS
from cxrviewer.analysis.packs.loading import ModelError, find_pack, open_pack
from cxrviewer.analysis.pipeline import Analyser
from cxrviewer.analysis.runtimes import devices
from cxrviewer.analysis.runtimes.devices import Device
from cxrviewer.analysis.runtimes.torch_process import TorchFailed
from cxrviewer.cli import dispatch
from cxrviewer.imaging import Metadata
from tests.trainer.made_up_sets import save_picture


@pytest.fixture
def said():
    return []


@pytest.fixture
def device(said):
    with closing(Device(said.append)) as device:
        yield device


def chances(analyser, pixels):
    return {each.label: each.probability for each in analyser.analyse(pixels, Metadata()).findings}


def test_it_starts_on_the_cpu_moves_to_the_gpu_in_batches_and_survives_its_crash(device, said, gpu, chest, analyser):
    films = [np.roll(chest, shift, 1) for shift in range(8)]
    expected, moving = [chances(analyser, film) for film in films], Analyser(find_pack("default"), device)
    gpu.ready.clear()
    device.look_for_gpu()
    assert chances(moving, films[0]) == expected[0] and device.gpu is None
    gpu.ready.set()
    deadline = time.monotonic() + 120
    while not (device.gpu or said) and time.monotonic() < deadline:
        time.sleep(0.05)
    with ThreadPoolExecutor(8) as pool:
        for found, wanted in zip(pool.map(chances, [moving] * 8, films), expected, strict=True):
            assert found == pytest.approx(wanted, abs=0.005) and found != wanted
    assert max(gpu.batches) > 1 and not said

    device.torch._process.kill()
    assert chances(moving, films[1]) == expected[1] and device.gpu is None
    assert said == ["The GPU failed (torch stopped answering). Analysis goes on with the CPU."]


def out_of_memory(outputs):
    raise TorchFailed("CUDA out of memory")


@pytest.mark.parametrize(
    ("fault", "cause", "proven"),
    [
        (out_of_memory, "out of memory", True),
        (lambda outputs: [output * np.nan for output in outputs], "no number", True),
        (lambda outputs: [output + 0.5 for output in outputs], "differ from the CPU's", False),
    ],
)
def test_a_full_or_wrong_gpu_changes_no_answer(device, said, quick_gpu, chest, analyser, fault, cause, proven):
    moving = Analyser(find_pack("default"), device)
    quick_gpu.fault = None if proven else fault
    device.require("cuda")
    assert (device.name == "CUDA") == proven
    quick_gpu.fault = fault
    assert chances(moving, chest) == chances(analyser, chest)
    assert device.name == "CPU" and len(said) == 1 and cause in said[0]


def test_the_command_line_says_that_it_fell_back_and_finishes(quick_gpu, chest, tmp_path, capsys):
    for number in range(20):
        save_picture(tmp_path / f"{number:02}.png", np.roll(chest, number, 1))
    quick_gpu.fault = lambda outputs: out_of_memory(outputs) if len(quick_gpu.batches) > 8 else outputs
    assert dispatch.main(["analyze", str(tmp_path), "--format", "jsonl", "--device", "cuda", "--model", "fast"]) == 0
    out, err = capsys.readouterr()
    records = list(map(json.loads, out.splitlines()))
    assert [(each["path"][-6:], each["status"]) for each in records] == [(f"{n:02}.png", "ok") for n in range(20)]
    assert err.count("goes on with the CPU") == 1


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a CUDA device")
def test_asking_for_an_absent_gpu_says_what_to_install(device, monkeypatch):
    with pytest.raises(ModelError, match="NVIDIA's driver"):
        device.require("cuda")
    monkeypatch.setattr(devices, "has_torch", lambda: False)
    with pytest.raises(ModelError, match=r"gpu extra"):
        device.require("mps")


def test_without_a_driver_torch_is_never_started(device, said, monkeypatch):
    monkeypatch.setattr(devices, "has_gpu_driver", lambda: False)
    device.look_for_gpu()
    device._search.join()
    assert device.torch._process is None and device.name == "CPU" and not said


def test_further_methods_give_finer_maps_that_turn_with_the_film(device, chest, pack_copy):
    analyser = Analyser(open_pack(pack_copy), device)
    mass, turned = (analyser.analyse(film, Metadata()).finding("Mass") for film in (chest, np.rot90(chest)))
    with pytest.raises(ModelError, match="has changed"):
        shutil.copy(find_pack("fast").folder / "card.json", pack_copy)
        analyser.explain(chest, mass, "LayerCAM")
    shutil.copy(find_pack("default").folder / "card.json", pack_copy)
    explained = {method: analyser.explain(chest, mass, method) for method in FURTHER_METHODS}
    assert len({each.evidence.tobytes() for each in explained.values()}) == 3
    assert all(each.evidence.shape == (32, 32) and each.probability == mass.probability for each in explained.values())
    peak, _ = heatmaps.locate(explained["HiResCAM"].evidence)
    assert heatmaps.smooth(mass.evidence, 100)[int(100 * peak[1]), int(100 * peak[0])] > 0.4
    again = np.rot90(analyser.explain(np.rot90(chest), turned, "HiResCAM").evidence, -1)
    assert np.corrcoef(again.ravel(), explained["HiResCAM"].evidence.ravel())[0, 1] > 0.95
