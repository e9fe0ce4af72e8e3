"""How long a store of many signed studies takes to open, to give a film its read and to back up. On an idle machine:

python -m tests.benchmarks.large_store [STUDIES]
"""

import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cxrviewer.review.listing import load_studies
from cxrviewer.review.reads.read import Read, StudySummary
from cxrviewer.review.storage.database import Database
from cxrviewer.review.storage.store import Store, StudyLabel
from cxrviewer.review.worklist import Study, WorklistFilter, digest_of
from tests.made_up import analysis, save_film, writes


def timed(name, work):
    start, answer = time.perf_counter(), work()
    print(f"{name}: {1000 * (time.perf_counter() - start):.0f} ms", flush=True)
    return answer


def main(folder, count):
    read = Read().edit_report(lambda report: report.call_rest_normal())
    read = read.record("signed", "Dr Test", StudySummary.of(analysis()), {digest_of(0): True})
    labels = {
        key: StudyLabel(f"Patient {n}", f"P{n}", key, "2024-01-01", {f"/films/{n}.dcm": key}, (key, digest_of(key)))
        for n, key in enumerate(map(digest_of, range(count)))
    }
    (study,), _ = load_studies([save_film(folder / "a.dcm", 1)])
    store = Store(Database(folder / "reviews.sqlite"))
    session = store.everyday_session("")
    store.regroup(session.id, [], lambda _: {key: (x, read) for key, x in (labels | {"a": study.label}).items()})
    store.database.close()
    print(f"{count} studies take {(folder / 'reviews.sqlite').stat().st_size / 1e6:.0f} MB")
    store = timed("Opening the store", lambda: Store(Database(folder / "reviews.sqlite")))
    (study,), _ = timed("Listing a film with its read", lambda: load_studies([folder / "a.dcm"], store, session))
    assert (
        study.read.signed and len(timed("Finding a folder's reads", lambda: store.reads_under(session.id, folder))) == 1
    )
    studies = [Study(key, [], last_label=label) for key, label in labels.items()]
    timed("Searching a worklist of them all", lambda: WorklistFilter(search="patient 77").arrange(studies))
    edits = []
    with ThreadPoolExecutor() as pool:
        backup = pool.submit(timed, "Taking a backup", store.database.back_up)
        while not backup.done():
            time.sleep(0.05)
            start = time.perf_counter()
            store.edit(session.id, "another", study.label, writes(f"Edit {len(edits)}"))
            edits.append(1000 * (time.perf_counter() - start))
        backup.result()
    print(f"{len(edits)} edits meanwhile: median {statistics.median(edits):.0f} ms, most {max(edits):.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), int(sys.argv[1]) if sys.argv[1:] else 100_000)
