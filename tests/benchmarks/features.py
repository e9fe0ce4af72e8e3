"""Each command and each of the window's actions, on 1 film and on 1,000. On an idle machine:

python -m tests.benchmarks.features commands [MODEL [FILMS]]
QT_QPA_PLATFORM=xcb xvfb-run -s "-screen 0 1366x768x24" python -m tests.benchmarks.features window [MODEL [FILMS]]
"""

import os
import sys
import tempfile
import time
from pathlib import Path

from PySide6.QtWidgets import QApplication

from cxrviewer.ui.actions import MENUS
from cxrviewer.ui.application import open_window, tune_interpreter
from cxrviewer.ui.theme import apply_theme
from tests.benchmarks.peer import run, seconds
from tests.benchmarks.window import pause, wait, write_studies

SIDE = 1024
# These end the run, empty the worklist, or wait for a person in one of the system's own dialogs.
NOT_TIMED = {"quit", "close_all", "rescan", "open_files", "open_folder", "open_sample", "reader", "export_labels"}
NOT_TIMED |= {"templates", "split", "join", "unblind"}


def time_commands(folder, model, count):
    many = write_studies(folder / "films", SIDE, count)
    one, out = min(many.iterdir()), folder / "out"
    commands = {"analyze": ["analyze", "--format", "jsonl"]}
    commands |= {
        kind: ["export", "--as", kind, "--out", out, "--overwrite"] for kind in ("csv", "pdf", "sr", "sc", "gsps")
    }
    for name, command in commands.items():
        times = [seconds(run, "cxrviewer", *command, path, "--model", model, repeats=1) for path in (one, many)]
        print(f"{name}: {times[0]:.2f} s for 1, {times[1]:.0f} s for {count}", flush=True)
    render = ["render", one, "--out", folder / "film.png", "--model", model]
    overlay = [*render, "--overlay", "Mass"]
    singles = {
        "models": ["models"],
        "render": render,
        "overlay": overlay,
        "LayerCAM": [*overlay, "--method", "LayerCAM"],
    }
    for name, command in singles.items():
        print(f"{name}: {seconds(run, 'cxrviewer', *command, repeats=1):.2f} s", flush=True)


def time_window(folder, model, count):
    os.environ["XDG_DATA_HOME"] = str(folder)
    films, window = write_studies(folder / "films", SIDE, count), open_window([])
    viewer = window.viewer
    tune_interpreter()
    viewer.sessions.rename_reader("Reader")
    viewer.analyser.choose(model)
    for name, begin in {
        "opened": lambda: viewer.open([films]),
        "reopened": lambda: viewer.resume(viewer.sessions.current),
    }.items():
        start = time.perf_counter()
        begin()
        held = wait(
            lambda: (
                viewer.selection.shown
                and viewer.selection.shown.analysis
                and not (viewer.index.scans or viewer.queue.left)
            )
        )
        took = time.perf_counter() - start
        print(f"{count} {name} and analysed in {took:.1f} s; UI thread held {1000 * held.max():.0f} ms")
    for method in ("LayerCAM", "Grad-CAM++", "HiResCAM", "Grad-CAM"):
        start = time.perf_counter()
        window.commands.trigger(method)
        held = wait(lambda method=method: window.viewports.main.pane.method_caption == method)
        print(f"  {method} in {time.perf_counter() - start:.2f} s; UI thread held {1000 * held.max():.0f} ms")
    actions = [action.id for menu in MENUS.values() for action in menu if action and action.id not in NOT_TIMED]
    times = {
        action: longest_hold(window, action) for action in actions if "CAM" not in action and action != "next_method"
    }
    slowest = sorted(times, key=times.get, reverse=True)
    print(f"  {len(times)} actions: median {1000 * times[slowest[len(slowest) // 2]]:.0f} ms; slowest", end=" ")
    print(", ".join(f"{action} {1000 * times[action]:.0f}" for action in slowest[:6]), flush=True)
    window.close()


def longest_hold(window, action):
    start = time.perf_counter()
    window.commands.trigger(action)
    direct, end = time.perf_counter() - start, time.perf_counter() + (1.2 if action == "packs" else 0.15)
    held = wait(lambda: time.perf_counter() > end)
    for widget in QApplication.topLevelWidgets():
        if widget is not window and widget.isVisible():
            widget.close()
    pause(0.02)
    return max(direct + held[0], held.max())


if __name__ == "__main__":
    part, model, count = [*sys.argv[1:], *["commands", "default", "1000"][len(sys.argv) - 1 :]]
    if part == "window":
        application = QApplication([])
        application.setQuitOnLastWindowClosed(False)
        apply_theme(application)
    for films in (1, int(count)) if part == "window" else (int(count),):
        with tempfile.TemporaryDirectory() as temporary:
            (time_window if part == "window" else time_commands)(Path(temporary), model, films)
