import pytest

from cxrviewer.analysis.runtimes.devices import Device
from cxrviewer.review.cached_analyser import CachedAnalyser
from cxrviewer.review.state import signing
from cxrviewer.review.storage.result_cache import ResultCache
from tests.made_up import ScriptedAnalyser
from tests.review.headless import HeadlessViewer


@pytest.fixture
def quick_models(monkeypatch):
    """Scripted answers, with no pack to verify and no GPU to look for, and no pause before signing."""
    monkeypatch.setattr(CachedAnalyser, "load", lambda analyser: ScriptedAnalyser())
    monkeypatch.setattr(CachedAnalyser, "_cache", property(lambda own: ResultCache(own._database, own._session, "")))
    monkeypatch.setattr(Device, "look_for_gpu", lambda device: None)
    monkeypatch.setattr(signing, "PAUSE_SECONDS", 0)


@pytest.fixture
def restart(tmp_path, quick_models):
    """Starts the viewer on these paths, having closed the one before."""
    running = []

    def restart(*paths):
        while running:
            running.pop().close()
        running.append(HeadlessViewer(tmp_path / "data" / "reviews.sqlite", *paths))
        return running[0]

    yield restart
    for viewer in running:
        viewer.close()
