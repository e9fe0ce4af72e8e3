"""Linking a read of release 0.1.0 to its films, when one of them is first met.

That release knew a study by its UID and patient, or by its first file. It could take two anonymised patients for one,
which only their files can show, so this cannot be part of the store's migration.
"""

import os
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePath

from cxrviewer.imaging import Location, UnreadableImage, read_radiograph
from cxrviewer.review.film_identity import links_of, of_one_study, proves_study
from cxrviewer.review.reads.read import Read
from cxrviewer.review.rendered_film import digest_of_pixels
from cxrviewer.review.storage.store import StoredReads, StudyLabel
from cxrviewer.review.worklist import Film, Study, digest_of, patient_digest


def old_key(film: Film) -> str:
    """The key of the film's study in release 0.1.0; without a patient's ID, only if it was the study's first file."""
    metadata = film.metadata
    if metadata.study_uid and metadata.patient_key:
        return digest_of(metadata.study_uid, patient_digest(metadata))
    return film.links[0]


def find_films(label: StudyLabel, read: Read, met: Film) -> dict[str, Film]:
    """The read's films by their old paths, each told by its pixels: where they were, or as they lie around `met`."""
    if (own := _opened(met.location)) is None:
        return {}
    own_path = next((path for path, digest in label.paths.items() if digest == own.digest), None)
    if own_path is None and not any(revision.films for revision in read.history):
        # With no model at hand, that release noted no digests. The name and the header are all that there is.
        unknown = (path for path, digest in label.paths.items() if not digest and label.date == _date(own))
        own_path = next((path for path in unknown if PurePath(path).name == met.location.name), None)
    found = {own_path: own} if own_path else {}
    for path, digest in label.paths.items():
        for location in () if path == own_path else _places(path, own_path, met.location):
            film = _opened(location)
            if film and (film.digest == digest if digest else own_path and of_one_study(film, own)):
                found[path] = film
                break
    return found


def linked(key: str, label: StudyLabel, read: Read, found: dict[str, Film]) -> StoredReads | None:
    """The read with its links and, where its study is now split, a read for each other part. None if it cannot tell."""
    parts: list[list[Film]] = []
    for film in (found[path] for path in label.paths if path in found):
        part = next((part for part in parts if all(_together(film, other) for other in part)), None)
        part.append(film) if part else parts.append([film])
    if not parts:
        return None
    films = {film.digest: False for film in found.values()}
    read = replace(read, history=tuple(replace(each, films=each.films or films) for each in read.history))
    if len(parts) == 1 and (len(found) == len(label.paths) or proves_study(parts[0][0].metadata)):
        return {key: (Study(key, parts[0]).label.updating(label), read)}
    if next(iter(label.paths)) not in found:
        return None
    others = {}
    for part in parts[1:]:
        part_key = digest_of("part", key, part[0].links[0])
        read, own = read.split({film.digest for film in part})
        others[part_key] = Study(part_key, part).label, own
    return {key: (Study(key, parts[0]).label, read.split(())[0])} | others


def _together(film: Film, other: Film) -> bool:
    return film.links == other.links or of_one_study(film, other)


def _date(film: Film) -> str:
    return film.metadata.study_date.isoformat() if film.metadata.study_date else ""


def _places(path: str, own_path: str | None, own: Location) -> Iterator[Location]:
    if own_path:
        with suppress(ValueError):  # on another drive
            step = PurePath(os.path.relpath(path, PurePath(own_path).parent)).as_posix()
            if own.member is None:
                yield Location(Path(os.path.normpath(own.path.parent / step)))
            else:
                yield Location(own.path, posixpath.normpath(posixpath.join(posixpath.dirname(own.member), step)))
    yield Location(Path(path))


def _opened(location: Location) -> Film | None:
    try:
        radiograph = read_radiograph(location)
        links = links_of(location, radiograph.metadata)
    except UnreadableImage:
        return None
    return Film(location, radiograph.metadata, links=links, digest=digest_of_pixels(radiograph))
