from dataclasses import replace

import pytest

from tests.made_up import save_film
from tests.review.headless import HeadlessViewer


@pytest.fixture
def site(tmp_path, quick_models):
    """Makes a viewer with a store of its own."""
    viewers = []

    def site(reader, *paths):
        viewers.append(viewer := HeadlessViewer(tmp_path / reader / "reviews.sqlite", *paths))
        viewer.sessions.rename_reader(reader)
        return viewer.settle()

    yield site
    for viewer in viewers:
        viewer.close()


@pytest.fixture
def films(tmp_path):
    """The model flags an effusion on the first."""
    for number, flags in enumerate(["Effusion", "", ""], 1):
        save_film(tmp_path / "films" / f"{number}.dcm", number, flags, PatientName=f"Quixote^Alonso{'abc'[number - 1]}")
    return tmp_path / "films"


@pytest.fixture
def begin(site, films):
    """A blind session of the films, under a design."""

    def begin(reader, design):
        viewer = site(reader)
        viewer.resume(replace(viewer.storage.store.create_session("Study", reader, True, design), sources=(films,)))
        return viewer.settle()

    return begin
