"""Finding studies. An archive may ignore any key, so its answers are checked against the question."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta

from cxrviewer.errors import UserError
from cxrviewer.exchange.archives.archive import Archive, Search, SearchReply
from cxrviewer.imaging import Metadata
from cxrviewer.imaging.dicom import describe
from cxrviewer.imaging.dicom.attributes import code, texts

RADIOGRAPHS = ("CR", "DX")
MOST_MATCHES = 1000
COLUMNS = ("Patient", "ID", "Born", "Date", "Modality", "Description", "Accession")
# Each list's title, and how many days ago it begins and ends.
CHEST_LISTS = {
    "today": ("Today's chest films", 0, 0),
    "yesterday": ("Yesterday's chest films", 1, 1),
    "week": ("The last seven days' chest films", 6, 0),
}
_CHEST = re.compile(
    r"chest|th?[oó]ra[xck]|cxr|lung|pulm|heart|\bribs?\b|sternum|whole ?body|babygram|胸", re.IGNORECASE
)
_OTHER_PART = re.compile(
    r"\b(abdomen|kub|pelvis|hip|femur|knee|tibia|ankle|foot|toe|shoulder|humerus|elbow|forearm|wrist|hand|finger|thumb"
    r"|skull|sinus|dental|[cl]-?spine|cervical|lumbar)s?\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Query:
    name: str = ""
    patient_id: str = ""
    since: date | None = None
    until: date | None = None
    modalities: tuple[str, ...] = ()
    accession: str = ""
    chest_only: bool = False

    def __post_init__(self) -> None:
        if self.since and self.until and self.since > self.until:
            raise UserError("The first date is after the last.")
        if not all(re.fullmatch(r"[A-Z0-9]{1,16}", modality) for modality in self.modalities):
            raise UserError("A modality is a short code, such as CR or DX.")
        if self.name.strip() and not self.name_words:
            raise UserError("The name has no letters to search for.")

    @property
    def name_words(self) -> list[str]:
        """In a name, ^ and = are separators, and which of its spellings comes first is the archive's business."""
        return re.findall(r"[^\s,^=]+", self.name)

    def within_list(self, name: str, today: date) -> Query:
        """With the dates, modalities and body part of one of the CHEST_LISTS."""
        since, until = (today - timedelta(days) for days in CHEST_LISTS[name][1:])
        return replace(self, since=since, until=until, modalities=self.modalities or RADIOGRAPHS, chest_only=True)


@dataclass(frozen=True)
class Matches:
    studies: list[Metadata]
    """The latest first."""
    remark: str = ""
    """What was left out, if anything."""
    complete: bool = True


def columns(study: Metadata, identity: bool = True) -> list[str]:
    """A study's cells under COLUMNS."""
    who = [study.patient_name, study.patient_id, study.birth_date] if identity else ["Hidden", "", ""]
    cells = [*who, identity and study.study_date, study.modality, study.description, identity and study.accession]
    return [str(cell or "") for cell in cells]


def taken_at(study: Metadata) -> datetime:
    """A study without a date sorts as the latest."""
    return datetime.combine(study.study_date or date.max, study.study_time or time())


def find(archive: Archive, query: Query) -> Matches:
    """A study is left out only for what the archive says of it, never for what the archive omits."""
    answered: dict[object, Metadata] = {}
    complete = True
    with archive.searching() as search:
        # One modality at a time: not every archive takes a list of them.
        for modality in query.modalities or ("",):
            answers = _search_in_any_case(search, _study_keys(query, modality))
            complete &= answers.complete
            for match in answers.matches:
                study = replace(describe(match), modality=" ".join(texts(match, "ModalitiesInStudy")).upper())
                if study.study_uid and _fits(query, study):
                    answered[study.study_uid, study.stated_patient] = study
        described = (_with_series(search, query, study) for study in answered.values())
        studies = sorted((study for study in described if _fits(query, study)), key=taken_at, reverse=True)
    listed = [study for study in studies if not (query.chest_only and _is_of_another_part(study))]
    remarks = [f"Left out {len(studies) - len(listed)} of other body parts."] if listed != studies else []
    if not complete or len(listed) > MOST_MATCHES:
        complete = False
        remarks.append("The search was cut short, so more studies may match. Narrow the search.")
    return Matches(listed[:MOST_MATCHES], " ".join(remarks), complete)


def _search_in_any_case(search: Search, keys: dict[str, str]) -> SearchReply:
    """Some archives match a name's case, so one that finds nobody is tried as names are usually stored."""
    name = keys["PatientName"]
    for spelling in dict.fromkeys([name, name.upper(), name.title()]):
        if (answers := search(keys | {"PatientName": spelling}, MOST_MATCHES + 1)).matches:
            break
    return answers


def _study_keys(query: Query, modality: str) -> dict[str, str]:
    days = [day.isoformat().replace("-", "") if day else "" for day in (query.since, query.until)]
    keys = {
        "PatientName": f"*{'*'.join(query.name_words)}*" if query.name_words else "",
        "PatientID": query.patient_id.strip(),
        "AccessionNumber": query.accession.strip(),
        "StudyDate": "-".join(days) if any(days) else "",
        "ModalitiesInStudy": modality,
    }
    returned = "StudyInstanceUID IssuerOfPatientID PatientBirthDate PatientSex StudyTime StudyDescription"
    # A backslash would make a list of the value; ? stands for any one character.
    return {keyword: value.replace("\\", "?") for keyword, value in keys.items()} | dict.fromkeys(returned.split(), "")


def _fits(query: Query, study: Metadata) -> bool:
    day, modalities = study.study_date, study.modality.split()
    return (
        _is_same_number(query.patient_id.strip(), study.patient_id)
        and _is_same_number(query.accession.strip(), study.accession)
        and (day is None or (query.since or day) <= day <= (query.until or day))
        and not (query.modalities and modalities and set(query.modalities).isdisjoint(modalities))
    )


def _is_same_number(asked: str, answered: str) -> bool:
    """DICOM cannot escape * or ?, and some archives match on a part. Others drop what their character set lacks."""
    return asked in ("", answered) or (not asked.isascii() and _ascii_part(asked) == _ascii_part(answered))


def _ascii_part(text: str) -> str:
    return text.encode("ascii", "ignore").decode().replace("?", "")


def _with_series(search: Search, query: Query, study: Metadata) -> Metadata:
    """Adds the modalities and body parts from the study's series, where the query turns on them."""
    lacks_modality = query.modalities and not study.modality
    if not lacks_modality and not (query.chest_only and not _CHEST.search(study.description)):
        return study
    keys = {"StudyInstanceUID": study.study_uid, "SeriesInstanceUID": "", "Modality": "", "BodyPartExamined": ""}
    series = search(keys, MOST_MATCHES).matches
    films = [each for each in series if code(each, "Modality") in RADIOGRAPHS]
    parts = [code(each, "BodyPartExamined") for each in films]
    modality = study.modality or _distinct(code(each, "Modality") for each in series)
    return replace(study, modality=modality, body_part=_distinct(parts) if all(parts) else "")


def _distinct(words: Iterable[str]) -> str:
    return " ".join(sorted(set(filter(None, words))))


def _is_of_another_part(study: Metadata) -> bool:
    if _CHEST.search(f"{study.description} {study.body_part}"):
        return False
    return bool(study.body_part or _OTHER_PART.search(study.description))
