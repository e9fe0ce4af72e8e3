"""Sending a report's DICOM objects back to its study."""

from collections.abc import Sequence

from pydicom import Dataset

from cxrviewer.errors import UserError
from cxrviewer.exchange import dicom
from cxrviewer.exchange.archives.archive import Archive
from cxrviewer.exchange.archives.outbox import SIGNED_KINDS
from cxrviewer.exchange.exporting import DICOM_KINDS
from cxrviewer.exchange.report.content import Report


def objects_of(report: Report, kinds: Sequence[str]) -> list[tuple[str, Dataset]]:
    """The objects to file, each after the name of its kind."""
    if not report.identity:
        raise UserError("Results go back into the patient's own study, so they must carry the identity.")
    return [(DICOM_KINDS[kind], each) for kind in kinds for each in dicom.objects(report, kind)]


def signed_files(report: Report) -> list[bytes]:
    """What is filed when a report is signed."""
    if not report.signature:
        raise UserError("The signature does not cover this film.")
    return [dicom.encoded(each) for _, each in objects_of(report, SIGNED_KINDS)]


def send(archive: Archive, report: Report, kinds: Sequence[str]) -> str:
    """Returns a sentence that says what was stored. So does the error, if not everything was."""
    objects = objects_of(report, kinds)
    stored, problems = [], []
    try:
        for (name, _), refusal in zip(objects, archive.store([each for _, each in objects]), strict=True):
            if refusal:
                problems.append(f"{name}: {refusal}")
            else:
                stored.append(name)
    except UserError as error:
        problems.append(str(error))
    outcome = f"Stored in {archive.node.name}: {', '.join(dict.fromkeys(stored)) or 'nothing'}."
    if problems:
        raise UserError(" ".join([*problems, outcome]))
    return outcome
