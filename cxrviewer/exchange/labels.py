"""Signed reads as the label table that `cxr-train` takes."""

from dataclasses import dataclass
from pathlib import Path

from cxrviewer.analysis.vocabulary import usual_labels
from cxrviewer.errors import UserError
from cxrviewer.exchange.spreadsheet import csv_line
from cxrviewer.review.reads.read import Read
from cxrviewer.review.storage.store import StudyLabel


@dataclass(frozen=True)
class Labels:
    content: bytes
    account: str


def training_labels(reads: dict[str, tuple[StudyLabel, Read]]) -> Labels:
    """A row for each frontal film of each signed study. Patients are named by digest."""
    signed = [(label, revision) for label, read in reads.values() if (revision := read.latest("signed"))]
    lines, left_out = [], 0
    for label, revision in signed:
        paths = [path for path, digest in label.paths.items() if revision.films.get(digest) and Path(path).is_file()]
        left_out += not paths
        marks = [int(finding in revision.present) for finding in usual_labels()]
        lines += [csv_line([path, f"p{label.patient_key}", *marks]) for path in paths]
    reasons = "no frontal film was analysed, or the film has moved or is inside a ZIP"
    if not lines:
        raise UserError(f"There is nothing to export: {reasons if signed else 'no read is signed'}.")
    account = f"Exported {len(lines)} films." + (f" Left out {left_out} signed studies: {reasons}." if left_out else "")
    content = "".join([csv_line(["path", "patient", *usual_labels()]), *lines])
    return Labels(content.encode("utf-8-sig", "surrogateescape"), account)
