"""Whether two studies are one patient's."""

import re
from collections.abc import Iterable
from typing import Literal

from cxrviewer.imaging import Metadata
from cxrviewer.review.film_identity import telling_birth_date
from cxrviewer.review.worklist import ORDERS, Study

type PatientMatch = Literal["confirmed", "unconfirmed"]
_DAYS_IN_YEAR = 365.25
# A stated age is in whole years, and may have been rounded either way.
_AGE_SLACK_YEARS = 1.05


def match_patient(one: Metadata, other: Metadata) -> PatientMatch | None:
    """None where they may well be two people. An anonymiser can give everyone one ID, so that confirms nothing."""
    if one.patient_key is None or one.patient_key != other.patient_key:
        return None
    first, second = _birth_year(one), _birth_year(other)
    if first is not None and second is not None and abs(first - second) > _AGE_SLACK_YEARS:
        return None
    if (born := telling_birth_date(one)) is None or not _has_own_name(one):
        return "unconfirmed"
    years = (abs(year - born.toordinal() / _DAYS_IN_YEAR) for year in (first, second) if year is not None)
    return "confirmed" if max(years, default=0) <= _AGE_SLACK_YEARS else "unconfirmed"


def priors_of(study: Study, studies: Iterable[Study]) -> list[Study]:
    """The earlier studies that may be the same patient's, the latest first."""
    metadata, taken = study.metadata, study.taken
    if taken is None:
        return []
    earlier = [
        other
        for other in studies
        if other.metadata.patient_id == metadata.patient_id
        and other.taken
        and other.taken < taken
        and not other.failed
        and _may_be_chest(other.metadata)
        and match_patient(metadata, other.metadata)
    ]
    return sorted(earlier, key=ORDERS["Newest first"])


def _may_be_chest(metadata: Metadata) -> bool:
    """An archive gives a patient's radiographs of every part of the body."""
    is_named = re.search("CHEST|THOR(AX|ACO)|T.RAX|TORACE|LUNG|HEART|RIB|POUMON|BRUST|CXR", metadata.body_part)
    return not metadata.body_part or is_named is not None


def _birth_year(metadata: Metadata) -> float | None:
    """By the age and the study's date."""
    if metadata.age_years is None or metadata.study_date is None:
        return None
    return metadata.study_date.toordinal() / _DAYS_IN_YEAR - metadata.age_years


def _has_own_name(metadata: Metadata) -> bool:
    name, id = ("".join(filter(str.isalpha, text)).casefold() for text in (metadata.patient_name, metadata.patient_id))
    return name not in ("", id) and not name.startswith("anon")
