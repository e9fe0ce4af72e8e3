"""A Structured Report after TID 1500. Each group's name says whether the model or the reader is speaking."""

import re
from collections.abc import Iterator
from typing import Any

import highdicom as hd
from highdicom import sr
from pydicom import Dataset, uid
from pydicom.sr.codedict import codes

from cxrviewer import INTENDED_USE, __version__
from cxrviewer.analysis.maps.geometry import Points
from cxrviewer.analysis.results import Finding
from cxrviewer.analysis.vocabulary import term_for
from cxrviewer.exchange.dicom import concepts
from cxrviewer.exchange.dicom.referenced_film import Source, new_series
from cxrviewer.exchange.report import wording
from cxrviewer.exchange.report.content import Report
from cxrviewer.exchange.report.marks import reader_mark, regions
from cxrviewer.imaging.source import OUR_NAME
from cxrviewer.review.reads.measurements import Measurement

_DEVICE_UID = uid.generate_uid(entropy_srcs=[OUR_NAME])
_LONGEST_NAME = 63
_READING = re.compile(r"(\d+(?:\.\d+)?) ?(mm²?|px²?|°)?")
_MEASURED = {"length": codes.SCT.Length, "angle": codes.DCM.Angle, "ellipse": codes.SCT.Area, "ctr": concepts.RATIO}
Group = Any  # highdicom's two kinds of measurement group share no public base


def build(report: Report, source: Source) -> Dataset:
    device = sr.DeviceObserverIdentifyingAttributes(_DEVICE_UID, OUR_NAME)
    summary = _group("Summary", [*wording.caption(report), f"{INTENDED_USE}."], source)
    content = sr.MeasurementReport(
        observation_context=sr.ObservationContext(observer_device_context=sr.ObserverContext(codes.DCM.Device, device)),
        procedure_reported=codes.LN.XRUnspecifiedBodyRegion,
        imaging_measurements=[summary],
    )
    # Never VERIFIED: a signature covers the reader's verdicts, not what the model said.
    document = sr.ComprehensiveSR(
        evidence=[source.image],
        content=content[0],
        is_complete=report.signature is not None,
        is_final=report.signature is not None,
        coding_schemes=[hd.coding_schemes.CodingSchemeIdentificationItem(concepts.OUR_SCHEME, name=OUR_NAME)],
        **new_series(report, 9001, "Second opinion report"),
    )
    # Added last, since highdicom copies and searches all that it is given: half the time. They cite no other image.
    groups = [*_reader_groups(report, source), *_model_groups(report, source)]
    document.ContentSequence[-1].ContentSequence.extend(group[0] for group in groups)
    return document


def _model_groups(report: Report, source: Source) -> Iterator[Group]:
    if report.analysis is None or not report.findings:
        return
    algorithm = sr.AlgorithmIdentification(OUR_NAME, __version__, [f"model {report.analysis.model}"])
    author = "Model, forced" if report.forced else "Model"
    for finding in report.raised:
        name = f"{author}: {finding.name}, {finding.band} ({wording.verdict(report, finding)})"
        outlines = regions(report, finding)
        yield _group(
            name,
            [f"Zone: {finding.zone}"] if finding.zone else [],
            source,
            outlines[0] if outlines else None,
            algorithm_id=algorithm,
            finding_type=concepts.finding_code(finding.term),
            finding_sites=concepts.sites(finding.zone),
            measurements=[sr.Measurement(codes.DCM.Probability, _percent(finding), concepts.UNITS["%"])],
            qualitative_evaluations=[sr.QualitativeEvaluation(concepts.BAND, concepts.band_code(finding.band))],
        )
        for outline in outlines[1:]:
            yield _group(f"{name}, a further region", [], source, outline, algorithm_id=algorithm)
    # These are not coded as a "Finding", which a viewer would list as something found.
    unlikely = [
        sr.Measurement(
            concepts.finding_code(each.term), _percent(each), concepts.UNITS["%"], derivation=codes.DCM.Probability
        )
        for each in report.findings
        if each.band == "unlikely"
    ]
    if unlikely:
        yield _group(f"{author}: unlikely findings", [], source, algorithm_id=algorithm, measurements=unlikely)
    if report.analysis.ctr:
        ratio = sr.Measurement(concepts.RATIO, round(report.analysis.ctr, 2), concepts.UNITS["ratio"])
        comments = [wording.model_ratio(report)]
        yield _group(f"{author}: heart size", comments, source, algorithm_id=algorithm, measurements=[ratio])


def _reader_groups(report: Report, source: Source) -> list[Group]:
    if report.read.state == "unread":
        return []
    author = "Reader" if report.signature else "Reader, unsigned"
    verdicts = [
        sr.QualitativeEvaluation(
            concepts.finding_code(term_for(label)), codes.SCT.Present if present else codes.SCT.Absent
        )
        for label, present in report.read.verdicts.items()
    ]
    comments = [wording.read_status(report), report.read.note]
    groups = [_group(f"{author}: verdicts on the study", comments, source, qualitative_evaluations=verdicts)]
    groups += [_measurement_group(report, source, author, measurement) for measurement in report.measurements]
    # A person name gives ^, = and \ a meaning. The status comment holds the name as it was typed.
    name = (
        re.sub(r"[\\^=\s]+", " ", report.signature.reader if report.signature else "").strip()[:_LONGEST_NAME]
        or "Unsigned"
    )
    for group in groups:
        person = sr.ObserverContext(codes.DCM.Person, sr.PersonObserverIdentifyingAttributes(f"{name}^"))
        for place, item in enumerate(person):
            group[0].ContentSequence.insert(place, item)
    return groups


def _measurement_group(report: Report, source: Source, author: str, measurement: Measurement) -> Group:
    """The number is taken from the reading, so that it is the one that the reader saw and signed."""
    mark, name = reader_mark(report, measurement), f"{author}: {measurement.kind}"
    comments = [wording.measured(report, measurement)]
    if measurement.kind == "arrow":
        return _group(name, comments, source, mark.lines[0][:1])
    reading = _READING.search(measurement.text)
    if reading is None:
        return _group(name, comments, source)
    image = sr.SourceImageForRegion.from_source_image(source.image)
    number = sr.Measurement(
        _MEASURED[measurement.kind],
        float(reading[1]),
        concepts.UNITS[reading[2] or "ratio"],
        referenced_coordinates=[sr.CoordinatesForMeasurement("POLYLINE", line, image) for line in mark.lines],
    )
    return _group(name, comments, source, measurements=[number])


def _group(name: str, comments: list[str], source: Source, region: Points | None = None, **content: Any) -> Group:
    """TID 1410 for something with a region, which is an outline or a single point; otherwise TID 1501."""
    tracking = sr.TrackingIdentifier(uid.generate_uid(None), name)
    group: Group
    if region is None:
        film = sr.SourceImageForMeasurementGroup.from_source_image(source.image)
        group = sr.MeasurementsAndQualitativeEvaluations(tracking, source_images=[film], **content)
    else:
        image = sr.SourceImageForRegion.from_source_image(source.image)
        area = sr.ImageRegion("POLYLINE" if len(region) > 1 else "POINT", region, image)
        group = sr.PlanarROIMeasurementsAndQualitativeEvaluations(tracking, area, **content)
    group[0].ContentSequence.extend(
        [sr.TextContentItem(codes.DCM.Comment, comment, "CONTAINS") for comment in comments if comment.strip()]
    )
    return group


def _percent(finding: Finding) -> float:
    return round(100 * finding.probability, 2)
