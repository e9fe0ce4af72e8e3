"""From paths to films and studies. This runs off the UI thread."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from cxrviewer.analysis.batch import scan_or_fail
from cxrviewer.imaging import Found, PassedOver, UnreadableImage, scan
from cxrviewer.review.film_identity import links_of, stamp_of
from cxrviewer.review.grouping import ListedFilm, StudyGroups
from cxrviewer.review.session_reads import BlindSession, SessionReads, other_blind_sessions
from cxrviewer.review.storage.store import Session, Store
from cxrviewer.review.worklist import Film, Study, digest_of


def list_films(paths: Sequence[Path], named: bool = True) -> Iterator[Film | PassedOver]:
    """Paths that the reader has not `named` may well hold no radiograph."""
    for outcome in scan_or_fail(paths) if named else scan(paths, named=False):
        if isinstance(outcome, PassedOver):
            yield outcome
            continue
        film = Film(outcome.location, stamp=stamp_of(outcome.location))
        if isinstance(outcome, Found):
            try:
                film.metadata, film.links = outcome.metadata, links_of(outcome.location, outcome.metadata)
            except UnreadableImage as error:
                film.error = str(error)
        else:
            film.error = outcome.reason
        yield film


def look_up(film: Film, reads: SessionReads | None, blind_sessions: Sequence[BlindSession] = ()) -> ListedFilm:
    awaited_by = tuple(each.session for each in blind_sessions if each.awaits(film))
    if reads and (found := reads.read_of(film)):
        return ListedFilm(film, *found, awaited_by)
    key = digest_of("study of", film.links[0] if film.links else film.location)
    while reads and reads.has(key):
        key = digest_of(key)
    return ListedFilm(film, key, None, awaited_by)


def load_studies(
    paths: Sequence[Path], store: Store | None = None, session: Session | None = None, missing: bool = False
) -> tuple[list[Study], list[PassedOver]]:
    """The studies as the window lists them, with a session's reads. `missing` adds reads whose films were not found."""
    reads = SessionReads(store, session) if store and session else None
    blind_sessions = other_blind_sessions(store, session) if store and session else []
    groups, passed_over, blind = StudyGroups(), [], bool(session and session.blind)
    for entry in list_films(paths):
        if isinstance(entry, PassedOver):
            passed_over.append(entry)
        else:
            groups.place(look_up(entry, reads, blind_sessions), blind)
    for key, stored in store.reads(session.id).items() if store and session and missing else ():
        if stored[1].state != "unread":
            groups.add_missing(key, stored, blind)
    return [study for study in groups.studies.values() if not study.is_reference], passed_over
