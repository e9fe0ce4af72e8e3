"""Signed reads as the label table that `cxr-train` takes."""

from dataclasses import dataclass
from pathlib import Path

from cxrviewer.analysis.vocabulary import known_terms
from cxrviewer.errors import UserError
from cxrviewer.exchange.spreadsheet import csv_line
from cxrviewer.imaging import Location
from cxrviewer.review.reads.labelling import is_normal, labels_of
from cxrviewer.review.reads.read import Read
from cxrviewer.review.rendered_film import digest_at
from cxrviewer.review.storage.store import StudyLabel

NO_FINDING = "No Finding"
_LEFT_OUT = "no frontal film was analysed, or the film has moved, has changed or is inside a ZIP"


@dataclass(frozen=True)
class ExportedLabels:
    content: bytes
    account: str
    """For the user: how many films are in the table, and what was left out."""


def training_labels(reads: dict[str, tuple[StudyLabel, Read]]) -> ExportedLabels:
    """A row for each frontal film of each signed study. A blank is unknown. Each file is opened to see that it is
    still the one that was read."""
    signed = [(label, read.history[-1]) for label, read in reads.values() if read.signed]
    rows: dict[str, tuple[str, dict[str, bool | None]]] = {}
    left_out = 0
    for label, revision in signed:
        paths = [path for path in label.paths if revision.films.get(digest_at(Location(Path(path))) or "")]
        left_out += not paths
        marks = labels_of(revision.report, known_terms()) | {NO_FINDING: is_normal(revision.report)}
        rows |= dict.fromkeys(paths, (f"p{label.patient_key}", marks))
    if not rows:
        raise UserError(f"There is nothing to export: {_LEFT_OUT if signed else 'no read is signed'}.")
    # A finding that no report rules out cannot be learnt, and the trainer would refuse its column.
    values = {name: {marks[name] for _, marks in rows.values()} for name in (*known_terms(), NO_FINDING)}
    unusable = [name for name, found in values.items() if found == {True, None} and name != NO_FINDING]
    columns = [name for name in values if name not in unusable]
    lines = [csv_line(["path", "patient", *columns])]
    for path, (patient, marks) in rows.items():
        lines.append(csv_line([path, patient, *({True: 1, False: 0, None: ""}[marks[name]] for name in columns)]))
    account = [
        f"Exported {len(rows)} films.",
        f"Left out {left_out} signed studies: {_LEFT_OUT}." if left_out else "",
        f"Left out {', '.join(unusable)}, which no report rules out." if unusable else "",
    ]
    return ExportedLabels("".join(lines).encode("utf-8-sig", "surrogateescape"), " ".join(filter(None, account)))
