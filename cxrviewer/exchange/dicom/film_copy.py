"""The default rendering as an image of its own, for objects without identity to refer to."""

from pydicom import Dataset

from cxrviewer.exchange.dicom.capture import secondary_capture
from cxrviewer.exchange.dicom.common_attributes import new_series
from cxrviewer.exchange.dicom.presentation import aspect_ratio
from cxrviewer.exchange.dicom.referenced_film import ReferencedFilm
from cxrviewer.exchange.report.content import Report


def build(report: Report, film: ReferencedFilm) -> Dataset:
    series = new_series(report, 1, "Film") | {
        "series_instance_uid": film.reference.SeriesInstanceUID,
        "sop_instance_uid": film.reference.SOPInstanceUID,
        "series_description": "Film without identity",
    }
    copy = secondary_capture(report.greys(film.image), film, series)
    if (ratio := aspect_ratio(film.image)) != [1, 1]:
        copy.PixelAspectRatio = ratio
    return copy
