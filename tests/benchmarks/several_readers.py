"""How long the comparison of five readers takes to open: `python -m tests.benchmarks.several_readers [STUDIES]`."""

import random
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import structs

from cxrviewer.analysis.vocabulary import usual_labels
from cxrviewer.imaging import Location
from cxrviewer.review.readers.comparison import Comparison
from cxrviewer.review.readers.comparison_tables import Question, accuracy_rows
from cxrviewer.review.readers.reader_panel import gather_panel, snapshot
from cxrviewer.review.readers.readings import reading_of
from cxrviewer.review.readers.session_records import READINGS, by_key, new_token
from cxrviewer.review.reads.read import Read, StudySummary
from cxrviewer.review.storage.database import Database
from cxrviewer.review.storage.result_cache import FilmSummary
from cxrviewer.review.storage.store import Store
from cxrviewer.review.worklist import Film, Study
from tests.made_up import finds


def signed_read(film):
    """Recorded blind, then signed with one finding more."""
    read = Read().edit_report(lambda report: report.call_rest_normal())
    for kind in ("blind", "signed"):
        read = finds(random.choice(usual_labels()))(read).record(kind, "Own", film.summary.opinion, {film.digest: True})
    return read


def fill(store, session, count):
    studies, origins = [], [new_token() for _ in range(4)]
    for number in range(count):
        opinion, digest = StudySummary("made up", {label: random.random() for label in usual_labels()}), new_token()
        film = Film(Location(Path(f"{number}.png")), summary=FilmSummary(digest, b"", opinion), digest=digest)
        studies.append(replace(Study(digest, [film], blind=True), read=signed_read(film)))
    store.regroup(session.id, [], lambda _: {study.key: (study.label, study.read) for study in studies})
    others = (reading_of(signed_read(study.films[0]), origin, {}) for study in studies for origin in origins)
    with store.changing() as connection:
        READINGS.put(connection, session.id, by_key(structs.replace(x, reader=x.origin) for x in others))
    return studies


def main(count=2000):
    random.seed(0)
    with TemporaryDirectory() as folder:
        store = Store(Database(Path(folder, "reviews.sqlite")))
        studies = fill(store, session := store.create_session("Study", "Own", blind=True), count)
        for _ in range(3):
            started, processor = time.perf_counter(), time.process_time()
            comparison = Comparison(gather_panel(store, session, snapshot(studies)))
            reference = comparison.references[0]
            rows = accuracy_rows(comparison, Question(reference, comparison.labels_judged_by(reference)))
            took = f"{time.perf_counter() - started:.2f} s ({time.process_time() - processor:.2f} s of processor time)"
            print(f"{len(comparison.panel.people)} readers, {len(studies)} studies, {len(rows)} rows: {took}")
        store.database.close()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
