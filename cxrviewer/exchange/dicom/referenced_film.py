"""The film that an object belongs to, and the attributes that all our objects share."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydicom import DataElement, Dataset, config, uid
from pydicom.datadict import dictionary_VR
from pydicom.valuerep import DA, TM

from cxrviewer import __version__
from cxrviewer.errors import UserError
from cxrviewer.exchange.report.content import Report
from cxrviewer.imaging import UnreadableImage
from cxrviewer.imaging.dicom import describe, read_header
from cxrviewer.imaging.dicom.attributes import code, text, values
from cxrviewer.imaging.source import OUR_NAME, open_source

_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID")
_ALWAYS_PRESENT = (
    "PatientName",
    "PatientID",
    "PatientBirthDate",
    "PatientSex",
    "StudyDate",
    "StudyTime",
    "StudyID",
    "AccessionNumber",
    "ReferringPhysicianName",
)
_KEPT_IF_STATED = ("IssuerOfPatientID", "StudyDescription")


@dataclass(frozen=True, eq=False)
class Source:
    image: Dataset
    """The image to refer to, without its patient: highdicom refuses much that real equipment writes there."""
    patient_and_study: Dataset
    header: Dataset
    """The film's own attributes. Empty without identity, where the image is our copy of the default rendering."""


def source_of(report: Report) -> Source:
    header = _header(report)
    image, shared = Dataset(), Dataset()
    image.Columns, image.Rows = report.size
    image.Modality = "OT"  # highdicom only checks that it is that of an image
    for keyword in _ALWAYS_PRESENT:
        setattr(image, keyword, None)
    shared.SpecificCharacterSet = "ISO_IR 192"
    if report.identity:
        for keyword in _UIDS:
            if not text(header, keyword):
                raise UserError(f"A DICOM object must refer to its film, and this film has no {keyword}.")
            setattr(image, keyword, text(header, keyword))
        for keyword in (*_ALWAYS_PRESENT, *_KEPT_IF_STATED):
            if (value := _conforming(header, keyword)) or keyword in _ALWAYS_PRESENT:
                shared.add(DataElement(keyword, dictionary_VR(keyword), value, validation_mode=config.IGNORE))
        image.SamplesPerPixel = 1 if code(header, "PhotometricInterpretation").startswith("MONOCHROME") else 3
        return Source(image, shared, header)

    # UIDs lead back to the patient, so they are replaced too: alike each time, so that exports belong together.
    for keyword in _UIDS[:3]:
        setattr(image, keyword, uid.generate_uid(entropy_srcs=[keyword, report.tag, report.picture.digest]))
    image.SOPClassUID, image.SamplesPerPixel = uid.SecondaryCaptureImageStorage, 1
    shared.PatientName, shared.PatientID = "Anonymous^", f"film-{report.tag}"
    return Source(image, shared, Dataset())


def new_series(report: Report, number: int, title: str) -> dict[str, Any]:
    """Arguments for highdicom. The description is all that a PACS's list of series shows, so it holds the status."""
    status = "read signed" if report.signature else "unsigned"
    return {
        "series_instance_uid": uid.generate_uid(None),
        "series_number": number,
        "series_description": f"{title} ({'declined film, forced, ' * report.forced}{status})",
        "sop_instance_uid": uid.generate_uid(None),
        "instance_number": 1,
        "manufacturer": OUR_NAME,
        "manufacturer_model_name": OUR_NAME,
        "software_versions": __version__,
        "device_serial_number": "none",
    }


def _header(report: Report) -> Dataset:
    try:
        with open_source(report.picture.radiograph.location) as file:
            header = read_header(file) if file.is_dicom else None
    except UnreadableImage as error:
        raise UserError(str(error)) from error
    if header is None:
        raise UserError(
            "A DICOM object needs a DICOM film, whose patient and study it joins. A PNG, JPEG or TIFF has neither: "
            "open the original DICOM file, or export a PDF."
        )
    dataset = header.dataset
    if describe(dataset) != report.metadata:
        raise UserError("The file has changed since it was opened. Open it again.")
    dataset.SOPClassUID = text(dataset, "SOPClassUID") or text(header.file_meta, "MediaStorageSOPClassUID")
    return dataset


def _conforming(header: Dataset, keyword: str) -> str:
    """Names and IDs stay as they are, for the PACS matches on them. A date, time or sex that is none is left out."""
    if keyword == "PatientSex":
        return code(header, keyword) if code(header, keyword) in ("M", "F", "O") else ""
    if keyword.endswith(("Date", "Time")):
        kind, separators = (DA, "[./-]") if keyword.endswith("Date") else (TM, ":")
        with suppress(ValueError):
            return str(kind(re.sub(separators, "", text(header, keyword))) or "")
        return ""
    return "\\".join(map(str, values(header, keyword)))
