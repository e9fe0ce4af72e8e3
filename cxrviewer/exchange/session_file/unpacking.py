"""Taking in a session file, whole or not at all. This is work for a background thread."""

import hashlib
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

import msgspec

from cxrviewer.errors import UserError
from cxrviewer.exchange.session_file import manifest as file_format
from cxrviewer.exchange.session_file.manifest import FormatStamp, Manifest, PackedCase, PackedFilm
from cxrviewer.files import write_whole
from cxrviewer.imaging import Location
from cxrviewer.review.readers.session_records import ALIASES, LINKS, READINGS, SessionLink, by_key, link_of, new_token
from cxrviewer.review.rendered_film import digest_at
from cxrviewer.review.storage.store import Session, Store


@dataclass(frozen=True)
class Arrival:
    """What a file added to its session. `session.sources` includes the folder of any films that came."""

    session: Session
    studies: int
    reads: int


def read_manifest(path: Path) -> Manifest:
    with _opened(path) as archive:
        return _manifest(archive)


def session_for(store: Store, manifest: Manifest) -> Session | None:
    """The session that the file came from, or that an earlier file of the same exchange began."""
    ids = {id for id, link in LINKS.everywhere(store.database) if link.exchange == manifest.exchange}
    return next((session for session in store.sessions() if session.id in ids), None)


def take_in(path: Path, store: Store, reader: str) -> Arrival:
    """`reader` reads the blind session that is made if the file belongs to none yet."""
    folder = store.database.check_lasting().parent
    with _opened(path) as archive, TemporaryDirectory(prefix=".unpacking-", dir=folder) as staging:
        manifest = _manifest(archive)
        session = session_for(store, manifest)
        known = set(ALIASES.of(store.database, session.id).values()) if session else set()
        aliases: dict[str, str] = {}
        for case in manifest.cases:
            is_new = not known.issuperset(film.digest for film in case.films)
            aliases |= _unpack(archive, case, Path(staging) if is_new else None)
        return _join(store, session, manifest, reader, aliases, sorted(Path(staging).iterdir()))


def _join(
    store: Store, session: Session | None, manifest: Manifest, reader: str, aliases: dict[str, str], cases: list[Path]
) -> Arrival:
    with store.changing() as connection:
        if session is None:
            name = store.free_name(f"{manifest.name} from {manifest.sender}")
            session = store.insert_session(connection, name, reader, True, manifest.design)
            LINKS.put(connection, session.id, {"": SessionLink(manifest.exchange, new_token(), received=True)})
        own, stored = link_of(store, session.id).origin, READINGS.of(store.database, session.id)
        news = by_key(
            each
            for each in manifest.readings
            if each.origin != own and (each.key not in stored or each.version > stored[each.key].version)
        )
        READINGS.put(connection, session.id, news)
        ALIASES.put(connection, session.id, aliases, replace=False)
        if cases:
            inbox = store.inbox(session.id) / "cases"
            inbox.mkdir(mode=0o700, parents=True, exist_ok=True)
            for case in cases:
                if not (inbox / case.name).exists():
                    case.rename(inbox / case.name)
            session = replace(session, sources=tuple(dict.fromkeys([*session.sources, inbox])))
            store.update_session(connection, session)
    return Arrival(session, len(cases), len(news))


def _unpack(archive: ZipFile, case: PackedCase, staging: Path | None) -> dict[str, str]:
    """Checks the case's films, and writes them under names that are worked out here. Returns their aliases."""
    aliases = {}
    for place, film in enumerate(case.films, 1):
        if film.sha256 is None:
            continue
        content = _film_content(archive, film)
        if staging:
            (folder := staging / case.id).mkdir(exist_ok=True)
            write_whole(file := folder / f"case-{case.id[:6]}-{place}", content)
            if (digest := digest_at(Location(file))) is None:
                raise ValueError("a film in it cannot be opened")
            aliases[digest] = film.digest
    return aliases


def _film_content(archive: ZipFile, film: PackedFilm) -> bytes:
    content = _member(archive, film.member, file_format.MAX_BYTES)
    if hashlib.sha256(content).hexdigest() != film.sha256:
        raise ValueError("a film does not match its checksum")
    return content


def _member(archive: ZipFile, name: str, limit: int) -> bytes:
    if (member := archive.NameToInfo.get(name)) is None:
        raise ValueError(f"it lacks {name}")
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise ValueError("it is compressed in an unknown way")
    _check_size(member.file_size, limit)
    with archive.open(member) as stream:
        return stream.read(member.file_size + 1)


def _manifest(archive: ZipFile) -> Manifest:
    _check_size(
        sum(x.file_size for x in archive.infolist() if x.filename != file_format.MANIFEST), file_format.MAX_BYTES
    )
    text = _member(archive, file_format.MANIFEST, file_format.MAX_MANIFEST_BYTES)
    stamp = msgspec.json.decode(text, type=FormatStamp)
    if stamp.format != file_format.FORMAT:
        raise ValueError("it is another program's")
    if stamp.version > file_format.FORMAT_VERSION:
        raise UserError("It was saved by a newer release of cxrviewer.")
    manifest = msgspec.json.decode(text, type=Manifest)
    members = [film.member for case in manifest.cases for film in case.films if film.sha256]
    if len(members) != len(set(members)):
        raise ValueError("it lists a film twice")
    return manifest


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise UserError(f"It is over the limit of {limit // 10**6:,} MB.")


@contextmanager
def _opened(path: Path) -> Iterator[ZipFile]:
    refusal = f"Nothing was taken from {path.name}."
    try:
        if not path.is_file():
            raise UserError("There is no such file.")
        _check_size(path.stat().st_size, file_format.MAX_BYTES + file_format.MAX_MANIFEST_BYTES)
        with ZipFile(path) as archive:
            yield archive
    except UserError as error:
        raise UserError(f"{refusal} {error}") from error
    except OSError as error:
        raise UserError(f"{refusal} {error.strerror}.") from error
    except (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, msgspec.DecodeError) as error:
        raise UserError(f"{refusal} It is damaged, or no session file: {str(error)[:200]}.") from error
