"""A Secondary Capture of an image with its marks: what every PACS viewer can show."""

from typing import Any

import highdicom as hd
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from cxrviewer.exchange.dicom.common_attributes import new_series
from cxrviewer.exchange.dicom.referenced_film import ReferencedFilm
from cxrviewer.exchange.report import wording
from cxrviewer.exchange.report.content import Report

_SMALLEST_SIDE, _LARGEST_SIDE = 1024, 2048


def build(report: Report, film: ReferencedFilm) -> Dataset:
    from cxrviewer.exchange.report import figure  # most objects need no Qt

    heat = next(iter(report.outlined), None)
    key = figure.key_to_marks(report) + (f" Heatmap: {heat.name}." if heat else "")
    drawn = figure.figure(report, film.image, min(max(*film.image.size, _SMALLEST_SIDE), _LARGEST_SIDE), heat)
    picture = figure.to_picture(figure.captioned(drawn, [*wording.caption(report), key]))
    series = new_series(report, 9002, "Marked image", report.images.index(film.image) + 1)
    capture = secondary_capture(np.asarray(picture), film, series)
    if report.identity:
        capture.SourceImageSequence = [film.citation()]
    return capture


def secondary_capture(pixels: NDArray[np.uint8], film: ReferencedFilm, series: dict[str, Any]) -> Dataset:
    capture = hd.sc.SCImage(
        pixels,
        photometric_interpretation="RGB" if pixels.ndim == 3 else "MONOCHROME2",
        bits_allocated=8,
        coordinate_system="PATIENT",
        study_instance_uid=film.reference.StudyInstanceUID,
        patient_orientation=("L", "F"),
        **series,
    )
    # highdicom insists on an orientation. One that the film does not state would put side letters on it.
    capture.PatientOrientation = list(film.image.metadata.orientation or ())
    capture.ConversionType = "WSD"
    capture.Laterality = ""
    capture.update(film.lossy)
    return capture
