"""The film that an object refers to, and the patient and study that it takes from it."""

import re
import uuid
from contextlib import suppress
from dataclasses import dataclass

from pydicom import DataElement, Dataset, config, uid
from pydicom.datadict import dictionary_VR
from pydicom.valuerep import DA, DS, TM

from cxrviewer.errors import UserError
from cxrviewer.exchange.report.content import Report, ReportImage
from cxrviewer.exchange.report.fingerprint import image_fingerprint, study_fingerprint
from cxrviewer.imaging.dicom import describe, read_header
from cxrviewer.imaging.dicom.attributes import code, integer, numbers, text, texts, values
from cxrviewer.imaging.source import OUR_NAME, open_source
from cxrviewer.review.worklist import digest_of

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
_LOSSY_SYNTAXES = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
_METHOD = re.compile(r"ISO_[\d_]{1,12}")


@dataclass(frozen=True, eq=False)
class ReferencedFilm:
    """An image as our objects refer to it: the film itself, or without identity our copy of its rendering."""

    image: ReportImage
    reference: Dataset
    """Without its patient: highdicom refuses much that real equipment writes there."""
    patient_and_study: Dataset
    header: Dataset
    """The film's own attributes. Empty without identity."""
    lossy: Dataset
    """What an image that is made from it must say of earlier lossy compression."""

    def citation(self) -> Dataset:
        """An item for a sequence of sources."""
        item = Dataset()
        item.ReferencedSOPClassUID = self.reference.SOPClassUID
        item.ReferencedSOPInstanceUID = self.reference.SOPInstanceUID
        return item


def derived_uid(*content: object) -> str:
    """Equal for equal content (PS3.5 B.2)."""
    return f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, digest_of(OUR_NAME, *content)).int}"


def referenced_film(report: Report, image: ReportImage) -> ReferencedFilm:
    header = _header(image)
    reference, shared = Dataset(), Dataset()
    reference.Columns, reference.Rows = image.size
    reference.Modality = "OT"  # highdicom only checks that it is that of an image
    for keyword in _ALWAYS_PRESENT:
        setattr(reference, keyword, None)
    shared.SpecificCharacterSet = "ISO_IR 192"
    if report.identity:
        for keyword in _UIDS:
            if not text(header, keyword):
                raise UserError(f"A DICOM object must refer to its film, and this film has no {keyword}.")
            setattr(reference, keyword, text(header, keyword))
        for keyword in (*_ALWAYS_PRESENT, *_KEPT_IF_STATED):
            if (value := _conforming(header, keyword)) or keyword in _ALWAYS_PRESENT:
                shared.add(DataElement(keyword, dictionary_VR(keyword), value, validation_mode=config.IGNORE))
        reference.SamplesPerPixel = 1 if code(header, "PhotometricInterpretation").startswith("MONOCHROME") else 3
        return ReferencedFilm(image, reference, shared, header, _lossy(header))

    # UIDs lead back to the patient, so they are replaced too: alike each time, so that a study's exports stay one.
    study, copy = study_fingerprint(report), image_fingerprint(report, image)
    reference.StudyInstanceUID = derived_uid(study)
    reference.SeriesInstanceUID, reference.SOPInstanceUID = derived_uid(copy, "series"), derived_uid(copy)
    reference.SOPClassUID, reference.SamplesPerPixel = uid.SecondaryCaptureImageStorage, 1
    shared.PatientName, shared.PatientID = "Anonymous^", f"study-{study[:12]}"
    return ReferencedFilm(image, reference, shared, Dataset(), _lossy(header))


def _lossy(header: Dataset) -> Dataset:
    """Once lossy, always lossy (PS3.3 C.7.6.1.1.5). Some writers leave that to the transfer syntax."""
    marks = Dataset()
    if integer(header, "LossyImageCompression") or text(header.file_meta, "TransferSyntaxUID") in _LOSSY_SYNTAXES:
        marks.LossyImageCompression = "01"
        if ratios := [ratio for ratio in numbers(header, "LossyImageCompressionRatio") if ratio > 0]:
            marks.LossyImageCompressionRatio = [DS(ratio, auto_format=True) for ratio in ratios]
        if methods := [each for each in texts(header, "LossyImageCompressionMethod") if _METHOD.fullmatch(each)]:
            marks.LossyImageCompressionMethod = methods
    return marks


def _header(image: ReportImage) -> Dataset:
    with open_source(image.picture.radiograph.location) as file:
        header = read_header(file) if file.is_dicom else None
    if header is None:
        raise UserError(
            "A DICOM object needs a DICOM film, whose patient and study it joins. A PNG, JPEG or TIFF has neither: "
            "open the original DICOM file, or export a PDF."
        )
    dataset = header.dataset
    if describe(dataset) != image.metadata:
        raise UserError("The file has changed since it was opened. Open it again.")
    dataset.SOPClassUID = text(dataset, "SOPClassUID") or text(header.file_meta, "MediaStorageSOPClassUID")
    dataset.file_meta = header.file_meta  # type: ignore[assignment]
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
