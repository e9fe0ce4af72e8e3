import os
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

from cxrviewer.review.reads.read import Read, ReviewError, StudySummary
from cxrviewer.review.storage.database import Database, StorageError
from cxrviewer.review.storage.result_cache import FilmSummary, ResultCache
from cxrviewer.review.storage.store import Store, StudyLabel
from tests import made_up

LABEL = StudyLabel("Yamada, 太郎'); DROP TABLE reads;--", "SECRET-ID", "key", "2024-03-05", {"/films/a.dcm": "digest"})
WRITER = """
import sys
from pathlib import Path
from cxrviewer.review.storage.database import Database
from cxrviewer.review.storage.store import Store, StudyLabel
store = Store(Database(Path(sys.argv[1])))
session = store.everyday_session("reader").id
for number in range(int(sys.argv[3])):
    store.edit(session, "study", StudyLabel("", "", "", "", {}), lambda read: read.mark(f"{sys.argv[2]}{number}", True))
    print(number, flush=True)
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data" / "reviews.sqlite"


@pytest.fixture
def open_store(path):
    stores = []
    yield lambda: stores.append(Store(Database(path))) or stores[-1]
    for store in stores:
        store.database.close()


def writer(path, name, count):
    return subprocess.Popen([sys.executable, "-c", WRITER, path, name, str(count)], stdout=subprocess.PIPE, text=True)


def test_reads_come_back_whole_and_only_to_their_owner(open_store, path):
    store = open_store()
    session = store.create_session("<b>Monday</b>", "O'Neil", blind=True)
    read = store.edit(session.id, "study", LABEL, lambda read: read.write("=1+1").record("signed", "O'Neil", None))
    assert open_store().reads(session.id) == {"study": (LABEL, read)}
    assert open_store().sessions() == [session]
    assert {file.stat().st_mode & 0o077 for file in [path.parent, *path.parent.iterdir()]} == {0}
    with pytest.raises(ReviewError, match="already a session"):
        store.create_session("<b>Monday</b>", "other", blind=False)


def test_every_verdict_that_was_reported_survives_kill_9(open_store, path):
    with writer(path, "finding", 100_000) as process:
        for _ in range(25):
            process.stdout.readline()
        os.kill(process.pid, signal.SIGKILL)
        reported = 25 + len(process.stdout.readlines())
    assert {f"finding{number}" for number in range(reported)} <= set(open_store().look(1, "study").verdicts)


def test_a_new_store_waits_for_another_instance_that_is_creating_it(open_store, path):
    path.parent.mkdir()
    other = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    other.execute("BEGIN IMMEDIATE")
    release = threading.Timer(0.3, other.close)
    release.start()
    try:
        assert open_store().sessions() == []
    finally:
        release.join()


def test_two_instances_lose_none_of_each_others_verdicts(open_store, path):
    for process in [writer(path, "first", 40), writer(path, "second", 40)]:
        process.communicate()
        assert process.returncode == 0
    assert len(open_store().look(1, "study").verdicts) == 80


def test_nobody_signs_or_overwrites_what_another_window_wrote_unseen(open_store):
    first, second = open_store(), open_store()
    session = first.everyday_session("reader").id
    first.edit(session, "study", LABEL, lambda read: read.write("from the first"))
    with pytest.raises(ReviewError, match="Another window"):
        second.edit(session, "study", LABEL, lambda read: read.record("signed", "reader", None))
    merged = second.edit(session, "study", LABEL, lambda read: read.write("from the second"))
    assert merged.note == "from the first\nfrom the second"


def test_a_full_disk_refuses_the_edit_and_keeps_the_rest(open_store):
    store = open_store()
    session = store.everyday_session("reader").id
    before = store.edit(session, "study", LABEL, lambda read: read.mark("Mass", True))
    store.database.rows("PRAGMA max_page_count = 1")
    with pytest.raises(StorageError, match="full"):
        store.edit(session, "study", LABEL, lambda read: read.write("long " * 10_000))
    assert store.look(session, "study") == before
    store.database.rows("PRAGMA max_page_count = 100000")
    assert store.edit(session, "study", LABEL, lambda read: read.write("room again")).verdicts == {"Mass": True}


def test_deleting_a_session_leaves_none_of_its_bytes(open_store, path):
    store = open_store()
    doomed, kept = (store.create_session(name, "reader", False) for name in ("doomed", "kept"))
    store.edit(doomed.id, "study", LABEL, lambda read: read.write("SECRET-NOTE " * 900))
    store.edit(doomed.id, "study", LABEL, lambda read: read.write("SECRET-NOTE"))
    store.edit(kept.id, "other", StudyLabel("", "", "", "", {}), lambda read: read.write("stays"))
    summary = FilmSummary("digest", b"SECRET-THUMBNAIL", StudySummary("default"))
    ResultCache(store.database, doomed.id, "models").keep("stamp", "content", summary, made_up.analysis())
    store.inbox(doomed.id).mkdir(parents=True)
    (store.inbox(doomed.id) / "film.dcm").write_text("SECRET-FILM")
    store.delete_session(doomed.id)
    assert not [file for file in path.parent.rglob("*") if file.is_file() and b"SECRET" in file.read_bytes()]
    assert store.look(kept.id, "other").note == "stays"
    with pytest.raises(StorageError, match="deleted"):
        store.edit(doomed.id, "study", LABEL, Read.amend)


def test_a_newer_or_damaged_store_is_left_alone(open_store, path):
    path.parent.mkdir()
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 99")
    for content, cause in ((path.read_bytes(), "newer release"), (b"damaged" * 999, "not a database")):
        path.write_bytes(content)
        with pytest.raises(StorageError, match=cause):
            open_store()
        assert path.read_bytes() == content


def test_a_store_of_schema_1_opens_whole(open_store, path):
    path.parent.mkdir()
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(Path(__file__).with_name("schema_1.sql").read_text(encoding="utf-8"))
    store = open_store()
    (session,) = store.sessions()
    ((label, read),) = store.reads(session.id).values()
    assert (session.name, session.blind, session.sources, label.patient_id) == ("Monday", True, (Path("/films"),), "P1")
    assert [(revision.kind, revision.present) for revision in read.history] == [("blind", []), ("signed", ["Mass"])]
    assert read.signed and read.note == "胸水なし" and read.measurements[0].points == ((1, 2), (4, 6))
    assert read.history[1].opinion.flagged == ("Mass",)
    assert store.preferences()["display"]["opacity"] == 0.4


def test_a_kept_analysis_is_the_same_and_only_for_the_same_models(open_store):
    store = open_store()
    session, analysis = store.everyday_session("reader").id, made_up.analysis(["Mass"], notices=("a notice",))
    summary = FilmSummary("digest", b"jpeg", StudySummary.of(analysis))
    cache, other = (ResultCache(store.database, session, models) for models in ("models", "other models"))
    cache.keep("stamp", "content", summary, analysis)
    assert repr(cache.analysis("content")) == repr(analysis) and cache.summary("stamp") == summary
    assert other.analysis("content") is other.summary("stamp") is cache.analysis("other content") is None
