"""Teaching collections, the sessions in which trainees read them, and their scores."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from cxrviewer.errors import UserError
from cxrviewer.review.readers.reader_panel import Case, ReaderPanel
from cxrviewer.review.readers.readings import Aliases, CaseReading, Statement
from cxrviewer.review.readers.session_records import ALIASES, READINGS, TEACHING_CASES, TeachingCase, by_key, new_token
from cxrviewer.review.reads.compared_findings import ABNORMAL, GROUPS, corrected
from cxrviewer.review.reads.study_design import StudyDesign
from cxrviewer.review.storage.store import Session, Store

REFERENCE = "Reference"
TEACHING = StudyDesign(withhold=True, teaching=True)
_REFERENCE_ORIGIN = 32 * "0"


@dataclass(frozen=True)
class MarkedCase:
    """A trainee's first read of a case, against its reference."""

    case: Case
    reference: Statement
    answer: Statement
    found: list[str]
    missed: list[str]
    overcalled: list[str]

    @property
    def result(self) -> str:
        """A reference that is only free text, or only rules out a few findings, cannot call a read right."""
        if self.missed or self.overcalled:
            return "Wrong"
        return "Right" if self.found or ABNORMAL in self.reference.absent else "Not marked"


def reference_for(case: Case) -> CaseReading | None:
    """The signed read with its marks, else a colleague's, else a table's labels; as a meeting has corrected it."""
    if (source := case.own or next(iter(case.people.values() or case.readings.values()), None)) is None:
        return None
    statement = source.final
    if decision := case.decision:
        is_corrected = any(statement.labels.get(label) != x for label, x in decision.consensus.items())
        notes = [
            "A meeting has since corrected this report." * is_corrected,
            decision.learning_point and f"Learning point: {decision.learning_point}",
        ]
        text = "\n".join(filter(None, [statement.text, *notes]))
        statement = Statement.of(corrected(statement.labels, decision.consensus), text=text, marks=statement.marks)
    return CaseReading(case.id, _REFERENCE_ORIGIN, REFERENCE, statement, is_standard=True)


def add_to_collection(store: Store, session: int, collection: str, case: Case | None, aliases: Aliases) -> None:
    if case is None or (reference := reference_for(case)) is None:
        raise UserError("A teaching case needs a reference. Sign your read of this study first.")
    files = tuple(dict.fromkeys(os.fsencode(film.location.path) for film in case.films))
    if any(film.location.member for film in case.films):
        raise UserError("This study is inside a ZIP archive. Unpack it to teach from it.")
    own = {film.digest: aliases[film.digest] for film in case.films if film.digest in aliases}
    with store.changing() as connection:
        TEACHING_CASES.put(
            connection, session, {f"{case.id} {collection}": TeachingCase(collection, files, own, reference)}
        )


def collections(store: Store) -> dict[str, list[TeachingCase]]:
    """From every session. A case that was added twice counts once."""
    found: dict[str, dict[str, TeachingCase]] = defaultdict(dict)
    for _, each in TEACHING_CASES.everywhere(store.database):
        found[each.collection][each.reference.case] = each
    return {name: list(found[name].values()) for name in sorted(found)}


def delete_collection(store: Store, collection: str) -> None:
    with store.changing() as connection:
        for session, each in TEACHING_CASES.everywhere(store.database):
            if each.collection == collection:
                TEACHING_CASES.remove(connection, session, [f"{each.reference.case} {collection}"])


def start_teaching(store: Store, collection: str, trainee: str) -> Session:
    """A blind session of the collection's cases, in an order of its own."""
    cases, design = collections(store)[collection], msgspec.structs.replace(TEACHING, seed=int(new_token()[:4], 16))
    sources = tuple(Path(os.fsdecode(file)) for each in cases for file in each.files)
    with store.changing() as connection:
        session = store.insert_session(connection, store.free_name(f"{collection}, {trainee}"), trainee, True, design)
        READINGS.put(connection, session.id, by_key(each.reference for each in cases))
        ALIASES.put(connection, session.id, {here: first for each in cases for here, first in each.aliases.items()})
    return replace(session, sources=sources)


def marked_cases(panel: ReaderPanel) -> list[MarkedCase]:
    """What a report does not call present is missed. An amendment, made with the reference in view, earns nothing."""
    marked = []
    for case in panel.cases:
        if case.own and REFERENCE in case.readings:
            reference, answer = case.readings[REFERENCE].final, case.own.first
            due = _narrowest(reference.present)
            found, missed = ([label for label in due if (label in answer.present) == seen] for seen in (True, False))
            overcalled = _narrowest([label for label in answer.present if label in reference.absent])
            marked.append(MarkedCase(case, reference, answer, found, missed, overcalled))
    return marked


def score_text(marked: list[MarkedCase], unread: int) -> str:
    found, missed = sum(len(each.found) for each in marked), sum(len(each.missed) for each in marked)
    results = Counter(each.result for each in marked)
    right = f"{results['Right']} of {results['Right'] + results['Wrong']} cases right"
    lead = f"So far, with {unread} to go" if unread else "Your score"
    return f"{lead}: {right}; {found} of {found + missed} findings found"


def _narrowest(labels: Sequence[str]) -> list[str]:
    """Without a broad label that another implies, so that one miss does not count twice."""
    implied = {name for name, group in GROUPS.items() if set(labels) & {*group.members, *group.also}}
    return [label for label in labels if label not in implied and label != ABNORMAL] or list(labels)
