"""Studies and their films, and the order and filters of the worklist."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import date, datetime, time
from functools import cached_property, lru_cache, reduce
from typing import Any

from cxrviewer.imaging import Location, Metadata
from cxrviewer.review.reads.read import Read, Revision, StudySummary
from cxrviewer.review.storage.result_cache import FilmSummary
from cxrviewer.review.storage.store import Session, StudyLabel
from cxrviewer.review.urgency import Urgency, UrgencyTable

REFERENCE_FOLDER = "fetched-priors"
"""In a session's inbox. It holds a folder for each study."""


def digest_of(*parts: object) -> str:
    """Stored reads are found by these digests, so neither this nor what is passed to it may change."""
    return hashlib.sha256(ascii([str(part) for part in parts]).encode()).hexdigest()[:32]


def patient_digest(metadata: Metadata) -> str:
    who = metadata.patient_id, metadata.id_issuer, metadata.patient_name.casefold(), metadata.birth_date, metadata.sex
    return digest_of(*who)


# A long worklist is sorted often, and has few kinds of study.
_judge = lru_cache(maxsize=4096)(UrgencyTable.judge)


@dataclass(eq=False)
class Film:
    location: Location
    metadata: Metadata = field(default_factory=Metadata)
    stamp: str = ""
    """Changes whenever the file does."""
    error: str | None = None
    summary: FilmSummary | None = None
    links: tuple[str, ...] = ()
    """The digests by which it finds a stored read: its own, then its study's if the header proves one."""
    digest: str = ""
    """Of its pixels, once it has been opened or its summary has been found."""

    @cached_property
    def is_reference(self) -> bool:
        """Whether it was fetched as another study's prior."""
        return self.location.path.parts[-3:-2] == (REFERENCE_FOLDER,)


@dataclass(eq=False)
class Study:
    key: str
    films: list[Film]
    """Frontal views first. Empty for a study that has a read but whose films were not found."""
    blind: bool = False
    read: Read = field(default_factory=Read)
    last_label: StudyLabel | None = None
    keyed: bool = False
    """Whether the store has a record under its key, which may then no longer change."""
    awaited_by: dict[int, Session] = field(default_factory=dict)
    """Other sessions, by id, whose blind read of it is still to come."""
    may_be_awaited: bool = False
    """The store could not tell which blind sessions there are."""
    search_text: str = ""
    taken: datetime | None = None
    priorities: tuple[str, ...] = ()
    is_fetched: bool = False

    @property
    def metadata(self) -> Metadata:
        return self.films[0].metadata if self.films else Metadata()

    @property
    def label(self) -> StudyLabel:
        if not self.films and self.last_label:
            return self.last_label
        metadata = self.metadata
        return StudyLabel(
            patient=metadata.patient_name or metadata.patient_id or self.films[0].location.name,
            patient_id=metadata.patient_id,
            patient_key=patient_digest(metadata) if metadata.patient_key else self.key,
            date=metadata.study_date.isoformat() if metadata.study_date else "",
            paths={str(film.location): film.digest for film in self.films},
            links=tuple(dict.fromkeys(link for film in self.films for link in film.links)),
        )

    def __post_init__(self) -> None:
        self._index()

    def _index(self) -> None:
        """Worked out as films arrive, so that a search or sort of thousands does not have to."""
        self.priorities = tuple(film.metadata.priority for film in self.films)
        self.is_fetched = bool(self.films) and all(film.is_reference for film in self.films)
        if not (self.films or self.last_label):
            return
        label, metadata = self.label, self.metadata
        names = (film.location.name for film in self.films)
        words = [label.patient, label.patient_id, label.date, metadata.accession, metadata.description, *names]
        self.search_text = " ".join(words).casefold()
        self.taken = (
            datetime.combine(date.fromisoformat(label.date), metadata.study_time or time()) if label.date else None
        )

    @property
    def concealed(self) -> bool:
        """Nothing from the model shows until the blind read is recorded or given up, in whichever session it is due."""
        return self.read.hides_model if self.blind else bool(self.awaited_by) or self.may_be_awaited

    @property
    def is_reference(self) -> bool:
        """A fetched prior is there to be compared with. It is no work, unless the reader has begun a read of it."""
        return self.is_fetched and self.read.state != "in progress"

    def urgency(self, table: UrgencyTable) -> Urgency:
        opinion = self.opinion
        return _judge(table, self.priorities, opinion.flagged if opinion else ())

    @property
    def failed(self) -> bool:
        return bool(self.films and self.films[0].error) and all(film.error for film in self.films)

    @property
    def state(self) -> str:
        if not self.films or self.failed:
            return "unreadable" if self.films else "missing"
        return "in progress" if self.outgrew_signature else self.read.state

    @property
    def outgrew_signature(self) -> bool:
        return self.read.signed and self.outgrew(self.read.history[-1])

    def outgrew(self, revision: Revision | None) -> bool:
        """Whether it has an image that the revision does not cover."""
        opened = (film for film in self.films if film.digest and not film.error)
        return revision is not None and any(film.digest not in revision.films for film in opened)

    @property
    def awaits_analysis(self) -> bool:
        return any(not (film.summary or film.error) for film in self.films)

    def true_opinion(self) -> StudySummary | None:
        """Concealed or not: for the record, never for the screen."""
        opinions = []
        for film in self.films:
            if film.summary and not film.error:
                opinions.append(film.summary.opinion)
            elif not film.error:
                return None
        return reduce(StudySummary.joined, opinions) if opinions else None

    @property
    def opinion(self) -> StudySummary | None:
        return None if self.concealed else self.true_opinion()

    def add(self, film: Film) -> None:
        self.films.append(film)
        self.films.sort(key=lambda each: (each.metadata.is_lateral, each.metadata.instance_number or 0))
        self._index()

    def remove(self, film: Film) -> None:
        self.last_label = self.label
        self.films.remove(film)
        self._index()

    def take_over(self, key: str, label: StudyLabel, read: Read) -> None:
        """Become the study of a stored read."""
        self.key, self.keyed, self.last_label, self.read = key, True, label, read


MOST_URGENT = "Most urgent first"
ORDERS: dict[str, Callable[[Study], Any]] = {
    "As opened": lambda study: 0,
    MOST_URGENT: lambda study: 0,  # by the filter's own table
    "Newest first": lambda study: datetime.max - (study.taken or datetime.min),
    "Oldest first": lambda study: study.taken or datetime.max,
}
STATES = ("unread", "in progress", "signed", "unreadable", "missing")
REFERENCES = "fetched priors"
"""In place of a state, it lists the studies that are otherwise left out."""
ANY_FLAG = "any flag"


@dataclass(frozen=True)
class WorklistFilter:
    """Which studies are listed, and how. The default hides nothing."""

    search: str = ""
    state: str = ""
    finding: str = ""
    order: str = "As opened"
    urgency: UrgencyTable = field(default_factory=UrgencyTable)

    def arrange(self, studies: Iterable[Study], keep: Study | None = None) -> list[Study]:
        """`keep` is listed whatever the filters say: the study on screen must not lose its row."""
        studies = [study for study in studies if study.is_reference == (self.state == REFERENCES) or study is keep]
        if self.search or self.state or self.finding:
            words = self.search.casefold().split()
            studies = [study for study in studies if self._admits(study, words) or study is keep]
        return sorted(studies, key=self._by_urgency if self.order == MOST_URGENT else ORDERS[self.order])

    def _by_urgency(self, study: Study) -> tuple[bool, int, datetime]:
        """What awaits a signature, by the site's table and then by waiting time."""
        is_done = study.state in ("signed", "missing")
        return is_done, 0 if is_done else study.urgency(self.urgency).rank, study.taken or datetime.max

    def _admits(self, study: Study, words: list[str]) -> bool:
        for word in words:
            if word not in study.search_text:
                return False
        has_state = self.state in ("", REFERENCES) or study.state == self.state
        return has_state and (not self.finding or self._shows_finding(study))

    def _shows_finding(self, study: Study) -> bool:
        flagged = opinion.flagged if (opinion := study.opinion) else ()
        if study.state == "signed":
            flagged = tuple(label for label in flagged if study.read.report.verdict(label))
        if self.finding == ANY_FLAG:
            return bool(flagged)
        return self.finding in flagged or bool(study.read.report.verdict(self.finding))
