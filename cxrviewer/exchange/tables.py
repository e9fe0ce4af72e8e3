"""A session or a batch as a CSV file."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from cxrviewer.analysis.batch import Result
from cxrviewer.cli.formats import as_csv
from cxrviewer.exchange.spreadsheet import csv_line
from cxrviewer.imaging import Location
from cxrviewer.review.reads.read import StudySummary
from cxrviewer.review.worklist import Study

_READ_COLUMNS = ("state", "signed_by", "reader_present", "reader_absent", "blind_present", "measurements", "note")


def batch_csv(results: Iterable[Result], labels: Sequence[str], identity: bool) -> bytes:
    if not identity:  # files and folders are often named after patients
        results = (replace(each, location=Location(Path(f"film-{row}"))) for row, each in enumerate(results, 1))
    return _encoded(as_csv(results, labels))


def session_csv(studies: Sequence[Study], identity: bool) -> bytes:
    """One row a study."""
    opinions = list(map(_opinion, studies))
    labels = sorted({label for opinion in opinions for label in opinion.probabilities})
    who = ["patient", "patient_id", "date", "files", "signed_at"] if identity else ["patient"]
    lines = [csv_line([*who, *_READ_COLUMNS, "model", "model_status", "model_flagged", *labels])]
    numbers: dict[str, int] = defaultdict(lambda: len(numbers) + 1)
    for study, opinion in zip(studies, opinions, strict=True):
        label, read = study.label, study.read
        signature, blind = read.latest("signed") if read.signed else None, read.latest("blind")
        personal = [label.patient, label.patient_id, label.date, "|".join(label.paths), signature and signature.at]
        status = "ok" if opinion.probabilities else "declined" if opinion.model else "not analysed"
        row = [
            *(personal if identity else [f"patient-{numbers[label.patient_key]}"]),
            read.state if study.state == "missing" else study.state,
            signature and signature.reader,
            *("|".join(name for name in read.verdicts if read.verdicts[name] is wanted) for wanted in (True, False)),
            blind and ("|".join(blind.present) or "none"),
            "|".join(f"{each.kind}: {each.text}" for each in read.measurements),
            read.note,
            opinion.model,
            "concealed" if study.concealed else status,
            "|".join(opinion.flagged),
            *map(opinion.probabilities.get, labels),
        ]
        lines.append(csv_line(row))
    return _encoded(lines)


def _opinion(study: Study) -> StudySummary:
    """A signed read goes with the opinion that the reader saw, whichever model is chosen now."""
    signature = study.read.latest("signed") if study.read.signed else None
    return (signature.opinion if signature else study.opinion) or StudySummary("")


def _encoded(lines: Iterable[str]) -> bytes:
    """With a byte order mark, without which Excel garbles every name that is not ASCII."""
    return "".join(lines).encode("utf-8-sig", "backslashreplace")
