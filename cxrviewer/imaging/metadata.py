"""What is known about an image besides its pixels."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from datetime import date, time

DAYS_IN_YEAR = 365.25
YEARS_PER_UNIT = {"D": 1 / DAYS_IN_YEAR, "W": 7 / DAYS_IN_YEAR, "M": 1 / 12, "Y": 1.0}  # of an age, PS3.5 6.2
OLDEST_AGE = 130
# What anonymisers and operators put in place of an ID or a name, for many patients alike.
_PLACEHOLDER = re.compile(
    r"(anon(ym[a-z]*+)?|unknown|none|null|n/?a|no|removed|redacted|de-?identified|test|temp|emergency|trauma"
    r"|patient|name|id|[\W_0x])*+",
    re.IGNORECASE,
)
_COUNTING_ID = "1234567890"  # "1" or "12345" may be someone's, but needs a real name beside it


@dataclass(frozen=True)
class Spacing:
    """Millimetres between the centres of adjacent rows (vertical) and adjacent columns (horizontal)."""

    row_mm: float
    column_mm: float
    at_detector: bool


@dataclass(frozen=True)
class Metadata:
    """Patient, study and geometry. What the file does not say is empty or None."""

    patient_id: str = ""
    patient_name: str = ""
    birth_date: date | None = None
    sex: str = ""
    age_years: float | None = None
    study_uid: str = ""
    instance_uid: str = ""
    study_date: date | None = None
    study_time: time | None = None
    description: str = ""
    accession: str = ""
    modality: str = ""
    body_part: str = ""
    view: str = ""
    orientation: tuple[str, str] | None = None
    instance_number: int | None = None
    spacing: Spacing | None = None
    pixel_aspect: float = 1.0  # a pixel's height over its width
    id_issuer: str = ""
    for_processing: bool = False  # raw detector data, not a finished film
    indication: str = ""  # why the study was asked for: free text, which may name the patient
    referrer: str = ""
    patient_location: str = ""  # a ward or a clinic
    priority: str = ""  # of the order, such as STAT or ROUTINE

    @property
    def is_lateral(self) -> bool:
        return self.view in ("LL", "RL", "LAT", "LATERAL")

    @property
    def stated_patient(self) -> Hashable:
        """Everything the file says about who this is. Images that differ here are never grouped."""
        return self.patient_id, self.id_issuer, self.patient_name.casefold(), self.birth_date, self.sex

    @property
    def patient_key(self) -> Hashable | None:
        """Equal for two images only when they are safely of one patient; None when the file cannot tell."""
        is_doubtful = _COUNTING_ID.startswith(self.patient_id) and _PLACEHOLDER.fullmatch(self.patient_name)
        return None if is_doubtful or _PLACEHOLDER.fullmatch(self.patient_id) else self.stated_patient
