"""Finding studies, by C-FIND at the study level (PS3.4 C.6.2)."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, datetime, time

from pydicom import DataElement, Dataset, config
from pydicom.datadict import dictionary_VR
from pynetdicom import build_context
from pynetdicom.sop_class import StudyRootQueryRetrieveInformationModelFind as FIND  # type: ignore[attr-defined]
from pynetdicom.status import code_to_category

from cxrviewer.exchange.archives import transport
from cxrviewer.exchange.archives.association import Association
from cxrviewer.exchange.archives.settings import PacsError
from cxrviewer.imaging import Metadata
from cxrviewer.imaging.dicom import describe
from cxrviewer.imaging.dicom.attributes import texts

RADIOGRAPHS = ("CR", "DX")
MOST_MATCHES = 1000
MOST_PRIORS = 10
COLUMNS = ("Patient", "ID", "Born", "Date", "Modality", "Description", "Accession")
_RETURNED = ("IssuerOfPatientID", "PatientBirthDate", "PatientSex", "StudyTime", "StudyDescription", "AccessionNumber")


@dataclass(frozen=True)
class Query:
    name: str = ""
    patient_id: str = ""
    since: date | None = None
    until: date | None = None
    modalities: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.since and self.until and self.since > self.until:
            raise PacsError("The first date is after the last.")
        if not all(re.fullmatch(r"[A-Z0-9]{1,16}", modality) for modality in self.modalities):
            raise PacsError("A modality is a short code, such as CR or DX.")


@dataclass(frozen=True)
class Matches:
    studies: list[Metadata]
    """The latest first."""
    remark: str = ""
    """What was left out, if anything."""


def columns(study: Metadata, identity: bool = True) -> list[str]:
    who = [study.patient_name, study.patient_id, study.birth_date] if identity else ["Hidden", "", ""]
    cells = [*who, identity and study.study_date, study.modality, study.description, identity and study.accession]
    return [str(cell or "") for cell in cells]


def find(link: Association, query: Query) -> Matches:
    studies: dict[object, Metadata] = {}
    with link.associated([build_context(FIND, transport.PLAIN_SYNTAXES)]) as association:
        # One modality at a time: not every PACS takes a list of them.
        for modality in query.modalities or ("",):
            for response, match in association.send_c_find(_identifier(query, modality), FIND):
                if code_to_category(status := link.status(response)) not in ("Pending", "Success"):
                    raise link.refusal("the query", status)
                if match is None:
                    continue
                study = replace(describe(match), modality=" ".join(texts(match, "ModalitiesInStudy")))
                # DICOM cannot escape a * or ? in an ID, and some archives match on a part of it.
                if study.study_uid and query.patient_id.strip() in ("", study.patient_id):
                    studies[study.study_uid, study.stated_patient] = study
                if len(studies) > MOST_MATCHES:
                    association.abort()
                    remark = f"More than {MOST_MATCHES} studies match, and not all are listed. Narrow the search."
                    return Matches(_latest_first(studies.values())[:MOST_MATCHES], remark)
    return Matches(_latest_first(studies.values()))


def find_priors(link: Association, film: Metadata) -> Matches:
    """Earlier radiographs of a patient whose ID, name, birth date and sex all agree with the film's."""
    if film.patient_key is None or film.study_date is None:
        raise PacsError("The film does not say whose it is or when it was taken, so its priors cannot be found.")
    found = find(link, Query(patient_id=film.patient_id, until=film.study_date, modalities=RADIOGRAPHS))
    earlier = [study for study in found.studies if study.study_uid != film.study_uid and _taken(study) < _taken(film)]
    # Many archives do not return the issuer.
    priors = [
        study
        for study in earlier
        if replace(study, id_issuer=study.id_issuer or film.id_issuer).patient_key == film.patient_key
    ]
    doubtful = len(earlier) - len(priors)
    remarks = [
        f"Left out {doubtful} with this ID but another name, birth date, sex or issuer." if doubtful else "",
        f"Took the latest {MOST_PRIORS} of {len(priors)}." if len(priors) > MOST_PRIORS else "",
    ]
    return Matches(priors[:MOST_PRIORS], " ".join(filter(None, remarks)))


def study_identifier(**keys: str) -> Dataset:
    identifier = Dataset()
    identifier.QueryRetrieveLevel = "STUDY"
    if not all(map(str.isascii, keys.values())):
        identifier.SpecificCharacterSet = "ISO_IR 192"
    for keyword, value in keys.items():
        # A backslash would make a list of the value; ? stands for any one character.
        value = value.replace("\\", "?")
        identifier.add(DataElement(keyword, dictionary_VR(keyword), value, validation_mode=config.IGNORE))
    return identifier


def _identifier(query: Query, modality: str) -> Dataset:
    # In a name, ^ and = are separators, and which of its spellings comes first is the archive's business.
    words = re.findall(r"[^\s,^=]+", query.name)
    days = [f"{day:%Y%m%d}" if day else "" for day in (query.since, query.until)]
    if query.name.strip() and not words:
        raise PacsError("The name has no letters to search for.")
    return study_identifier(
        PatientName=f"*{'*'.join(words)}*" if words else "",
        PatientID=query.patient_id.strip(),
        StudyDate="-".join(days) if any(days) else "",
        ModalitiesInStudy=modality,
        StudyInstanceUID="",
        **dict.fromkeys(_RETURNED, ""),
    )


def _taken(study: Metadata) -> datetime:
    return datetime.combine(study.study_date or date.max, study.study_time or time())


def _latest_first(studies: Iterable[Metadata]) -> list[Metadata]:
    return sorted(studies, key=_taken, reverse=True)
