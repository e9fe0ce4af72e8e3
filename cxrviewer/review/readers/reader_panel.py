"""A session's cases with everyone's reads. All that shows or exports another's read starts from here."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field

from cxrviewer.review.readers.readings import Aliases, CaseReading, case_of, reading_of
from cxrviewer.review.readers.session_records import ALIASES, DECISIONS, READINGS, Decision, link_of
from cxrviewer.review.reads.compared_findings import compared_labels
from cxrviewer.review.reads.read import StudySummary
from cxrviewer.review.rendered_film import open_picture
from cxrviewer.review.session_reads import other_blind_sessions
from cxrviewer.review.storage.store import Session, Store, StudyLabel
from cxrviewer.review.worklist import Film, Study

MODEL, CONSENSUS = "The model", "Consensus"


@dataclass(eq=False)
class Case:
    id: str
    label: StudyLabel
    films: list[Film] = field(default_factory=list)
    """Empty if the study is not on the worklist."""
    opinion: StudySummary | None = None
    readings: dict[str, CaseReading] = field(default_factory=dict)
    """By the name under which the reader shows."""
    own: CaseReading | None = None
    is_fresh: bool = False
    """Whether the opinion is that of the model in use, and not the one that was kept with a signature."""
    decision: Decision | None = None

    @property
    def patient(self) -> str:
        """Equal for one patient's cases, as far as a table or the headers tell."""
        return next((each.patient for each in self.readings.values() if each.patient), self.label.patient_key)

    @property
    def people(self) -> dict[str, CaseReading]:
        return {name: reading for name, reading in self.readings.items() if not reading.is_standard}


@dataclass(frozen=True, eq=False)
class ReaderPanel:
    cases: list[Case]
    people: list[str]
    standards: list[str]
    labels: tuple[str, ...]
    aliases: Aliases
    model: str = ""
    held_back: int = 0
    """Studies that are left out, whole, because a blind read of them is still to be signed."""
    unplaced: int = 0
    """Others' reads of studies that are left out, or are not on the worklist."""

    def case_showing(self, study: Study) -> Case | None:
        return next((case for case in self.cases if case.films and case.films[0] in study.films), None)


def readable_films(study: Study) -> list[Film]:
    return [film for film in study.films if not film.error]


def digests_of(study: Study) -> list[str]:
    """Opens the films that have not been opened yet."""
    return [film.digest or open_picture(film, for_screen=False).digest for film in readable_films(study)]


def gather_panel(store: Store, session: Session, studies: Sequence[Study]) -> ReaderPanel:
    """From the stored reads and the listed studies. It opens no film, and runs off the UI thread."""
    database, origin = store.database, link_of(store, session.id).origin
    aliases, listed = ALIASES.of(database, session.id), {study.key: study for study in studies}
    stored, blind_sessions = store.reads(session.id), other_blind_sessions(store, session)
    cases: dict[str, Case] = {}
    held_back: list[str] = []
    for key in dict.fromkeys([*listed, *stored]):
        study = listed.get(key)
        label, read = stored.get(key) or (listed[key].label, listed[key].read)
        films, own = readable_films(study) if study else [], reading_of(read, origin, aliases)
        digests = [film.digest for film in films]
        shown = case_of(digests, aliases) if digests and all(digests) else ""
        if not (own or films):
            continue
        if not (own or read.unblinded) if session.blind else any(each.awaits_study(label) for each in blind_sessions):
            held_back.append(shown)
        elif (id := own.case if own else shown) and not (id in cases and cases[id].own):
            now = study.true_opinion() if study and shown == id else None
            opinion = now or (read.signatures[-1].opinion if own else None)
            cases[id] = Case(id, label, films, opinion, own=own, is_fresh=now is not None)
    for id, decision in DECISIONS.of(database, session.id).items():
        if id in cases:
            cases[id].decision = decision
    others = READINGS.of(database, session.id).values()
    placed = [each for each in others if each.case in cases]
    people, standards = _place([*(case.own for case in cases.values() if case.own), *placed], cases)
    is_withheld = session.design.withhold and (session.design.teaching or bool(held_back))
    model = _keep_one_model(list(cases.values()), is_withheld)
    own_labels = next((case.opinion.probabilities for case in cases.values() if case.opinion), {})
    labels = tuple(dict.fromkeys([*compared_labels(), *own_labels]))
    unplaced = sum(not each.is_standard and each.case not in cases for each in others)
    return ReaderPanel(list(cases.values()), people, standards, labels, aliases, model, len(held_back), unplaced)


def snapshot(studies: Iterable[Study]) -> list[Study]:
    """Copies that another thread may look at while the worklist changes."""
    copies = list(map(copy, studies))
    for study in copies:
        study.films = list(study.films)
    return copies


def _place(readings: list[CaseReading], cases: dict[str, Case]) -> tuple[list[str], list[str]]:
    """Two readers of one name stay two."""
    names: dict[tuple[str, str], str] = {}
    kinds: dict[bool, list[str]] = defaultdict(list)
    for reading in readings:
        if (who := (reading.origin, reading.reader)) not in names:
            name, number = reading.reader, 1
            while name in (MODEL, CONSENSUS, *names.values()):
                name = f"{reading.reader} ({(number := number + 1)})"
            names[who] = name
            kinds[reading.is_standard].append(name)
        cases[reading.case].readings[names[who]] = reading
    return kinds[False], kinds[True]


def _keep_one_model(cases: list[Case], is_withheld: bool) -> str:
    """That which answered most cases: the scores of two models make no curve."""
    counts = Counter(case.opinion.model for case in cases if case.opinion and case.opinion.probabilities)
    model = "" if is_withheld or not counts else counts.most_common(1)[0][0]
    for case in cases:
        if not (model and case.opinion and case.opinion.probabilities and case.opinion.model == model):
            case.opinion = None
    return model
