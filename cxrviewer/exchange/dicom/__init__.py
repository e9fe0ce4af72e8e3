"""DICOM objects in the film's own study. Each has a module, whose `build` takes a report's part and its sources."""

import io
import logging

from pydicom import Dataset

from cxrviewer.exchange.dicom import capture, encapsulated_pdf, film_copy, presentation, structured_report
from cxrviewer.exchange.dicom.common_attributes import finish
from cxrviewer.exchange.dicom.referenced_film import referenced_film
from cxrviewer.exchange.report.content import Report

logging.getLogger("highdicom").setLevel(logging.CRITICAL)  # its messages quote the values that it is given

_OF_A_PART = {"sr": structured_report.build, "epdf": encapsulated_pdf.build}
_OF_AN_IMAGE = {"sc": capture.build, "gsps": presentation.build, "copy": film_copy.build}


def objects(report: Report, kind: str) -> list[Dataset]:
    """The reader's words and the model's never share an object."""
    made = []
    for part in [report] if kind == "copy" else report.parts():
        films = [referenced_film(part, image) for image in part.images]
        if kind in _OF_A_PART:
            made.append(finish(_OF_A_PART[kind](part, films), part, films[0]))
        else:
            made += [finish(_OF_AN_IMAGE[kind](part, film), part, film) for film in films]
    return made


def encoded(dataset: Dataset) -> bytes:
    content = io.BytesIO()
    dataset.save_as(content, enforce_file_format=True)
    return content.getvalue()
