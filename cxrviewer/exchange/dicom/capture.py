"""A Secondary Capture of the overlay: what every PACS viewer can show."""

from typing import Any

import highdicom as hd
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from cxrviewer.exchange.dicom.referenced_film import Source, new_series
from cxrviewer.exchange.report import wording
from cxrviewer.exchange.report.content import Report

_SMALLEST_SIDE, _LARGEST_SIDE = 1024, 2048


def build(report: Report, source: Source) -> Dataset:
    from cxrviewer.exchange.report.figure import KEY, captioned, figure, to_picture  # the other objects need no Qt

    standing = (each for each in report.findings if report.read.verdicts.get(each.label) is not False)
    heat = next((finding for finding in standing if finding.band == "flagged"), None)
    key = f"{KEY} Heatmap: {heat.name}." if heat else KEY
    film = figure(report, min(max(*report.size, _SMALLEST_SIDE), _LARGEST_SIDE), heat)
    picture = to_picture(captioned(film, [*wording.caption(report), key]))
    capture = secondary_capture(np.asarray(picture), report, source, new_series(report, 9002, "Second opinion overlay"))
    if report.identity:
        reference = Dataset()
        reference.ReferencedSOPClassUID = source.image.SOPClassUID
        reference.ReferencedSOPInstanceUID = source.image.SOPInstanceUID
        capture.SourceImageSequence = [reference]
    return capture


def secondary_capture(pixels: NDArray[np.uint8], report: Report, source: Source, series: dict[str, Any]) -> Dataset:
    capture = hd.sc.SCImage(
        pixels,
        photometric_interpretation="RGB" if pixels.ndim == 3 else "MONOCHROME2",
        bits_allocated=8,
        coordinate_system="PATIENT",
        study_instance_uid=source.image.StudyInstanceUID,
        patient_orientation=("L", "F"),
        **series,
    )
    # highdicom insists on an orientation. One that the film does not state would put side letters on it.
    capture.PatientOrientation = list(report.metadata.orientation or ())
    capture.ConversionType = "WSD"
    capture.Laterality = ""
    return capture
