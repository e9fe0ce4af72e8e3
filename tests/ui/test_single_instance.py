import os
import socket
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from PySide6.QtWidgets import QApplication

from cxrviewer.review.storage.store import default_path
from cxrviewer.ui import single_instance
from cxrviewer.ui.single_instance import Arrivals, Channel, channel_address
from cxrviewer.ui.widgets import tell

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="sets XDG folders and uses Unix sockets")
REPOSITORY = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def address(monkeypatch, user_folders, qapp):
    # A socket's path must be short, which tmp_path is not.
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("XDG_RUNTIME_DIR", folder)
        yield channel_address(default_path())


@pytest.fixture
def listen(address):
    """Becomes the first launch, and gives the list of what later ones hand over."""
    channel, received = Channel(address), []
    channel.received.connect(received.append)

    def listen():
        assert not channel.hand_over([])
        return received

    yield listen
    channel.close()


@pytest.fixture
def launch():
    processes = []

    def launch(*arguments, **options):
        environment = os.environ | {"PYTHONPATH": str(REPOSITORY)}
        processes.append(subprocess.Popen([sys.executable, "-m", "cxrviewer", *arguments], env=environment, **options))
        return processes[-1]

    yield launch
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def hand_over(qtbot, launch):
    def hand_over(paths, **options):
        second = launch(*paths, **options)
        qtbot.waitUntil(lambda: second.poll() is not None, timeout=60_000)
        return second.returncode == 0

    return hand_over


def test_a_second_launch_hands_over_its_relative_paths_and_leaves(listen, hand_over, tmp_path):
    received, names = listen(), ["a film.dcm", "胸\n部.dcm", os.fsdecode(b"\xff.dcm")]
    assert hand_over(names, cwd=tmp_path)
    assert received == [[tmp_path / name for name in names]]


def test_launches_at_one_moment_leave_one_window(qtbot, launch):
    launches = [launch() for _ in range(3)]
    qtbot.waitUntil(lambda: [process.poll() for process in launches].count(0) == 2, timeout=60_000)
    assert [process.poll() for process in launches].count(None) == 1


def test_the_next_launch_takes_over_after_kill_9(qtbot, address, launch, listen, hand_over, tmp_path):
    first = launch()
    qtbot.waitUntil(Path(address).is_socket, timeout=60_000)
    first.kill()
    first.wait()
    assert Path(address).is_socket()
    received = listen()
    assert hand_over([tmp_path])
    assert received == [[tmp_path]]


def test_the_channel_is_closed_to_other_users(address, listen):
    listen()
    for path in (Path(address), Path(address).parent):
        assert not path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)


def test_another_data_folder_or_screen_has_its_own_window(address, tmp_path, monkeypatch):
    assert channel_address(default_path()) == address
    assert channel_address(tmp_path / "reviews.sqlite") != address
    monkeypatch.setenv("DISPLAY", "another")
    assert channel_address(default_path()) != address


def test_a_long_list_gets_past_silent_and_garbled_callers(address, listen, hand_over, tmp_path):
    received, paths = listen(), [tmp_path / f"{number}.dcm" for number in range(5_000)]
    with socket.socket(socket.AF_UNIX) as silent, socket.socket(socket.AF_UNIX) as garbled:
        for caller, words in ((silent, b'["half'), (garbled, b"\xff[1\n")):
            caller.connect(address)
            caller.sendall(words)
        assert hand_over(paths)
    assert received == [paths]


def test_a_window_that_does_not_answer_is_given_up_on(address, listen, monkeypatch):
    monkeypatch.setattr(single_instance, "PATIENCE_MS", 100)
    listen()
    assert not Channel(address).hand_over([])


def test_the_film_stays_until_a_dialog_is_closed(qtbot, start, settle, clinic):
    window = settle(start(clinic / "1.dcm"))
    before = window.viewer.selection.shown
    tell(window, "About this film")
    Arrivals(window).take([clinic / "2.dcm"])
    qtbot.wait(300)
    assert settle(window).viewer.selection.shown is before
    QApplication.activeModalWidget().accept()
    qtbot.waitUntil(lambda: window.viewer.selection.shown is not before)
    assert settle(window).viewer.selection.shown.film.location.path == clinic / "2.dcm"


def test_a_launch_without_paths_brings_the_window_back(qtbot, start, settle, clinic):
    window = settle(start(clinic / "1.dcm"))
    before = window.viewer.selection.shown
    window.showMinimized()
    Arrivals(window).take([])
    qtbot.wait(300)
    assert not window.isMinimized()
    assert window.viewer.selection.shown is before


def test_the_file_open_event_of_macos_is_passed_on():
    script = """
from PySide6.QtGui import QFileOpenEvent
from cxrviewer.ui.application import Application
application = Application([])
application.asked_to_open.connect(lambda paths: print(*paths))
application.sendEvent(application, QFileOpenEvent("/films/a.dcm"))
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=REPOSITORY, text=True) == "/films/a.dcm\n"
