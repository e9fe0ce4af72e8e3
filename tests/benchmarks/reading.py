"""How fast a film opens and a folder is scanned. Run by hand on an idle machine:

python -m tests.benchmarks.reading
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import imagecodecs
import numpy as np
from pydicom import dcmread, uid
from pydicom.data import get_testdata_file
from pydicom.pixels import apply_modality_lut, apply_voi_lut, get_decoder, pixel_array

from cxrviewer.imaging import Found, Location, read_radiograph, scan
from tests.imaging.builders import dicom, difference, phantom, write

SIDE = 3000
REPEATS = 9

# With these three names this module is a pydicom decoder plugin. It lends pydicom our own codec, the fastest there
# is for it, so that the comparison is of the pipelines alone.
DECODER_DEPENDENCIES = {uid.JPEGLosslessSV1: ("imagecodecs",)}


def is_available(syntax):
    return syntax in DECODER_DEPENDENCIES


def decode_frame(frame, runner):
    return imagecodecs.jpeg8_decode(frame).tobytes()


def nine_megapixel_film():
    """A real chest, tiled rather than enlarged so that it keeps the noise that a codec pays for."""
    chest = pixel_array(get_testdata_file("RG1_UNCR.dcm", download=False)) >> 3
    return np.ascontiguousarray(np.tile(chest, (2, 2))[:SIDE, :SIDE])


def ours(path):
    return read_radiograph(Location(path)).render()


def pydicom_three_calls(path):
    dataset = dcmread(path)
    plugin = "imagecodecs" if dataset.file_meta.TransferSyntaxUID.is_compressed else ""
    return apply_voi_lut(apply_modality_lut(pixel_array(dataset, decoding_plugin=plugin), dataset), dataset)


def pydicom_to_8_bits(path):
    return (pydicom_three_calls(path) * (255 / 4095)).astype(np.uint8)


def median_milliseconds(functions, path):
    """Taken in turns, so that a change in the machine's load falls on all alike."""
    times = {function: [] for function in functions}
    for _ in range(REPEATS):
        for function in functions:
            start = time.perf_counter()
            function(path)
            times[function].append(1000 * (time.perf_counter() - start))
    return [statistics.median(times[function]) for function in functions]


def time_opening(folder):
    get_decoder(uid.JPEGLosslessSV1).add_plugin("imagecodecs", (__name__, "decode_frame"))
    film = nine_megapixel_film()
    transforms = {"RescaleSlope": 1, "RescaleIntercept": 0, "WindowCenter": 1900, "WindowWidth": 3700}
    print(f"{SIDE} x {SIDE}, 12 bits, from the file to 8-bit grey levels; median of {REPEATS}")
    for name, syntax in {"uncompressed": uid.ExplicitVRLittleEndian, "lossless JPEG": uid.JPEGLosslessSV1}.items():
        path = write(folder / "film.dcm", dicom(film, 12, syntax, **transforms)).path
        assert difference(ours(path), pydicom_to_8_bits(path)) <= 1
        mine, whole, calls = median_milliseconds([ours, pydicom_to_8_bits, pydicom_three_calls], path)
        print(
            f"  {name}: {mine:.0f} ms; pydicom {whole:.0f} ms ({whole / mine:.1f}x),"
            f" or {calls:.0f} ms ({calls / mine:.1f}x) if it stops at floats"
        )


def time_scanning(folder):
    template = dicom(phantom(), SOPInstanceUID="2.25.900000000")
    script = "import pathlib, sys; from cxrviewer.imaging import scan; next(scan([pathlib.Path(sys.argv[1])]))"
    print("Scanning one folder of DICOM files")
    for count in (1_000, 10_000):
        for number in range(count):
            write(folder / f"IM{number:05}", template.replace(b"2.25.900000000", b"2.25.9%08d" % number))
        start = time.perf_counter()
        arrivals = [time.perf_counter() - start for row in scan([folder]) if isinstance(row, Found)]
        assert len(arrivals) == count
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", script, folder], check=True)
        print(
            f"  {count} files: {arrivals[-1]:.2f} s, {1000 * arrivals[-1] / count:.2f} ms a file; first row after"
            f" {1000 * arrivals[0]:.0f} ms, or {1000 * (time.perf_counter() - start):.0f} ms in a new process"
        )


if __name__ == "__main__":
    for benchmark in (time_opening, time_scanning):
        with tempfile.TemporaryDirectory() as temporary:
            benchmark(Path(temporary))
