"""Whatever is opened, replaced, moved, signed, restarted and exported, a reader's work meets only its own films."""

import csv
import shutil
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from cxrviewer.errors import UserError
from cxrviewer.exchange.labels import training_labels
from cxrviewer.imaging import Location
from cxrviewer.review.listing import load_studies
from cxrviewer.review.rendered_film import digest_at
from tests.imaging.builders import phantom, picture, write
from tests.made_up import finds, save_film
from tests.review.headless import HeadlessViewer

ANONYMOUS = {"PatientID": "ANON001", "PatientName": "Anonymous", "StudyInstanceUID": "1.2.3"}
HEADERS = {
    "old": ANONYMOUS | {"PatientAge": "070Y", "StudyDate": "20200101"},
    "young": ANONYMOUS | {"PatientAge": "025Y", "StudyDate": "20230101"},
    "nameless": {"PatientID": "", "PatientName": "", "StudyInstanceUID": "1.2.3"},
    "named": {"PatientID": "A7", "PatientName": "Ito", "PatientBirthDate": "19610307", "StudyInstanceUID": "1.2.4"},
    "picture": None,
}
PLACES = st.sampled_from(["a/1", "a/2", "a/3", "b/1", "b/2"])
PEOPLE = st.sampled_from(list(HEADERS))


class Reading(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp())
        self.films, self.numbers = self.root / "films", count()
        self.person = {}  # by pixel digest
        self.seen = {}  # by the id of a finding or mark: the digests that were on screen for it
        self.signed = set()
        self.viewer = None

    @initialize(files=st.dictionaries(PLACES, PEOPLE, min_size=3))
    def begin(self, files):
        for place, person in files.items():
            self.write(place, person)
        self.restart(None)

    def teardown(self):
        if self.viewer:
            self.viewer.close()
        shutil.rmtree(self.root)

    def write(self, place, person):
        """Every film has pixels of its own. All DICOM files of a person share one instance UID, as after a careless
        anonymiser."""
        path, number = self.films / f"{place}.dcm", next(self.numbers)
        if header := HEADERS[person]:
            save_film(path, number, **header, SOPInstanceUID=f"2.25.{len(person)}")
        else:
            write(path, picture(phantom(seed=number), "PNG"))
        self.person[digest_at(Location(path))] = person if header else number

    @rule(place=PLACES, person=PEOPLE, reopen=st.booleans())
    def add_or_replace(self, place, person, reopen):
        self.write(place, person)
        if reopen:
            self.open(place)

    @rule(source=PLACES, destination=PLACES)
    def move(self, source, destination):
        (self.films / destination).parent.mkdir(exist_ok=True)
        with suppress(FileNotFoundError):
            (self.films / f"{source}.dcm").replace(self.films / f"{destination}.dcm")

    @rule(place=st.none() | PLACES)
    def open(self, place):
        self.viewer.open([self.films / f"{place}.dcm" if place else self.films])
        self.viewer.settle()

    @rule(place=st.none() | PLACES)
    def restart(self, place):
        if self.viewer:
            self.viewer.close()
        self.viewer = HeadlessViewer(self.root / "reviews.sqlite")
        self.open(place)

    @rule(row=st.integers(0, 9), sign=st.sampled_from([True, True, False]))
    def report(self, row, sign):
        viewer, shown = self.viewer, set()
        study = viewer.worklist.rows[row % len(viewer.worklist.rows)]
        for film in list(study.films):
            viewer.selection.select(study, film)
            if viewer.settle().selection.picture and not film.error:
                shown.add(viewer.selection.picture.digest)
        if not (shown and viewer.selection.picture):
            return
        if study.read.signed:
            viewer.editor.amend()
        mark = viewer.editor.draft("length", ((0, 0), (9, 9)))
        self.seen[mark.id] = shown
        viewer.editor.draw(mark)
        viewer.editor.edit(finds("Mass", id=mark.id))
        if sign:
            viewer.settle().signing.sign()
            self.signed |= shown
            assert viewer.settle() and study.state == "signed"
        viewer.settle()

    @rule(place=st.none() | PLACES)
    def export(self, place):
        store, session = self.viewer.storage.store, self.viewer.sessions.current
        for study in load_studies([self.films / f"{place}.dcm" if place else self.films], store, session)[0]:
            self.check(study, filter(None, (digest_at(film.location) for film in study.films)))
        with suppress(UserError):
            table = training_labels(store.reads(session.id)).content.decode("utf-8-sig")
            for row in csv.DictReader(table.splitlines()):
                assert digest_at(Location(Path(row["path"]))) in self.signed

    @invariant()
    def the_worklist_holds_each_read_with_its_own_films(self):
        for study in self.viewer.index.studies.values():
            self.check(study, (film.digest for film in study.films if film.digest and not film.error))

    def check(self, study, digests):
        read = study.read
        for digest in digests:
            for finding in read.report.observations:
                assert {self.person[each] for each in self.seen[finding.id]} == {self.person[digest]}
            assert all(mark.film in self.seen[mark.id] for mark in read.measurements)
            if signature := read.signature_for(digest):
                assert digest in self.seen[signature.report.observations[-1].id]


def test_a_readers_work_meets_only_the_films_that_they_saw(quick_models):
    run_state_machine_as_test(Reading, settings=settings(max_examples=12, stateful_step_count=14))
