import shutil
import subprocess
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pydicom.data import get_testdata_file

from tests.imaging.builders import phantom, read_bytes


@pytest.fixture(autouse=True)
def _faulty_on_purpose():
    warnings.filterwarnings("ignore", module=r"pydicom\.|PIL\.")


@pytest.fixture(scope="session")
def film():
    pixels = phantom()
    pixels.flags.writeable = False
    return pixels


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Outlives a test, as a fixture that hypothesis uses must."""
    return tmp_path_factory.mktemp("files")


@pytest.fixture(scope="module")
def read(folder):
    """A file's bytes -> its Radiograph."""
    return partial(read_bytes, folder)


@pytest.fixture(scope="session")
def sample():
    """The path of one of the files that come with pydicom and pydicom-data."""
    return lambda name: Path(get_testdata_file(name, download=False))


@pytest.fixture
def dcmtk(tmp_path):
    """What DCMTK draws for a file, without its overlays."""
    if not shutil.which("dcmj2pnm"):
        pytest.skip("DCMTK is not installed")

    def draw(path, *options, tool="dcmj2pnm"):
        overlays = [] if "+O" in options else ["-O"]
        subprocess.run([tool, "-q", *overlays, *options, path, tmp_path / "dcmtk.pgm"], check=True)
        with Image.open(tmp_path / "dcmtk.pgm") as image:
            return np.asarray(image.convert("L"))

    return draw
