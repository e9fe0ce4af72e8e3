"""A session as a CSV file."""

from collections import defaultdict
from collections.abc import Sequence

from cxrviewer.exchange.spreadsheet import csv_file, csv_line
from cxrviewer.imaging import Metadata
from cxrviewer.review.reads.labelling import labels_of
from cxrviewer.review.reads.read import Revision, StudySummary
from cxrviewer.review.reads.reader_report import ReaderReport
from cxrviewer.review.redaction import Redactor
from cxrviewer.review.worklist import Study

_READ_COLUMNS = ("state", "signed_by", "reader_present", "reader_absent", "blind_present", "measurements", "note")


def session_csv(studies: Sequence[Study], identity: bool) -> bytes:
    """One row a study."""
    opinions = list(map(_opinion, studies))
    labels = sorted({label for opinion in opinions for label in opinion.probabilities})
    who = ["patient", "patient_id", "date", "files", "signed_at"] if identity else ["patient"]
    lines = [csv_line([*who, *_READ_COLUMNS, "model", "model_status", "model_flagged", "unblinded", *labels])]
    numbers: dict[str, int] = defaultdict(lambda: len(numbers) + 1)
    for study, opinion in zip(studies, opinions, strict=True):
        label, read, signature, blind = study.label, study.read, _signature(study), study.read.latest("blind")
        typed = str if identity else _redactor(study)
        personal = [label.patient, label.patient_id, label.date, "|".join(label.paths), signature and signature.at]
        status = "ok" if opinion.probabilities else "declined" if opinion.model else "not analysed"
        keys = dict.fromkeys([*(each.key for each in read.report.observations if each.key), *read.report.rejected])
        drawn = (
            f"{each.kind}: {typed(each.text) if each.kind == 'arrow' else each.text}" for each in read.measurements
        )
        row = [
            *(personal if identity else [f"patient-{numbers[label.patient_key]}"]),
            read.state if study.state == "missing" else study.state,
            signature and signature.reader,
            typed(_seen(read.report)),
            "|".join(key for key, present in labels_of(read.report, keys).items() if present is False),
            blind and (typed(_seen(blind.report)) or "none"),
            "|".join(drawn),
            typed(_own_text(read.report)),
            opinion.model,
            "concealed" if study.concealed else status,
            "|".join(opinion.flagged),
            read.unblinded,
            *map(opinion.probabilities.get, labels),
        ]
        lines.append(csv_line(row))
    return csv_file(lines)


def _signature(study: Study) -> Revision | None:
    return study.read.history[-1] if study.read.signed and not study.outgrew_signature else None


def _opinion(study: Study) -> StudySummary:
    """A signed read goes with the opinion that the reader saw, whichever model is chosen now."""
    signature = _signature(study)
    return (signature.opinion if signature else study.opinion) or StudySummary("")


def _seen(report: ReaderReport) -> str:
    seen = (each for each in report.observations if each.seen)
    return "|".join(dict.fromkeys((each.key or each.name) + "?" * (each.certainty == "possible") for each in seen))


def _own_text(report: ReaderReport) -> str:
    addenda = filter(None, [*report.earlier_addenda, report.section("addendum")])
    impression = report.section("impression") and f"Impression: {report.section('impression')}"
    return "\n".join(filter(None, [report.section("findings"), impression, *(f"Addendum: {x}" for x in addenda)]))


def _redactor(study: Study) -> Redactor:
    """The label still knows the patient when the films have gone."""
    label = study.label
    known = Metadata(patient_name=label.patient, patient_id=label.patient_id)
    films = [(film.metadata, film.location.name) for film in study.films]
    return Redactor.of(films or [(known, "")])
