"""DICOM objects in the film's own study. Each object has a module, whose `build` takes a report and its source."""

import io
import logging

from pydicom import Dataset

from cxrviewer.exchange.dicom import capture, film_copy, presentation, structured_report
from cxrviewer.exchange.dicom.referenced_film import source_of
from cxrviewer.exchange.report.content import Report

logging.getLogger("highdicom").setLevel(logging.CRITICAL)  # its messages quote the values that it is given

_BUILDERS = {"sr": structured_report.build, "sc": capture.build, "gsps": presentation.build, "copy": film_copy.build}


def build(report: Report, kind: str) -> Dataset:
    source = source_of(report)
    dataset = _BUILDERS[kind](report, source)
    dataset.update(source.patient_and_study)
    return dataset


def encoded(dataset: Dataset) -> bytes:
    content = io.BytesIO()
    dataset.save_as(content, enforce_file_format=True)
    return content.getvalue()
