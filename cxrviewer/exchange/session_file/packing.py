"""Saving studies and their reads as one file. This opens films, so it is work for a background thread."""

import hashlib
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import msgspec

from cxrviewer.errors import UserError
from cxrviewer.exchange.report.content import ReportImage
from cxrviewer.exchange.session_file import manifest as file_format
from cxrviewer.exchange.session_file.manifest import Manifest, PackedCase, PackedFilm
from cxrviewer.files import write_whole
from cxrviewer.imaging.source import open_source
from cxrviewer.review.readers.reader_panel import Case, digests_of, gather_panel, readable_films
from cxrviewer.review.readers.readings import CaseReading, Statement, case_of
from cxrviewer.review.readers.session_records import ALIASES, link_of
from cxrviewer.review.readers.teaching import TEACHING, reference_for
from cxrviewer.review.redaction import Redactor
from cxrviewer.review.rendered_film import open_picture
from cxrviewer.review.storage.store import Session, Store
from cxrviewer.review.worklist import Film, Study


@dataclass(frozen=True)
class Enclosures:
    """What goes into the file."""

    films: bool = True
    identity: bool = False
    reads: bool = False
    teaching: bool = False
    """In place of the reads, a reference that shows after each of the colleague's signatures."""


def save_session_file(
    path: Path, store: Store, session: Session, studies: Sequence[Study], enclosures: Enclosures
) -> str:
    """Returns an account for the user. Reads come through the panel, so none leaves of a study that is still blind."""
    chosen = [study for study in studies if readable_films(study)]
    if not 0 < len(chosen) <= file_format.MAX_CASES:
        raise UserError(f"A session file holds from 1 to {file_format.MAX_CASES:,} studies whose films can be opened.")
    digests = {study: digests_of(study) for study in chosen}
    panel, link = gather_panel(store, session, chosen), link_of(store, session.id)
    revealed = {case.id: case for case in panel.cases}
    content, cases, readings = io.BytesIO(), dict[str, PackedCase](), list[CaseReading]()
    with ZipFile(content, "w") as archive:
        for study in chosen:
            if (id := case_of(digests[study], panel.aliases)) in cases:
                continue
            films = {panel.aliases.get(film.digest, film.digest): film for film in readable_films(study)}
            packed = [PackedFilm(digest) for digest in films]
            if enclosures.films:
                packed = [
                    _add_film(archive, digest, _film_bytes(film, id, place, enclosures.identity))
                    for place, (digest, film) in enumerate(films.items(), 1)
                ]
                _check_size(sum(member.file_size for member in archive.infolist()), file_format.MAX_BYTES)
            cases[id] = PackedCase(tuple(packed))
            redact = str if enclosures.identity else Redactor.of((x.metadata, x.location.name) for x in study.films)
            readings += [_redacted(each, redact) for each in _readings(revealed.get(id), enclosures)]
        name = session.name[:200] if enclosures.identity else "Cases"
        design = TEACHING if enclosures.teaching else session.design
        stamp = file_format.FORMAT, file_format.FORMAT_VERSION
        manifest = Manifest(*stamp, link.exchange, name, session.reader[:200], design, list(cases.values()), readings)
        text = msgspec.json.encode(manifest)
        _check_size(len(text), file_format.MAX_MANIFEST_BYTES)
        archive.writestr(ZipInfo(file_format.MANIFEST), text, ZIP_DEFLATED)
    with store.changing() as connection:  # so that a film which comes back is known, and not listed again
        sent = {digest: digest for each in digests.values() for digest in each}
        ALIASES.put(connection, session.id, sent, replace=False)
    write_whole(path, content.getvalue(), overwrite=True)
    left_out = len(studies) - len(chosen)
    unopened = f" Left out {left_out} whose films cannot be opened." if left_out else ""
    return f"Saved {len(cases)} studies and {len(readings)} reads in {path.name}.{unopened}"


def _readings(case: Case | None, enclosures: Enclosures) -> list[CaseReading]:
    if not enclosures.teaching:
        return list(case.readings.values()) if case and enclosures.reads else []
    if reference := case and reference_for(case):
        return [reference]
    raise UserError("Each teaching case needs a reference, and one of these studies has no signed read.")


def _film_bytes(film: Film, case: str, place: int, identity: bool) -> bytes:
    picture = open_picture(film, for_screen=False)  # which refuses a file that has changed since it was listed
    if not identity:
        # Here, so that opening a dialog does not wait for highdicom.
        from cxrviewer.exchange.session_file.anonymous_film import anonymous_film

        return anonymous_film(ReportImage(picture), case, place)
    with open_source(film.location) as source:
        return source.stream.read()


def _add_film(archive: ZipFile, digest: str, content: bytes) -> PackedFilm:
    name = PackedFilm(digest).member
    if name in archive.NameToInfo:
        raise UserError("Two of these studies share an image. Send them in separate files.")
    archive.writestr(ZipInfo(name), content, ZIP_DEFLATED, compresslevel=1)
    return PackedFilm(digest, hashlib.sha256(content).hexdigest())


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise UserError(f"That is over the limit of {limit // 10**6:,} MB. Send the studies in several files.")


def _redacted(reading: CaseReading, redact: Callable[[str], str]) -> CaseReading:
    def clean(statement: Statement) -> Statement:
        marks = tuple(replace(x, text=redact(x.text)) if x.kind == "arrow" else x for x in statement.marks)
        return msgspec.structs.replace(statement, text=redact(statement.text), marks=marks)

    return msgspec.structs.replace(
        reading, patient="", final=clean(reading.final), unaided=reading.unaided and clean(reading.unaided)
    )
