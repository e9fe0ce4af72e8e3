"""What a file's header proves, and the digests by which stored reads know the file."""

import hashlib
import re
from datetime import date

from cxrviewer.imaging import Location, Metadata
from cxrviewer.imaging.source import open_source
from cxrviewer.review.worklist import Film, digest_of, patient_digest


def stamp_of(location: Location) -> str:
    """Changes whenever the file does."""
    try:
        status = location.path.stat()
    except OSError:
        return ""
    return digest_of(location, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def links_of(location: Location, metadata: Metadata) -> tuple[str, ...]:
    """`Film.links`. None involves the path, and where the header proves nothing the file's whole content counts."""
    if not proves_study(metadata):
        return (_content_digest(location),)
    study = digest_of("study", metadata.study_uid, patient_digest(metadata), *_circumstances(metadata).values())
    return digest_of("image", study, metadata.instance_uid or _content_digest(location)), study


def telling_birth_date(metadata: Metadata) -> date | None:
    """Anonymisers write the first of January for everyone."""
    born = metadata.birth_date
    return born if born and (born.month, born.day) != (1, 1) else None


def proves_study(metadata: Metadata) -> bool:
    """An anonymiser may give everyone one ID and one Study UID, so something particular must stand beside them."""
    timed = metadata.study_date and (time := metadata.study_time) and (time.minute or time.second)
    particular = telling_birth_date(metadata) or re.search("[1-9]", metadata.accession) or timed
    return bool(metadata.study_uid and metadata.patient_key and particular)


def contradiction(one: Metadata, other: Metadata) -> str | None:
    """What both files state, differently, so that they cannot be of one study."""
    return other_person(one, other) or _difference(_circumstances(one), _circumstances(other))


def other_person(one: Metadata, other: Metadata) -> str | None:
    """What both files state, differently, about who the patient is."""
    return _difference(_person(one), _person(other))


def _difference(first: dict[str, object], second: dict[str, object]) -> str | None:
    return next((name for name, value in first.items() if value and second[name] and value != second[name]), None)


def of_one_study(film: Film, other: Film) -> bool:
    """Where the headers prove nothing, only files of one folder belong together."""
    one, two = film.metadata, other.metadata
    if not one.study_uid or stated_study(one) != stated_study(two) or contradiction(one, two):
        return False
    return folder_of(film) == folder_of(other) or (proves_study(one) and proves_study(two))


def stated_study(metadata: Metadata) -> tuple[str, ...]:
    return metadata.study_uid, metadata.patient_id, metadata.id_issuer, metadata.patient_name.casefold()


def folder_of(film: Film) -> str:
    return str(film.location).removesuffix(film.location.name)


def _person(metadata: Metadata) -> dict[str, object]:
    name, born = metadata.patient_name.casefold(), metadata.birth_date
    return {"patient ID": metadata.patient_id, "name": name, "birth date": born, "sex": metadata.sex}


def _circumstances(metadata: Metadata) -> dict[str, object]:
    return {"date": metadata.study_date, "accession number": metadata.accession, "age": whole_age(metadata.age_years)}


def whole_age(years: float | None) -> str:
    """As a header would state it, whatever length a month was given. The digests of stored reads hold it."""
    return "" if years is None else f"{int(years)} y" if years >= 2 else f"{int(years * 12 + 0.02)} mo"


def _content_digest(location: Location) -> str:
    with open_source(location) as source:
        return digest_of(hashlib.file_digest(source.stream, "sha256").hexdigest())  # type: ignore[call-overload]
