"""How the window keeps up, on 9-megapixel films and a 10,000-study worklist. On an idle machine:

QT_QPA_PLATFORM=xcb xvfb-run -s "-screen 0 1920x1080x24" python -m tests.benchmarks.window [STUDIES [PART]]

PART is reading, comparing or worklist. Memory is the process's peak, so run a part alone to see its own.
"""

import os
import re
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image
from PySide6.QtCore import QEvent, QEventLoop, QPointF, Qt, QTimer
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication

from cxrviewer import SAMPLE_FILM
from cxrviewer.imaging import Location, read_radiograph
from cxrviewer.review.worklist import REFERENCE_FOLDER
from cxrviewer.ui.application import open_window, tune_interpreter
from cxrviewer.ui.theme import apply_theme
from tests.imaging.builders import deepen, dicom, full_window, write

MARK = b"900000000"
DIALOGS = """add_finding pair summary export_film packs copy_draft save_view new_session sessions urgency tags history
template templates shortcuts compare_readers teaching ask_colleague set_up_pacs about"""


def write_studies(folder, side, count):
    """Each differs in its last pixels, so that none is answered from another's result."""
    chest = Image.fromarray(read_radiograph(Location(SAMPLE_FILM)).render()).resize((side, side))
    uids = {"SOPInstanceUID": "2.25.900000000", "StudyInstanceUID": "2.26.900000000", "PatientID": "P900000000"}
    template = dicom(deepen(np.asarray(chest), 12), 12, **full_window(12), **uids)
    for number in range(count):
        last = (np.frombuffer(number.to_bytes(2), np.uint8).astype("<u2") * 16).tobytes()
        write(folder / f"{number:05}.dcm", template.replace(MARK, b"9%08d" % number, 4)[:-4] + last)
    return folder


def write_pairs(folder, count):
    """Studies of a PA and a lateral film, each with a fetched prior of the same two views."""
    chest = np.asarray(Image.fromarray(read_radiograph(Location(SAMPLE_FILM)).render()).resize((3000, 3000)))
    for number, year, view in product(range(count), (2023, 2024), ("PA", "LL")):
        facts = {"PatientID": f"P{number}", "PatientName": "Ito^Ren", "PatientBirthDate": "19600304"}
        facts |= {"StudyDate": f"{year}0101", "StudyInstanceUID": f"2.25.{year}{number}", "ViewPosition": view}
        pixels = deepen(np.roll(chest, number + 40 * (2024 - year) + 200 * (view == "LL"), axis=1), 12)
        place = folder / (REFERENCE_FOLDER if year == 2023 else "today") / str(number) / f"{view}.dcm"
        write(place, dicom(pixels, 12, **full_window(12), **facts, SOPInstanceUID=f"2.26.{year}{ord(view[0])}{number}"))
    return folder


def wait(condition):
    """Run the event loop until the condition holds. Returns the gaps between its turns."""
    loop, timer, turns = QEventLoop(), QTimer(interval=1, timerType=Qt.PreciseTimer), [time.perf_counter()]
    timer.timeout.connect(lambda: (turns.append(time.perf_counter()), condition() and loop.quit()))
    timer.start()
    loop.exec()
    timer.stop()
    return np.diff(turns)


def pause(seconds):
    end = time.perf_counter() + seconds
    return wait(lambda: time.perf_counter() > end)


def report(name, seconds):
    median, high, most = 1000 * np.percentile(seconds, [50, 95, 100])
    print(f"{name}: median {median:.1f} ms, 95% {high:.1f} ms, most {most:.1f} ms", flush=True)


def frames(change, count=60):
    times = []
    for number in range(count):
        start = time.perf_counter()
        change(1 if number % 20 < 10 else -1)
        QApplication.processEvents()
        times.append(time.perf_counter() - start)
    return times


def time_frames(window):
    view, viewports = window.viewports.main, window.viewports
    window.viewer.display.set(heatmap=True)
    assert view.heat_layer.image is not None
    for zoom in (1, 1.6, 4):
        viewports.reset()
        viewports.zoom(zoom)
        for name, button in {"window/level": Qt.LeftButton, "pan": Qt.MiddleButton, "zoom": Qt.RightButton}.items():
            report(f"  {name} at {zoom}x fit", drag(view, button))


def drag(view, button):
    at = QPointF(300, 300)

    def send(kind, held, step=0):
        at.setY(at.y() + step)
        QApplication.sendEvent(view, QMouseEvent(kind, at, at, button, held, Qt.NoModifier))

    send(QEvent.MouseButtonPress, button)
    times = frames(lambda sign: send(QEvent.MouseMove, button, 4 * sign))
    send(QEvent.MouseButtonRelease, Qt.NoButton)
    return times


def next_study(window, after_seconds=0):
    if after_seconds:
        pause(after_seconds)
    start = time.perf_counter()
    window.commands.trigger("next_study")
    selection = window.viewer.selection
    if not all(each.picture for each in selection.on_screen):
        wait(lambda: all(each.picture for each in selection.on_screen))
    QApplication.processEvents()
    return time.perf_counter() - start


def time_reading(folder, count):
    window = open_window([write_studies(folder, 3000, count)])
    tune_interpreter()
    viewer = window.viewer
    report("UI thread until the first result", wait(lambda: viewer.selection.shown and viewer.selection.shown.analysis))
    start = time.perf_counter()
    report("UI thread while a folder is analysed", wait(lambda: not (viewer.index.scans or viewer.queue.left)))
    print(f"{count} films analysed in {time.perf_counter() - start:.0f} s")
    for size in ((1366, 768), window.screen().size().toTuple()):
        window.showNormal()
        window.resize(*size)
        pause(0.3)
        print(f"Frames with the heatmap on, in a window of {size[0]} x {size[1]}")
        time_frames(window)
    report("Next study, after half a second on the last", [next_study(window, 0.5) for _ in range(20)])
    report("Next study, with the key held down", [next_study(window) for _ in range(count - 21)])
    report_memory(f"{count} studies")
    window.close()


def report_memory(shown):
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    print(f"Most memory held, after showing {shown}: {int(peak) / 1000:.0f} MB")


def time_comparing(folder, count):
    window = open_window([write_pairs(folder, count)])
    tune_interpreter()
    viewer, selection = window.viewer, window.viewer.selection
    wait(lambda: not (viewer.index.scans or viewer.queue.left) and len(selection.on_screen) == 4)
    wait(lambda: all(each.analysis for each in selection.on_screen))
    window.showNormal()
    window.resize(window.screen().size())
    pause(3)
    print("Frames with four panes")
    time_frames(window)
    report("Next study with its prior, after 3 s on the last", [next_study(window, 3) for _ in range(count - 1)])
    report_memory(f"{count} studies with laterals and priors")
    viewer.sessions.rename_reader("Dr Test")
    for action in DIALOGS.split():
        start = time.perf_counter()
        window.commands.trigger(action)
        QApplication.processEvents()
        opening, filling = time.perf_counter() - start, pause(1).max()
        print(f"UI thread held by the first {action}: {1000 * opening:.0f} ms, then at most {1000 * filling:.0f} ms")
        QApplication.activeModalWidget().close()
    window.close()


def time_worklist(folder):
    window = open_window([write_studies(folder, 256, 10_000)])
    tune_interpreter()
    viewer, worklist = window.viewer, window.worklist
    window.worklist.order.setCurrentText("Most urgent first")
    start = time.perf_counter()
    wait(lambda: viewer.worklist.rows)
    print(f"First row after {1000 * (time.perf_counter() - start):.0f} ms")
    report("UI thread while 10,000 studies are listed", wait(lambda: not viewer.index.scans))
    print(f"Listed in {time.perf_counter() - start:.0f} s")
    bar = worklist.table.verticalScrollBar()
    report("Scrolling them, during analysis", frames(lambda sign: bar.setValue(bar.value() + 170), 300))
    report("Searching them", frames(lambda sign: worklist.search.setText("" if worklist.search.text() else "p9"), 20))
    window.close()


if __name__ == "__main__":
    application = QApplication([])
    application.setQuitOnLastWindowClosed(False)
    apply_theme(application)
    studies = int(sys.argv[1]) if sys.argv[1:] else 500
    parts = {
        "reading": lambda folder: time_reading(folder, studies),
        "comparing": lambda folder: time_comparing(folder, min(studies, 20)),
        "worklist": time_worklist,
    }
    for benchmark in map(parts.__getitem__, sys.argv[2:] or parts):
        with tempfile.TemporaryDirectory() as temporary:
            os.environ["XDG_DATA_HOME"] = temporary
            benchmark(Path(temporary) / "films")
