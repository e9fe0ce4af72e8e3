import os
import signal
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from cxrviewer.errors import UserError
from cxrviewer.review.reads.read import Read, StudySummary
from cxrviewer.review.state.background_store import BackgroundStore
from cxrviewer.review.state.messages import Messages
from cxrviewer.review.storage import backups
from cxrviewer.review.storage.database import DamagedStore, Database, StorageError
from cxrviewer.review.storage.result_cache import FilmSummary, ResultCache
from cxrviewer.review.storage.store import Store, StudyLabel
from tests import made_up
from tests.made_up import finds, writes

LABEL = StudyLabel("Yamada, 太郎'); DROP TABLE reads;--", "SECRET-ID", "key", "2024-03-05", {"/films/a.dcm": "digest"})
WRITER = """
import sys
from pathlib import Path
from cxrviewer.review.storage.database import Database
from cxrviewer.review.storage.store import Store, StudyLabel
store = Store(Database(Path(sys.argv[1])))
session = store.everyday_session("reader").id
for number in range(int(sys.argv[3])):
    reject = lambda read: read.edit_report(lambda report: report.reject(f"{sys.argv[2]}{number}"))
    store.edit(session, "study", StudyLabel("", "", "", "", {}), reject)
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
    read = store.edit(
        session.id, "study", LABEL, lambda read: writes("=1+1")(read).record("signed", "O'Neil", None, {})
    )
    assert open_store().reads(session.id) == {"study": (LABEL, read)}
    assert open_store().sessions() == [session]
    assert {file.stat().st_mode & 0o077 for file in [path.parent, *path.parent.iterdir()]} == {0}
    with pytest.raises(UserError, match="already a session"):
        store.create_session("<b>Monday</b>", "other", blind=False)


def test_every_verdict_that_was_reported_survives_kill_9(open_store, path):
    with writer(path, "finding", 100_000) as process:
        for _ in range(25):
            process.stdout.readline()
        os.kill(process.pid, signal.SIGKILL)
        reported = 25 + len(process.stdout.readlines())
    assert {f"finding{number}" for number in range(reported)} <= set(open_store().look(1, "study").report.rejected)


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
    assert len(open_store().look(1, "study").report.rejected) == 80


def test_nobody_signs_or_overwrites_what_another_window_wrote_unseen(open_store):
    first, second = open_store(), open_store()
    session = first.everyday_session("reader").id
    first.edit(session, "study", LABEL, writes("from the first"))
    with pytest.raises(UserError, match="Another window"):
        second.edit(session, "study", LABEL, lambda read: read.record("signed", "reader", None, {}))
    merged = second.edit(session, "study", LABEL, writes("from the second"))
    assert merged.report.section("impression") == "from the first\nfrom the second"


def test_a_full_disk_refuses_the_edit_and_keeps_the_rest(open_store):
    store = open_store()
    session = store.everyday_session("reader").id
    before = store.edit(session, "study", LABEL, finds("Mass"))
    store.database.rows("PRAGMA max_page_count = 1")
    with pytest.raises(StorageError, match="full"):
        store.edit(session, "study", LABEL, writes("long " * 10_000))
    assert store.look(session, "study") == before
    store.database.rows("PRAGMA max_page_count = 100000")
    assert store.edit(session, "study", LABEL, writes("room again")).report.verdict("Mass")


def test_deleting_a_session_leaves_none_of_its_bytes(open_store, path):
    store = open_store()
    doomed, kept = (store.create_session(name, "reader", False) for name in ("doomed", "kept"))
    store.edit(doomed.id, "study", LABEL, writes("SECRET-NOTE " * 900))
    store.edit(doomed.id, "study", LABEL, writes("SECRET-NOTE"))
    store.edit(kept.id, "other", StudyLabel("", "", "", "", {}), writes("stays"))
    summary = FilmSummary("digest", b"SECRET-THUMBNAIL", StudySummary("default"))
    ResultCache(store.database, doomed.id, "models").keep("stamp", "content", summary, made_up.analysis())
    store.inbox(doomed.id).mkdir(parents=True)
    (store.inbox(doomed.id) / "film.dcm").write_text("SECRET-FILM")
    store.back_up()
    store.delete_session(doomed.id)
    assert not [file for file in path.parent.rglob("*") if file.is_file() and b"SECRET" in file.read_bytes()]
    assert store.look(kept.id, "other").report.section("impression") == "stays"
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


def zero_root_page(path, table):
    with closing(sqlite3.connect(path)) as connection:
        ((size,),) = connection.execute("PRAGMA page_size")
        ((page,),) = connection.execute("SELECT rootpage FROM sqlite_schema WHERE name = ?", [table])
    with path.open("r+b") as file:
        file.seek(size * (page - 1))
        file.write(bytes(size))


@pytest.mark.parametrize("table", ["reads", "sessions", "preferences"])
def test_a_partly_damaged_store_is_left_alone_until_its_backup_is_restored(open_store, path, table):
    store = open_store()
    read = store.edit(store.everyday_session("reader").id, "study", LABEL, finds("Mass"))
    store.back_up()
    store.database.close()
    zero_root_page(path, table)
    damaged = path.read_bytes()
    with pytest.raises(DamagedStore):
        open_store()
    assert path.read_bytes() == damaged
    with closing(Database(None)) as database:
        database.restore(backups.list_backups(path)[0], path)
        assert Store(database).reads(1) == {"study": (LABEL, read)}
    assert next(path.parent.glob("damaged-*.sqlite")).read_bytes() == damaged


def test_nothing_is_written_once_damage_to_a_cache_is_met(open_store, path):
    open_store().database.close()
    zero_root_page(path, "files")
    store = open_store()
    with pytest.raises(DamagedStore):
        store.database.rows("SELECT * FROM files")
    with pytest.raises(DamagedStore):
        store.everyday_session("reader")


def test_a_read_only_store_shows_its_reads_and_stays_as_it_is(open_store, path):
    store = open_store()
    read = store.edit(store.everyday_session("reader").id, "study", LABEL, finds("Mass"))
    store.database.close()
    path.chmod(0o400)
    content, store = path.read_bytes(), open_store()
    assert store.look(store.everyday_session("reader").id, "study") == read
    with pytest.raises(StorageError, match="read-only"):
        store.edit(1, "study", LABEL, finds("Nodule"))
    assert (path.read_bytes(), path.stat().st_mode & 0o777, list(path.parent.iterdir())) == (content, 0o400, [path])


@pytest.fixture
def halted_backup(monkeypatch):
    """Gives a context in which a backup has copied the store, and is not in its place yet."""

    @contextmanager
    def halted_backup(run):
        copied, go_on, copy = threading.Event(), threading.Event(), backups._copy_tables
        monkeypatch.setattr(backups, "_copy_tables", lambda to: (copy(to), copied.set(), go_on.wait(20)))
        run()
        assert copied.wait(20)
        try:
            yield
        finally:
            go_on.set()

    return halted_backup


def test_an_edit_does_not_wait_for_a_backup_and_is_in_the_next(path, halted_backup):
    storage = BackgroundStore(store := Store(Database(path)), lambda call: call(), Messages())
    session, saved = store.create_session("Monday", "reader", False).id, threading.Event()
    with halted_backup(storage.back_up):
        storage.run(lambda: store.edit(session, "study", LABEL, finds("Mass")), lambda read: saved.set())
        assert saved.wait(10) and not backups.list_backups(path)
    storage.close()
    with closing(Database(*backups.list_backups(path))) as backup:
        assert Store(backup).look(session, "study").report.verdict("Mass")


def test_a_session_deleted_during_a_backup_is_in_no_backup(open_store, path, halted_backup):
    store = open_store()
    session = store.create_session("SECRET", "reader", False).id
    path.with_name("backups").mkdir()
    (path.with_name("backups") / "killed.unfinished").write_text("SECRET")
    with ThreadPoolExecutor() as pool, halted_backup(lambda: pool.submit(store.back_up)):
        deletion = pool.submit(store.delete_session, session)
        assert wait([deletion], timeout=0.2).not_done
    deletion.result()
    (backup,) = path.with_name("backups").iterdir()
    assert b"SECRET" not in backup.read_bytes()


def test_a_failed_backup_leaves_the_last_one(open_store, path):
    store = open_store()
    store.edit(store.everyday_session("reader").id, "study", LABEL, finds("Mass"))
    store.back_up()
    (backup,) = backups.list_backups(path)
    content = backup.read_bytes()
    store.database.rows("PRAGMA wal_checkpoint(TRUNCATE)")
    zero_root_page(path, "reads")
    with pytest.raises(DamagedStore):
        store.database.back_up()
    assert [file.read_bytes() for file in backup.parent.iterdir()] == [content]


def test_only_a_week_of_daily_backups_is_kept(open_store, path):
    store = open_store()
    path.with_name("backups").mkdir()
    for name in ["schema-1", *(f"daily-2020-01-{day}" for day in range(10, 20))]:
        (path.with_name("backups") / f"{name}.sqlite").touch()
    store.database.back_up()
    assert len(backups.list_backups(path)) == backups.DAYS_KEPT + 1


def test_a_store_of_schema_1_opens_whole(open_store, path):
    path.parent.mkdir()
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(Path(__file__).with_name("schema_1.sql").read_text(encoding="utf-8"))
    store = open_store()
    (session,) = store.sessions()
    ((label, read),) = store.reads(session.id).values()
    assert (session.name, session.blind, session.sources, label.patient_id) == ("Monday", True, (Path("/films"),), "P1")
    assert [(revision.kind, revision.present) for revision in read.history] == [("blind", []), ("signed", ["Mass"])]
    assert (
        read.signed
        and read.report.section("findings") == "Mass.\n胸水なし"
        and read.measurements[0].points == ((1, 2), (4, 6))
    )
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
