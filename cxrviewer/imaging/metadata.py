"""What is known about an image besides its pixels."""

from collections.abc import Hashable
from dataclasses import dataclass
from datetime import date, time


@dataclass(frozen=True)
class Spacing:
    """Millimetres between the centres of adjacent rows (vertical) and adjacent columns (horizontal)."""

    row_mm: float
    column_mm: float
    at_detector: bool


@dataclass(frozen=True)
class Metadata:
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
    pixel_aspect: float = 1.0

    @property
    def patient_key(self) -> Hashable | None:
        return (self.patient_id, self.patient_name, self.birth_date, self.sex) if self.patient_id else None
