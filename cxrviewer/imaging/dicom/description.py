"""Patient, study, view and spacing. Nothing here stops an image from opening."""

import re
from contextlib import suppress
from datetime import date, time

from pydicom import Dataset

from cxrviewer.imaging.dicom.attributes import code, integer, items, numbers, text, texts
from cxrviewer.imaging.dicom.kinds import PROJECTION_MODALITIES, is_for_processing
from cxrviewer.imaging.metadata import DAYS_IN_YEAR, OLDEST_AGE, YEARS_PER_UNIT, Metadata, Spacing

_MOST_OBLONG_PIXEL = 10
_SPACING_RANGE_MM = (0.001, 100)
# PS3.16 CID 4010: each view's meaning, its SNOMED CT code, and the SNOMED-RT codes of earlier editions.
_VIEW_CODES = {
    "PA": ("POSTEROANTERIOR", "272479007", "R-40888", "R-10214"),
    "AP": ("ANTEROPOSTERIOR", "399348003", "R-10206"),
    "LL": ("LEFTLATERAL", "399173006", "R-10236"),
    "RL": ("RIGHTLATERAL", "399198007", "R-10232"),
    "LATERAL": ("LATERAL", "399067008", "R-102CD"),
}
_CODED_VIEWS = {key: view for view, keys in _VIEW_CODES.items() for key in keys}


def describe(dataset: Dataset) -> Metadata:
    """Also for a data set without pixels, such as the answer to a query."""
    birth_date = _date(text(dataset, "PatientBirthDate"))
    study_date, study_time = _when(dataset)
    spacing = _spacing(dataset)
    return Metadata(
        patient_id=text(dataset, "PatientID"),
        id_issuer=text(dataset, "IssuerOfPatientID"),
        patient_name=_readable_name(text(dataset, "PatientName")),
        birth_date=birth_date,
        sex=code(dataset, "PatientSex"),
        age_years=_age(code(dataset, "PatientAge"), birth_date, study_date),
        study_uid=text(dataset, "StudyInstanceUID"),
        instance_uid=text(dataset, "SOPInstanceUID"),
        study_date=study_date,
        study_time=study_time,
        description=text(dataset, "StudyDescription") or text(dataset, "SeriesDescription"),
        accession=text(dataset, "AccessionNumber"),
        modality=code(dataset, "Modality"),
        body_part=code(dataset, "BodyPartExamined"),
        view=code(dataset, "ViewPosition") or _coded_view(dataset),
        orientation=_orientation(dataset),
        instance_number=integer(dataset, "InstanceNumber"),
        spacing=spacing,
        pixel_aspect=_pixel_aspect(dataset, spacing),
        for_processing=is_for_processing(dataset),
        indication=_indication(dataset),
        referrer=_readable_name(_of_order(dataset, "ReferringPhysicianName", "RequestingPhysician")),
        patient_location=_of_order(dataset, "CurrentPatientLocation", "RequestingService"),
        priority=_of_order(dataset, "RequestedProcedurePriority", "ReportingPriority", "StudyPriorityID").upper(),
    )


def source_instances(dataset: Dataset) -> list[str]:
    """The UIDs of the images that this one was made from (PS3.3 C.7.6.1.1.4)."""
    return [text(item, "ReferencedSOPInstanceUID") for item in items(dataset, "SourceImageSequence")]


def _readable_name(name: str) -> str:
    """'Yamada^Tarou=山田^太郎' becomes 'Yamada, Tarou (山田, 太郎)' (PS3.5 6.2.1)."""
    spellings = []
    # Further groups are for other scripts, so in a plain ASCII name "=" is only a character.
    for group in [name.rstrip("=")] if name.isascii() else name.split("="):
        family, given, middle, prefix, suffix, *_ = (part.strip() for part in [*group.split("^"), "", "", "", ""])
        forenames = " ".join(filter(None, [prefix, given, middle]))
        spellings.append(", ".join(filter(None, [family, forenames, suffix])))
    first, *others = [spelling for spelling in spellings if spelling] or [""]
    return f"{first} ({' / '.join(others)})" if others else first


def _when(dataset: Dataset) -> tuple[date | None, time | None]:
    for event in ("Study", "Series", "Acquisition", "Content"):
        if day := _date(text(dataset, f"{event}Date")):
            return day, _time(text(dataset, f"{event}Time"))
    return None, _time(text(dataset, "StudyTime"))


def _date(value: str) -> date | None:
    """YYYYMMDD, also with the separators that older equipment writes (PS3.5 6.2)."""
    with suppress(ValueError):
        if parts := re.fullmatch(r"(\d{4})[./-]?(\d\d)[./-]?(\d\d)", value):
            return date(*map(int, parts.groups()))
    return None


def _time(value: str) -> time | None:
    with suppress(ValueError):
        if parts := re.fullmatch(r"(\d\d):?(\d\d)?:?(\d\d)?(?:\.\d*)?", value):
            hour, minute, second = map(int, parts.groups("0"))
            return time(hour, minute, second)
    return None


def _age(stated: str, born: date | None, examined: date | None) -> float | None:
    """The stated age comes first, because anonymisers keep it while they falsify dates. Zero means unknown."""
    parts = re.fullmatch(r"(\d{1,3}) ?([DWMY]?)", stated)
    years = int(parts[1]) * YEARS_PER_UNIT[parts[2] or "Y"] if parts else 0
    if 0 < years <= OLDEST_AGE:
        return float(years)
    if born is None or examined is None:
        return None
    # Counted from the last birthday, so that the whole years are right on the day itself.
    whole_years = examined.year - born.year - ((examined.month, examined.day) < (born.month, born.day))
    years = min(max((examined - born).days / DAYS_IN_YEAR, whole_years), whole_years + 0.999)
    return float(years) if 0 <= years <= OLDEST_AGE else None


def _indication(dataset: Dataset) -> str:
    requests = [dataset, *items(dataset, "RequestAttributesSequence")]
    reasons = [
        text(dataset, "ReasonForStudy"),
        *(text(request, "ReasonForTheRequestedProcedure") for request in requests),
        text(dataset, "AdmittingDiagnosesDescription"),
        text(dataset, "AdditionalPatientHistory"),
    ]
    return next(filter(None, reasons), "")


def _of_order(dataset: Dataset, *keywords: str) -> str:
    """The first of these that is stated, in the data set or in one of its requests (PS3.3 Table 10-9)."""
    requests = [dataset, *items(dataset, "RequestAttributesSequence")]
    stated = (text(request, keyword) for keyword in keywords for request in requests)
    return next((value for value in stated if value.strip("^ ")), "")


def _coded_view(dataset: Dataset) -> str:
    """The code comes first, because its meaning may be missing or in any language."""
    for item in items(dataset, "ViewCodeSequence"):
        meaning = code(item, "CodeMeaning")
        words = re.sub(r"\W|PROJECTION|VIEW", "", meaning)
        return _CODED_VIEWS.get(code(item, "CodeValue")) or _CODED_VIEWS.get(words, meaning)
    return ""


def _orientation(dataset: Dataset) -> tuple[str, str] | None:
    """The patient's direction along the rows, then down the columns (PS3.3 C.7.6.1.1.1)."""
    directions = [direction.upper() for direction in texts(dataset, "PatientOrientation")]
    if len(directions) == 2 and all(re.fullmatch("[APRLHF]{1,3}", direction) for direction in directions):
        return directions[0], directions[1]
    return None


def _spacing(dataset: Dataset) -> Spacing | None:
    """PS3.3 10.7.1.1. A radiograph's Pixel Spacing counts as calibrated only where the file shows that it is."""
    stated = _millimetres(dataset, "PixelSpacing")
    detector = _millimetres(dataset, "ImagerPixelSpacing") or _millimetres(dataset, "NominalScannedPixelSpacing")
    if stated is None:
        return Spacing(*detector, at_detector=True) if detector else None
    corrected = detector is not None and abs(stated[0] / detector[0] - 1) > 0.001  # more than rounding
    calibrated = corrected or code(dataset, "PixelSpacingCalibrationType") in ("GEOMETRY", "FIDUCIAL")
    is_projection = detector is not None or code(dataset, "Modality") in PROJECTION_MODALITIES
    return Spacing(*stated, at_detector=is_projection and not calibrated)


def _millimetres(dataset: Dataset, keyword: str) -> tuple[float, float] | None:
    pair, (least, most) = _pixel_sides(dataset, keyword), _SPACING_RANGE_MM
    return pair if pair and least <= min(pair) and max(pair) <= most else None


def _pixel_aspect(dataset: Dataset, spacing: Spacing | None) -> float:
    sides = (spacing.row_mm, spacing.column_mm) if spacing else _pixel_sides(dataset, "PixelAspectRatio")
    return sides[0] / sides[1] if sides else 1.0


def _pixel_sides(dataset: Dataset, keyword: str) -> tuple[float, float] | None:
    match numbers(dataset, keyword):
        case [height, width] if height > 0 and width > 0 and max(height / width, width / height) <= _MOST_OBLONG_PIXEL:
            return height, width
    return None
