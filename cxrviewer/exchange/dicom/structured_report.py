"""A Structured Report after TID 1500: the reader's, with their text as its first sections, or the model's."""

import re

import highdicom as hd
from highdicom import sr
from pydicom import Dataset

from cxrviewer import INTENDED_USE
from cxrviewer.exchange.dicom import concepts
from cxrviewer.exchange.dicom.common_attributes import content_time, name_predecessor, new_series
from cxrviewer.exchange.dicom.measurement_groups import MeasurementGroups
from cxrviewer.exchange.dicom.referenced_film import ReferencedFilm, derived_uid
from cxrviewer.exchange.report import wording
from cxrviewer.exchange.report.content import Report
from cxrviewer.imaging.source import OUR_NAME

_LONGEST_NAME = 63  # bytes
_coded = sr.CodedConcept.from_code


def build(report: Report, films: list[ReferencedFilm]) -> Dataset:
    series = new_series(report, 9001, "Report")
    groups = MeasurementGroups(report, films, series["sop_instance_uid"])
    notice = wording.missing_images(report) if report.by_reader else f"{INTENDED_USE}."
    content = sr.MeasurementReport(
        observation_context=_observer(report),
        procedure_reported=concepts.RADIOGRAPHY,
        imaging_measurements=[groups.group("Summary", [*wording.caption(report), notice])],
    )
    is_signed = report.signature is not None
    site = report.letterhead.strip().partition("\n")[0] if report.identity else ""
    document = sr.ComprehensiveSR(
        evidence=[film.reference for film in films],
        content=content[0],
        is_complete=is_signed,
        is_final=is_signed,
        is_verified=is_signed,
        verifying_observer_name=_reader_name(report),
        verifying_organization=_fitted(site) or "Not stated",
        coding_schemes=[hd.coding_schemes.CodingSchemeIdentificationItem(concepts.OUR_SCHEME, name=OUR_NAME)],
        **series,
    )
    if is_signed:
        document.VerifyingObserverSequence[0].VerificationDateTime = f"{content_time(report):%Y%m%d%H%M%S%z}"
    # Added last, since highdicom copies and searches all that it is given: half the time. They cite no other image.
    further = groups.of_reader() if report.by_reader else groups.of_model()
    document.ContentSequence[-1].ContentSequence.extend(group[0] for group in further)
    for passage in wording.passages(report) if report.by_reader else ():
        document.ContentSequence.insert(-1, _section(passage))
    name_predecessor(document, report)
    return document


def _observer(report: Report) -> sr.ObservationContext:
    if report.by_reader:
        person = sr.PersonObserverIdentifyingAttributes(_reader_name(report))
        return sr.ObservationContext(observer_person_context=sr.ObserverContext(_coded(concepts.PERSON), person))
    device = sr.DeviceObserverIdentifyingAttributes(derived_uid("device"), OUR_NAME)
    return sr.ObservationContext(observer_device_context=sr.ObserverContext(_coded(concepts.DEVICE), device))


def _section(passage: wording.Passage) -> sr.ContainerContentItem:
    heading, element = concepts.SECTIONS[passage.name]
    section = sr.ContainerContentItem(heading, is_content_continuous=False, relationship_type="CONTAINS")
    texts = ((element, passage.text), (concepts.COMMENT, passage.signed_by))
    section.ContentSequence = sr.ContentSequence([sr.TextContentItem(*pair, "CONTAINS") for pair in texts if pair[1]])
    return section


def _reader_name(report: Report) -> str:
    if report.signature is None:
        return "Unsigned^"
    return f"{_fitted(report.signature.reader) if report.identity else 'Anonymous'}^"


def _fitted(name: str) -> str:
    """DICOM gives ^, = and \\ a meaning in names. The signature's comment holds the name as it was typed."""
    return re.sub(r"[\\^=\s]+", " ", name).strip().encode()[:_LONGEST_NAME].decode(errors="ignore")
