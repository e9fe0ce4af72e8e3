"""The PDF as a DICOM object (PS3.3 A.45.1), which an archive files with the study."""

import highdicom as hd
from pydicom import Dataset, uid

from cxrviewer.exchange.dicom import concepts
from cxrviewer.exchange.dicom.common_attributes import name_predecessor, new_series
from cxrviewer.exchange.dicom.referenced_film import ReferencedFilm
from cxrviewer.exchange.report import wording
from cxrviewer.exchange.report.content import Report


def build(report: Report, films: list[ReferencedFilm]) -> Dataset:
    from cxrviewer.exchange.report.pdf import pdf_bytes  # most objects need no Qt

    document = hd.SOPClass(
        study_instance_uid=films[0].reference.StudyInstanceUID,
        sop_class_uid=uid.EncapsulatedPDFStorage,
        modality="DOC",
        transfer_syntax_uid=uid.ExplicitVRLittleEndian,
        **new_series(report, 9004, "Report as PDF"),
    )
    content = pdf_bytes(report)
    document.EncapsulatedDocument = content + bytes(len(content) % 2)
    document.EncapsulatedDocumentLength = len(content)
    document.MIMETypeOfEncapsulatedDocument = "application/pdf"
    document.DocumentTitle = wording.title(report)
    document.ConceptNameCodeSequence = [hd.sr.CodedConcept.from_code(concepts.IMAGING_REPORT)] * report.by_reader
    document.VerificationFlag = "VERIFIED" if report.signature else "UNVERIFIED"
    document.BurnedInAnnotation = "YES" if report.identity else "NO"
    document.ConversionType, document.AcquisitionDateTime = "WSD", ""
    if report.identity:
        document.SourceInstanceSequence = [film.citation() for film in films]
    name_predecessor(document, report)
    return document
