import threading

import pytest
from PySide6.QtGui import QKeySequence

from cxrviewer.review.cached_analyser import CachedAnalyser
from cxrviewer.review.state import signing, stray_typing
from cxrviewer.ui.application import open_window
from cxrviewer.ui.theme import apply_theme
from tests.made_up import ScriptedAnalyser, save_film


@pytest.fixture
def start(qtbot, qapp, monkeypatch):
    """Starts the application, as often as a test likes. Fails a test that leaves a thread behind."""
    apply_theme(qapp)
    windows = []
    # Tests press keys faster than any reader.
    monkeypatch.setattr(signing, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(stray_typing, "GAP_SECONDS", 0)

    def start(*paths, reader="Dr Test"):
        window = open_window(paths)
        windows.append(window)
        if reader and not window.viewer.sessions.reader:
            window.viewer.sessions.rename_reader(reader)
        window.showNormal()
        window.resize(1366, 768)
        window.activateWindow()
        qtbot.waitUntil(window.isActiveWindow)
        return window

    yield start
    for window in windows:
        qtbot.waitUntil(lambda window=window: not window.viewer.editor.pending)
        window.viewer.editor.drafts.clear()
        window.close()
        window.deleteLater()
    assert not [thread.name for thread in threading.enumerate() if thread.name.startswith("cxrviewer")]


@pytest.fixture
def window(start):
    return start()


@pytest.fixture
def model(monkeypatch):
    scripted = ScriptedAnalyser()
    monkeypatch.setattr(CachedAnalyser, "load", lambda analyser: scripted)
    return scripted


@pytest.fixture
def clinic(tmp_path, model):
    """Three patients: one with two flags, one with none, one with one."""
    for number, flags in enumerate(["Effusion Mass", "", "Cardiomegaly"], start=1):
        save_film(tmp_path / "clinic" / f"{number}.dcm", number, flags, StudyDate=f"2024030{number}")
    return tmp_path / "clinic"


@pytest.fixture
def settle(qtbot):
    """Waits until a window has nothing left to scan, open, analyse or store."""

    def settle(window):
        viewer = window.viewer

        def is_idle():
            films = [shown for shown in viewer.selection.on_screen if not shown.film.error]
            answered = all(shown._examined or shown.problem for shown in films)
            backlog = viewer.queue
            answered &= all(shown.drawable(viewer.display.hide_identity) for shown in films)
            caught_up = not backlog.left or backlog.paused or backlog.problem
            return bool(answered and caught_up and not viewer.index.scans and not window.viewer.editor.pending)

        for _ in range(2):
            stored = []
            viewer.storage.run(lambda: True, stored.append)
            qtbot.waitUntil(lambda stored=stored: bool(stored) and is_idle(), timeout=30_000)
        window.worklist.refresh()
        return window

    return settle


@pytest.fixture
def press(qtbot, qapp, settle):
    def press(window, *keys, wait=True):
        for key in keys:
            front = qapp.activeModalWidget()
            qtbot.keySequence((front and front.focusWidget()) or qapp.focusWidget() or window, QKeySequence(key))
            if wait:
                settle(window)

    return press
