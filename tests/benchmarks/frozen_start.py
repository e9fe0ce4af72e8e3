"""Times the frozen application from process start to its first film on screen, beside a bare script.

python -m tests.benchmarks.frozen_start [FILM.dcm ...] [--program dist/cxrviewer/cxrviewer] [--repeats 7]

Both draw on one Xvfb screen and are judged by its pixels. The default films are the sample, which is JPEG 2000,
and an uncompressed copy of it.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from pydicom import dcmread

from cxrviewer import SAMPLE_FILM

WIDTH, HEIGHT = 1366, 768
GOAL = 1.5
BARE_SCRIPT = f"""
import sys
import PySide6.QtWidgets, pyqtgraph, pydicom
application = PySide6.QtWidgets.QApplication([])
window = pyqtgraph.GraphicsLayoutWidget(size=({WIDTH}, {HEIGHT}))
view = window.addViewBox(lockAspect=True, invertY=True)
view.addItem(pyqtgraph.ImageItem(pydicom.dcmread(sys.argv[1]).pixel_array, axisOrder="row-major"))
window.show()
application.exec()
"""


@contextmanager
def screen(folder):
    """The display's name, and a live view of its middle. Xvfb's own memory is read, so watching costs little."""
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", f"{WIDTH}x{HEIGHT}x24", "-fbdir", folder, "-noreset"]
    with subprocess.Popen([*command, "-nolisten", "tcp"], stdout=subprocess.PIPE, text=True) as server:
        try:
            display = f":{server.stdout.readline().strip()}"
            pixels = np.memmap(folder / "Xvfb_screen0", mode="r")[-4 * WIDTH * HEIGHT :].reshape(HEIGHT, WIDTH, 4)
            yield display, pixels[200:560:12, 500:820:12, 1]
        finally:
            server.terminate()


def shows_film(middle):
    """Neither an empty window nor text has so many pixels lit in so many greys."""
    lit = middle[middle > 50]
    return lit.size > middle.size / 4 and np.unique(lit).size > 30


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("The screen did not change as expected.")
        time.sleep(0.004)


def seconds_to_film(command, display, middle):
    wait_until(lambda: not middle.any())
    with tempfile.TemporaryDirectory() as home:
        folders = dict.fromkeys(("XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR"), home)
        environment = os.environ | folders | {"DISPLAY": display, "QT_QPA_PLATFORM": "xcb"}
        started = time.perf_counter()
        with subprocess.Popen(command, env=environment) as process:
            try:
                wait_until(lambda: shows_film(middle))
                return time.perf_counter() - started
            finally:
                process.kill()


def default_films(folder):
    film = dcmread(SAMPLE_FILM)
    film.decompress()
    film.save_as(folder / "uncompressed.dcm")
    return [SAMPLE_FILM, folder / "uncompressed.dcm"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("films", nargs="*", type=Path)
    parser.add_argument("--program", type=Path, default=Path("dist/cxrviewer/cxrviewer"))
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    print(f"Median of {options.repeats} starts in turn, after one that fills the caches. The goal is {GOAL}x or less.")
    with tempfile.TemporaryDirectory() as folder, screen(Path(folder)) as (display, middle):
        for film in options.films or default_films(Path(folder)):
            commands = [options.program.absolute(), film], [sys.executable, "-c", BARE_SCRIPT, film]
            rounds = [[seconds_to_film(c, display, middle) for c in commands] for _ in range(options.repeats + 1)]
            frozen, bare = map(statistics.median, zip(*rounds[1:], strict=True))
            print(f"{film.name:20} frozen {frozen:5.2f} s   bare script {bare:5.2f} s   {frozen / bare:.2f}x")


if __name__ == "__main__":
    main()
