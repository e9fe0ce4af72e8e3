"""The real program on a real X server, driven from outside."""

import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import ImageGrab

from cxrviewer import SAMPLE_FILM
from cxrviewer.review.storage.database import Database
from cxrviewer.review.storage.store import Store


@pytest.fixture
def display():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Debian's xvfb and xdotool")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1366x768x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def test_the_sample_shows_with_heat_and_a_verdict_outlives_kill_9(display, user_folders):
    environment = os.environ | {"DISPLAY": display, "QT_QPA_PLATFORM": "xcb"}

    def screen():
        return np.asarray(ImageGrab.grab(xdisplay=display)).astype(int)

    def heat():
        return (np.ptp(screen()[100:600, 300:800], axis=2) > 40).mean()

    def press(key):
        subprocess.run(["xdotool", "mousemove", "600", "400", "key", key], env=environment, check=True)

    with subprocess.Popen([sys.executable, "-m", "cxrviewer", SAMPLE_FILM], env=environment) as application:
        try:
            eventually(lambda: heat() > 0)
            press("c")
            eventually(lambda: heat() > 0.01)
            press("h")
            eventually(lambda: heat() == 0)
            assert screen()[100:600, 300:800].std() > 30
            press("v")
            time.sleep(1)
            for key in ("r", "i", "b", "Return"):
                press(key)
            eventually(lambda: (np.abs(screen() - [0x6F, 0xD3, 0xB0]).max(2) < 40).sum() > 20)
        finally:
            application.kill()
    store = Store(Database(user_folders / "data" / "cxrviewer" / "reviews.sqlite"))
    ((_, read),) = store.reads(store.sessions()[0].id).values()
    assert read.report.section("impression") == "Rib fracture."
