"""A film without identity that a colleague can still read and measure."""

import io

from pydicom import Dataset, uid
from pydicom.valuerep import DS

from cxrviewer.exchange.dicom.presentation import aspect_ratio
from cxrviewer.exchange.dicom.referenced_film import derived_uid
from cxrviewer.exchange.report.content import Report, ReportImage
from cxrviewer.review.redaction import OLDEST_STATED_AGE

_VIEWS = ("PA", "AP", "LL", "RL", "LAT", "LATERAL", "RLD", "LLD", "RLO", "LLO")


def anonymous_film(image: ReportImage, case: str, place: int) -> bytes:
    """The default rendering with its text blacked out, under a new header that holds none of the file's own words."""
    metadata, film = image.metadata, Dataset()
    film.SOPClassUID, film.Modality = uid.ComputedRadiographyImageStorage, "CR"
    film.StudyInstanceUID, film.SeriesInstanceUID = derived_uid(case), derived_uid(case, "series")
    film.SOPInstanceUID, film.InstanceNumber = derived_uid(case, image.digest), place
    film.PatientName, film.PatientID = "", f"case-{case[:6]}"
    film.PatientIdentityRemoved, film.BurnedInAnnotation = "YES", "NO"
    film.PatientSex = metadata.sex if metadata.sex in ("M", "F") else ""
    film.ViewPosition = metadata.view if metadata.view in _VIEWS else ""
    if (age := metadata.age_years) is not None:
        film.PatientAge = f"{min(int(age), OLDEST_STATED_AGE + 1):03}Y" if age >= 2 else f"{int(age * 12 + 0.02):03}M"
    if metadata.orientation and set("".join(metadata.orientation)) <= set("APRLHF"):
        film.PatientOrientation = list(metadata.orientation)
    if spacing := metadata.spacing:
        sides = [DS(side, auto_format=True) for side in (spacing.row_mm, spacing.column_mm)]
        if spacing.at_detector:
            film.ImagerPixelSpacing = sides
        else:
            film.PixelSpacing, film.PixelSpacingCalibrationType = sides, "GEOMETRY"
    else:
        film.PixelAspectRatio = aspect_ratio(image)
    film.WindowCenter, film.WindowWidth = 128, 256
    greys = Report((image,), identity=False).greys(image)
    film.set_pixel_data(greys, "MONOCHROME2", 8, generate_instance_uid=False)
    content = io.BytesIO()
    film.save_as(content, enforce_file_format=True)
    return content.getvalue()
