"""The default rendering as an image of its own, for objects without identity to refer to."""

from pydicom import Dataset

from cxrviewer.exchange.dicom.capture import secondary_capture
from cxrviewer.exchange.dicom.presentation import aspect_ratio
from cxrviewer.exchange.dicom.referenced_film import Source, new_series
from cxrviewer.exchange.report.content import Report


def build(report: Report, source: Source) -> Dataset:
    series = new_series(report, 1, "Film") | {
        "series_instance_uid": source.image.SeriesInstanceUID,
        "sop_instance_uid": source.image.SOPInstanceUID,
        "series_description": "Film without identity",
    }
    copy = secondary_capture(report.picture.rendering, report, source, series)
    if (ratio := aspect_ratio(report)) != [1, 1]:
        copy.PixelAspectRatio = ratio
    return copy
