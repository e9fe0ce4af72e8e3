"""From paths to the worklist's films, each with the key of its study. This runs off the UI thread."""

import hashlib
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path

from cxrviewer.analysis.batch import scan_or_fail
from cxrviewer.imaging import Found, Location, PassedOver, UnreadableImage, study_key
from cxrviewer.imaging.source import open_source
from cxrviewer.review.worklist import Film, digest_of, patient_digest


def stamp_of(location: Location) -> str:
    try:
        status = location.path.stat()
    except OSError:
        return ""
    return digest_of(location, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def list_films(paths: Sequence[Path]) -> Iterator[tuple[str, Film] | PassedOver]:
    keys: dict[Hashable, str] = {}
    for outcome in scan_or_fail(paths):
        if isinstance(outcome, PassedOver):
            yield outcome
            continue
        film = Film(outcome.location, stamp=stamp_of(outcome.location))
        key = digest_of("unreadable", film.location)
        if not isinstance(outcome, Found):
            film.error = outcome.reason
        else:
            film.metadata, group = outcome.metadata, study_key(outcome)
            try:
                key = keys[group] = keys.get(group) or _lasting_key(outcome)
            except UnreadableImage as error:
                film.error = str(error)
        yield key, film


def _lasting_key(found: Found) -> str:
    """A key that follows a study wherever its files move, and never passes to another image at the same path."""
    if found.metadata.study_uid and found.metadata.patient_key:
        return digest_of(found.metadata.study_uid, patient_digest(found.metadata))
    with open_source(found.location) as source:
        return digest_of(hashlib.file_digest(source.stream, "sha256").hexdigest())  # type: ignore[call-overload]
