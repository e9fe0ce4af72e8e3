"""Gathering films into studies, each with its stored read."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, replace

from cxrviewer.errors import UserError
from cxrviewer.imaging import Location
from cxrviewer.review.film_identity import contradiction, folder_of, of_one_study, proves_study, stated_study
from cxrviewer.review.reads.read import Read
from cxrviewer.review.storage.store import Session, StoredRead, StoredReads, StudyLabel
from cxrviewer.review.worklist import Film, Study, digest_of


@dataclass(frozen=True)
class ListedFilm:
    """A film, and what the store knows of it."""

    film: Film
    key: str
    """Of the read that it is linked to; without one, a key that no stored read has."""
    stored: StoredRead | None = None
    awaited_by: tuple[Session, ...] = ()
    may_be_awaited: bool = False


class StudyGroups:
    """A film that is linked to a read goes to that read's study. Any other goes by its header and folder."""

    def __init__(self) -> None:
        self.studies: dict[str, Study] = {}
        self._places: dict[Location, tuple[Study, Film]] = {}
        self._candidates: dict[Hashable, dict[Study, None]] = defaultdict(dict)
        self._by_patient: dict[Hashable, dict[Study, None]] = defaultdict(dict)

    def of_patient(self, study: Study) -> list[Study]:
        """The listed studies whose files state the same patient."""
        alike = self._by_patient.get(study.metadata.patient_key, ())
        return [each for each in alike if each.films and self.studies.get(each.key) is each]

    def place(self, listed: ListedFilm, blind: bool) -> tuple[Study, Film]:
        film = listed.film
        if known := self._places.get(film.location):
            if known[1].stamp == film.stamp and not known[1].error:
                return known
            self._remove(*known)
        study = self._study_for(listed, blind)
        study.awaited_by |= {session.id: session for session in listed.awaited_by}
        study.may_be_awaited |= listed.may_be_awaited
        # A fetched prior may be a copy of an image that is listed as work, which must not then show twice.
        copies = [each for each in study.films if each.is_reference != film.is_reference and _are_copies(each, film)]
        if copies and film.is_reference:
            return study, copies[0]
        self._add(study, film)
        for copy in copies:
            study.remove(copy)
            del self._places[copy.location]
        return study, film

    def add_missing(self, key: str, stored: StoredRead, blind: bool) -> None:
        """List a read whose films were not found."""
        self.studies.setdefault(key, Study(key, [], blind, stored[1], stored[0], keyed=True))

    def move(self, film: Film, target: Study) -> None:
        source, _ = self._places[film.location]
        target.awaited_by |= source.awaited_by
        target.may_be_awaited |= source.may_be_awaited
        self.studies[target.key] = target
        self._remove(source, film)
        self._add(target, film)

    def _study_for(self, listed: ListedFilm, blind: bool) -> Study:
        film = listed.film
        if listed.stored and listed.key in self.studies:
            return self.studies[listed.key]
        fitting = (
            study
            for clue in _clues(film)
            for study in self._candidates.get(clue, ())
            if study.films and self.studies.get(study.key) is study and _fits(film, study)
        )
        if listed.stored is None:
            return next(fitting, None) or self._own_study(listed, blind)
        # Films that sort before the read's own have begun a study, which now takes over the read.
        if study := next((study for study in fitting if not study.keyed), None):
            del self.studies[study.key]
        study = self.studies[listed.key] = study or Study(listed.key, [], blind)
        study.take_over(listed.key, *listed.stored)
        return study

    def _own_study(self, listed: ListedFilm, blind: bool) -> Study:
        """A new study, or that of a copy. A study keeps its key when the film that gave it has gone."""
        key, links = listed.key, listed.film.links
        while (study := self.studies.get(key)) and links and links[0] not in study.label.links:
            key = digest_of(key, "copy")
        return self.studies.setdefault(key, Study(key, [], blind))

    def _add(self, study: Study, film: Film) -> None:
        study.add(film)
        self._places[film.location] = study, film
        for clue in _clues(film):
            self._candidates[clue][study] = None
        if patient := film.metadata.patient_key:
            self._by_patient[patient][study] = None

    def _remove(self, study: Study, film: Film) -> None:
        study.remove(film)
        if not study.films and study.read.state == "unread":
            del self.studies[study.key]


def _clues(film: Film) -> list[Hashable]:
    """What a film shares with every study that it could belong to."""
    stated = stated_study(film.metadata)
    if not film.metadata.study_uid:
        return []
    return [(stated, folder_of(film)), stated] if proves_study(film.metadata) else [(stated, folder_of(film))]


def _are_copies(film: Film, other: Film) -> bool:
    return bool(film.links) and (film.links, film.metadata.view) == (other.links, other.metadata.view)


def _fits(film: Film, study: Study) -> bool:
    others = study.films
    return any(of_one_study(film, other) for other in others) and not any(
        contradiction(film.metadata, other.metadata) for other in others
    )


def split_reads(key: str, rest: StudyLabel, part: Study, stored: StoredReads) -> StoredReads:
    """What is stored once `part` has left the study of this key, whose other films `rest` describes."""
    (film,) = part.films
    label, read = stored.get(key, (rest, Read()))
    label = rest.updating(label)
    paths = {path: digest for path, digest in label.paths.items() if digest != film.digest}
    links = tuple(link for link in label.links if link != film.links[0])
    kept, own = read.split({film.digest})
    # A signature that never took in this image still stands.
    if read.predates(film.digest):
        kept = read
    return {key: (replace(label, paths=paths, links=links), kept), part.key: (part.label, own)}


def why_not_joinable(study: Study, other: Study) -> str | None:
    if not all(each.films and all(film.links for film in each.films) for each in (study, other)):
        return "A study whose files cannot be opened cannot be joined."
    facts = (contradiction(film.metadata, each.metadata) for film in study.films for each in other.films)
    if fact := next(filter(None, facts), None):
        return f"These cannot be one study: they differ in {fact}."
    if "unread" not in (study.read.state, other.read.state):
        return "Each of these studies has a read of its own, so they cannot be joined."
    return None


def joined_reads(key: str, label: StudyLabel, stored: StoredReads) -> StoredReads:
    """What is stored once the studies of `stored` are one, under this key."""
    read = stored[key][1] if key in stored else Read()
    for other_key, (other_label, other) in stored.items():
        if other_key != key and other.state != "unread":
            raise UserError("Another window has begun a read of that study.")
        label, read = label.updating(other_label), read.give_up_blind() if other.unblinded else read
    return {key: (label, read)}
