"""What all our objects share: UIDs that come from their content, their dates, and their patient."""

from datetime import datetime
from typing import Any

from highdicom.sr import CodedConcept
from pydicom import Dataset

from cxrviewer import __version__
from cxrviewer.exchange.dicom import concepts
from cxrviewer.exchange.dicom.referenced_film import ReferencedFilm, derived_uid
from cxrviewer.exchange.report.content import Report
from cxrviewer.exchange.report.fingerprint import part_fingerprint
from cxrviewer.imaging.source import OUR_NAME

_DUMMY_TIME = datetime(1900, 1, 1)


def new_series(report: Report, number: int, title: str, instance: int = 1) -> dict[str, Any]:
    """Arguments for highdicom. The description is all that a PACS's list of series shows, so it holds the status."""
    series_uid, instance_uid = _uids(report, number, instance)
    return {
        "series_instance_uid": series_uid,
        "series_number": number + 100 * report.is_appendix,
        "series_description": f"{title} ({_status(report)})",
        "sop_instance_uid": instance_uid,
        "instance_number": instance,
        "manufacturer": OUR_NAME,
        "manufacturer_model_name": OUR_NAME,
        "software_versions": __version__,
        "device_serial_number": "none",
    }


def name_predecessor(document: Dataset, report: Report) -> None:
    """The same kind of document, as it was made of the report that this one amends (PS3.3 C.17.2, C.24.2)."""
    if earlier := report.predecessor():
        study, series, instance = Dataset(), Dataset(), Dataset()
        series.SeriesInstanceUID, instance.ReferencedSOPInstanceUID = _uids(earlier, document.SeriesNumber, 1)
        instance.ReferencedSOPClassUID, study.StudyInstanceUID = document.SOPClassUID, document.StudyInstanceUID
        series.ReferencedSOPSequence, study.ReferencedSeriesSequence = [instance], [series]
        document.PredecessorDocumentsSequence = [study]


def content_time(report: Report) -> datetime:
    if not report.identity:
        return _DUMMY_TIME
    return datetime.fromisoformat(report.signature.at) if report.signature else datetime.now()


def finish(dataset: Dataset, report: Report, film: ReferencedFilm) -> Dataset:
    """Give an object its patient and its dates, and say if identity was removed (PS3.15 E.1.1)."""
    when = content_time(report)
    for element in dataset:
        if element.VR in ("DA", "TM") and element.value:
            element.value = f"{when:%Y%m%d}" if element.VR == "DA" else f"{when:%H%M%S}"
    dataset.update(film.patient_and_study)
    dataset.pop("ContributingEquipmentSequence", None)  # highdicom's note of itself, with the time of the export
    if not report.identity:
        dataset.PatientIdentityRemoved, dataset.LongitudinalTemporalInformationModified = "YES", "REMOVED"
        dataset.DeidentificationMethod = ["New header and UIDs", "Burned-in text blacked out", "Free text redacted"]
        dataset.DeidentificationMethodCodeSequence = list(map(CodedConcept.from_code, concepts.DEIDENTIFICATION))
        if "PixelData" in dataset:
            dataset.BurnedInAnnotation = "NO"
    return dataset


def _uids(report: Report, series: int, instance: int) -> tuple[str, str]:
    fingerprint = part_fingerprint(report)
    return derived_uid(fingerprint, series), derived_uid(fingerprint, series, instance)


def _status(report: Report) -> str:
    if not report.by_reader:
        return f"model, {'declined film, forced, ' * report.forced}unsigned"
    if not report.signature:
        return "reader, unsigned"
    return "signed, amended" if len(report.read.signatures) > 1 else "signed"
