"""Panels of made-up answers."""

from cxrviewer.review.readers.reader_panel import Case, ReaderPanel
from cxrviewer.review.readers.readings import CaseReading, Statement
from cxrviewer.review.reads.compared_findings import compared_labels
from cxrviewer.review.reads.read import StudySummary
from cxrviewer.review.storage.store import StudyLabel


def says(present):
    return Statement.of({} if present is None else {"Effusion": bool(present)})


def panel_of(chances, unaided=(), **readers):
    """Each reader's answers on Effusion. The model flags from a half. `unaided` are the first reader's blind ones."""
    cases = []
    for n, chance in enumerate(chances):
        id, flags = f"{n:032x}", ("Effusion",) * bool(chance >= 0.5)
        case = Case(id, StudyLabel("", "", str(n), "", {}), [], StudySummary("m", {"Effusion": chance}, flags))
        for place, (name, answers) in enumerate(readers.items()):
            blind = says(unaided[n]) if len(unaided) and not place else None
            case.readings[name] = CaseReading(id, id, name, says(answers[n]), blind, flags if blind else None)
        cases.append(case)
    return ReaderPanel(cases, list(readers), [], compared_labels(), {}, "m")
