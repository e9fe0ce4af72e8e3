"""Stores that earlier releases wrote open whole."""

import shutil
from contextlib import closing
from pathlib import Path

from cxrviewer.review.storage.database import Database
from cxrviewer.review.storage.store import Store

STORE_1 = Path(__file__).parents[1] / "fixtures" / "store_1"


def test_the_first_releases_store_opens_whole(tmp_path):
    with closing(Database(Path(shutil.copy(STORE_1 / "reviews.sqlite", tmp_path)))) as database:
        store = Store(database)
        monday, everyday = store.sessions()
        reads = {Path(min(label.paths)).name: read for label, read in store.reads(everyday.id).values()}
        blind = [read for _, read in store.reads(monday.id).values()]
        preferences = store.preferences()
    assert (monday.name, monday.reader, monday.blind, everyday.blind) == ("Monday", "Reader Two", True, False)
    assert {name: (read.state, read.verdicts) for name, read in reads.items()} == {
        "1-pa.dcm": ("signed", {"Effusion": True, "Mass": False}),
        "2.dcm": ("signed", {}),
        "3.dcm": ("in progress", {"Cardiomegaly": True}),
        "4.png": ("signed", {"Nodule": True}),
        "5-old.dcm": ("signed", {"Mass": True}),
        "6-a.dcm": ("signed", {"Hernia": True}),
    }
    amended = reads["1-pa.dcm"]
    assert [revision.present for revision in amended.history] == [["Effusion", "Mass"], ["Effusion"]]
    assert [each.text for each in amended.measurements] == ["here", "25.0 mm at detector", "CTR 0.50"]
    assert amended.history[0].note == "Small right effusion. 胸水" and amended.history[0].reader == "Reader One"
    assert [[revision.kind for revision in read.history] for read in blind] == [["blind", "signed"], ["blind"]]
    assert [node["name"] for node in preferences["pacs"]["nodes"]] == ["Main", "Research"]
    assert preferences["display"]["opacity"] == 0.4
