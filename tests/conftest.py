import os
import shutil
from pathlib import Path

import numpy as np
import platformdirs
import pytest
from hypothesis import settings
from PIL import Image

from cxrviewer import SAMPLE_FILM
from cxrviewer.analysis.packs.loading import BUNDLED
from cxrviewer.imaging import Location, read_radiograph
from tests.stand_in_gpu import StandInGpu

os.environ["QT_QPA_PLATFORM"] = "offscreen"
if "PYTEST_XDIST_WORKER" in os.environ:
    # Each worker has one core, and threads that wait for another's slow them all.
    os.environ["OMP_NUM_THREADS"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real radiographs in ../shared/data are absent")
    return folder


@pytest.fixture(scope="session", autouse=True)
def user_cache(tmp_path_factory):
    """One for all tests, as each would otherwise write the prepared graphs again."""
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(platformdirs, "user_cache_path", lambda *_, **__: folder / "cxrviewer")
        patch.setenv("XDG_CACHE_HOME", str(folder))
        yield


@pytest.fixture(autouse=True)
def user_folders(tmp_path_factory, monkeypatch):
    """No test touches the user's own reviews or logs."""
    home = tmp_path_factory.mktemp("home")
    for kind in ("data", "log"):
        monkeypatch.setattr(platformdirs, f"user_{kind}_path", lambda *_, kind=kind, **__: home / kind / "cxrviewer")
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "data"))
    monkeypatch.setenv("XDG_STATE_HOME", str(home / "log"))
    return home


@pytest.fixture(scope="session")
def chest():
    """The sample film's rendering at a quarter of its size: a PA chest with masses in both lungs."""
    return np.asarray(Image.fromarray(read_radiograph(Location(SAMPLE_FILM)).render()).reduce(4))


@pytest.fixture
def pack_copy(tmp_path):
    return shutil.copytree(BUNDLED / "default", tmp_path / "packs" / "copy")


@pytest.fixture
def gpu(monkeypatch):
    return StandInGpu(monkeypatch, own_process=True)


@pytest.fixture
def quick_gpu(monkeypatch):
    return StandInGpu(monkeypatch, own_process=False)
