"""A discrepancy meeting: which cases it takes, and what it decides."""

from collections.abc import Iterable
from dataclasses import dataclass

from cxrviewer.review.readers.reader_panel import Case, ReaderPanel
from cxrviewer.review.readers.readings import Statement
from cxrviewer.review.readers.session_records import DECISIONS, Decision
from cxrviewer.review.reads.compared_findings import ABNORMAL, GROUPS, finding_name
from cxrviewer.review.storage.store import Store
from cxrviewer.review.worklist import digest_of


@dataclass(frozen=True)
class Discrepancy:
    case: Case
    labels: list[str]
    """The findings that are in dispute."""


def discrepancies(panel: ReaderPanel) -> list[Discrepancy]:
    """Where one person reports what another does not, or a person and a table differ. Decided cases stay listed."""
    found = []
    for case in panel.cases:
        people = [each.final for each in case.people.values()]
        standards = [each.final for each in case.readings.values() if each.is_standard]
        reported = dict.fromkeys(label for each in (*people, *standards) for label in each.present)
        labels = [label for label in sorted(reported) if _is_disputed(label, people, standards)]
        labels = [label for label in labels if label != ABNORMAL] or labels
        if labels or case.decision:
            decided = case.decision.consensus if case.decision else {}
            found.append(Discrepancy(case, list(dict.fromkeys([*labels, *decided]))))
    return found


def _is_disputed(label: str, people: list[Statement], standards: list[Statement]) -> bool:
    stated = {label in each.present for each in standards if label in each.present or label in each.absent}
    if label in GROUPS and not stated:  # its members say more
        return False
    return bool(people) and len(stated | {label in each.present for each in people}) > 1


def speakers(panel: ReaderPanel, case: Case, hide_names: bool) -> dict[str, Statement]:
    """Each read of the case, under its reader's name or a number. The numbers follow no order that could be known."""
    people = case.people
    if hide_names:
        order = sorted(people, key=lambda name: digest_of(case.id, people[name].origin, name))
        people = {f"Reader {number}": people[name] for number, name in enumerate(order, 1)}
    standards = {name: case.readings[name] for name in panel.standards if name in case.readings}
    return {name: reading.final for name, reading in (standards | people).items()}


def stated_findings(statement: Statement, labels: Iterable[str]) -> str:
    """What it says of each of these findings, a line for each."""
    words = {True: "present", False: "absent", None: "not stated"}
    return "\n".join(f"{finding_name(label)}: {words[statement.labels.get(label)]}" for label in labels)


def record_decision(store: Store, session: int, case: str, decision: Decision) -> None:
    """An empty decision takes an earlier one back."""
    with store.changing() as connection:
        if decision == Decision():
            DECISIONS.remove(connection, session, [case])
        else:
            DECISIONS.put(connection, session, {case: decision})
