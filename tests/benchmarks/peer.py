"""cxrviewer beside TorchXRayVision with pytorch-grad-cam, from a file to 14 scores and 14 maps. On an idle machine:

pip install torchxrayvision
python -m tests.benchmarks.peer
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def peer():
    """What a user would write. Untrained weights take the same time, and need no download."""
    import numpy as np
    import pydicom
    import torch
    import torchxrayvision as xrv
    from PIL import Image
    from pytorch_grad_cam import GradCAM
    from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget

    model = xrv.models.DenseNet(num_classes=14).eval()
    cam, resize = GradCAM(model, [model.features[-1]]), xrv.datasets.XRayResizer(224)

    def analyse(path):
        pixels = pydicom.dcmread(path).pixel_array if path.suffix == ".dcm" else np.asarray(Image.open(path))
        film = xrv.datasets.XRayCenterCrop()(xrv.datasets.normalize(pixels, pixels.max())[None])
        film = torch.from_numpy(resize(film))[None]
        return [cam(film, [ClassifierOutputTarget(index)]) for index in range(14)], cam.outputs

    return analyse


def ours(pack):
    from cxrviewer.analysis.packs.loading import find_pack
    from cxrviewer.analysis.pipeline import Analyser
    from cxrviewer.imaging import Location, read_radiograph

    analyser = Analyser(find_pack(pack))

    def analyse(path):
        film = read_radiograph(Location(path))
        assert analyser.analyse(film.render(), film.metadata).findings

    return analyse


def seconds(function, *arguments, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def run(*arguments):
    subprocess.run([sys.executable, "-m", *arguments], check=True, capture_output=True)


def films(folder):
    import numpy as np
    from PIL import Image
    from pydicom.data import get_testdata_file

    from cxrviewer.imaging import Location, read_radiograph
    from tests.imaging.builders import deepen, dicom, full_window, write

    chest = Image.fromarray(read_radiograph(Location(Path(get_testdata_file("RG1_UNCR.dcm")))).render())
    chest.resize((1024, 1024)).save(folder / "film.png")
    large = write(folder / "film.dcm", dicom(deepen(np.asarray(chest.resize((3000, 3000))), 12), 12, **full_window(12)))
    return {"1024 px PNG": folder / "film.png", "3000 px DICOM": large.path}


def compare(paths):
    theirs, mine = peer(), {pack: ours(pack) for pack in ("default", "fast")}
    for name, path in paths.items():
        per_film = seconds(theirs, path, repeats=3)
        to_start = seconds(run, "tests.benchmarks.peer", "--once", path, repeats=3)
        print(f"{name}, the peer: {1000 * per_film:.0f} ms a film, first answer {to_start:.1f} s")
        for pack, analyse in mine.items():
            film, first = (
                seconds(analyse, path, repeats=31),
                seconds(run, "cxrviewer", "analyze", path, "--model", pack, repeats=5),
            )
            print(f"  {pack}: {1000 * film:.0f} ms ({per_film / film:.0f}x), {first:.2f} s ({to_start / first:.0f}x)")


if __name__ == "__main__":
    if "--once" in sys.argv:
        peer()(Path(sys.argv[-1]))
    else:
        with tempfile.TemporaryDirectory() as temporary:
            compare(films(Path(temporary)))
