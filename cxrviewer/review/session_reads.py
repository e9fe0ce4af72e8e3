"""Finding the stored read that a film belongs to, and the blind reads that it still awaits. Off the UI thread."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePath

from cxrviewer.review import old_reads
from cxrviewer.review.reads.read import Read
from cxrviewer.review.storage.store import Session, Store, StoredRead, StoredReads, StudyLabel
from cxrviewer.review.worklist import Film, digest_of

type KeyedRead = tuple[str, StoredRead]


class SessionReads:
    """One session's reads. Each is fetched when it is asked for: a store may hold years of them."""

    def __init__(self, store: Store, session: Session) -> None:
        self.session = session
        self._store = store
        self._old = store.reads_linked_to(session.id, None)
        self._old_keys_by_name: dict[tuple[str, str], list[str]] = defaultdict(list)
        for key, (label, _) in self._old.items():
            for path in label.paths:
                self._old_keys_by_name[label.patient_id, PurePath(path).name].append(key)

    def has(self, key: str) -> bool:
        return self._store.stored(self.session.id, key) is not None

    def read_of(self, film: Film) -> KeyedRead | None:
        """The read that is linked to the film."""
        if (found := self.read_among(film.links)) or not (film.links and self._old):
            return found
        for key in self._old_keys(film):
            self._link_old_read(key, film)
        return self.read_among(film.links)

    def read_among(self, links: Iterable[str]) -> KeyedRead | None:
        return next(
            (each for link in links for each in self._store.reads_linked_to(self.session.id, link).items()), None
        )

    def _old_keys(self, film: Film) -> list[str]:
        keys, metadata = [old_reads.old_key(film)], film.metadata
        if metadata.study_uid and not metadata.patient_key:
            keys += self._old_keys_by_name.get((metadata.patient_id, film.location.name), [])
        return [key for key in dict.fromkeys(keys) if key in self._old]

    def _link_old_read(self, key: str, film: Film) -> None:
        if not (found := old_reads.find_films(*self._old[key], film)):
            return

        def link(stored: StoredReads) -> StoredReads:
            is_due = key in stored and not stored[key][0].links
            return (old_reads.linked(key, *stored[key], found) if is_due else None) or stored

        stored = self._store.regroup(self.session.id, [key], link)
        if key not in stored or stored[key][0].links:
            del self._old[key]


class BlindSession(SessionReads):
    """It awaits a blind read of whatever it has listed, or would list, until one is recorded or given up."""

    def __init__(self, store: Store, session: Session) -> None:
        super().__init__(store, session)
        self._listed = store.blind_films(session.id)

    def awaits(self, film: Film) -> bool:
        return self._is_due(self.read_of(film), film.links, [str(film.location)])

    def awaits_study(self, label: StudyLabel) -> bool:
        return self._is_due(self.read_among(label.links), label.links, label.paths)

    def _is_due(self, found: KeyedRead | None, links: Iterable[str], paths: Iterable[str]) -> bool:
        if found:
            _, (_, read) = found
            return not (read.history or read.unblinded)
        sources = set(self.session.sources)
        places = (place for path in map(PurePath, paths) for place in (path, *path.parents))
        return not (self._listed.isdisjoint(links) and sources.isdisjoint(places))


def other_blind_sessions(store: Store, session: Session) -> list[BlindSession]:
    return [BlindSession(store, other) for other in store.sessions() if other.blind and other.id != session.id]


def give_up_blind_read(store: Store, session: Session, key: str, label: StudyLabel) -> None:
    """Note in a blind session that the reader has asked to see the model's answer for this study."""
    store.database.check_lasting()
    reads = SessionReads(store, session)
    keys = [found[0] for link in label.links if (found := reads.read_among([link]))]
    unlinked = tuple(link for link in label.links if not reads.read_among([link]))

    def give_up(stored: StoredReads) -> StoredReads:
        changed = {each: (old, read.give_up_blind()) for each, (old, read) in stored.items()}
        if not changed:
            return {digest_of(key, label.links) if reads.has(key) else key: (label, Read(unblinded=True))}
        first, (old, read) = next(iter(changed.items()))
        return changed | {first: (replace(old, links=old.links + unlinked), read)}

    store.regroup(session.id, keys, give_up)
