"""The findings on which readers are compared: the model's, and the broader ones that panels have labelled."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

from cxrviewer.analysis.vocabulary import known_terms, plain_name
from cxrviewer.review.reads.checklist import item_for
from cxrviewer.review.reads.labelling import is_normal, labels_of
from cxrviewer.review.reads.reader_report import ReaderReport

ABNORMAL = "Any_abnormality"


class FindingGroup(NamedTuple):
    """Present if any member is, and absent if all are. `also` can make it present, but need not be ruled out."""

    members: tuple[str, ...]
    also: tuple[str, ...] = ()


GROUPS = {
    "Airspace_opacity": FindingGroup(
        ("Atelectasis", "Consolidation", "Edema", "Infiltration", "Pneumonia"), ("Lung_Opacity",)
    ),
    "Nodule_or_mass": FindingGroup(("Nodule", "Mass"), ("nodules",)),
    "Fracture": FindingGroup(("rib_fracture", "clavicle", "vertebra", "humerus"), ("old_fractures",)),
}


@cache
def compared_labels() -> tuple[str, ...]:
    return ABNORMAL, *known_terms(), *GROUPS


def stated_labels(report: ReaderReport, further: Iterable[str]) -> dict[str, bool]:
    """What the report says of the compared findings, of those that it names, and of `further` ones."""
    members = (label for group in GROUPS.values() for label in group.members + group.also)
    named, normal = (each.key for each in report.observations if each.key), is_normal(report)
    labels = labels_of(report, dict.fromkeys([*known_terms(), *members, *named, *further]))
    return with_groups(labels | {ABNORMAL: None if normal is None else not normal})


def finding_name(label: str) -> str:
    """Also of what only the reader's checklist knows."""
    return plain_name(label) if label in known_terms() else (name := item_for(label).name)[:1].upper() + name[1:]


def corrected(labels: Mapping[str, bool], consensus: Mapping[str, bool]) -> dict[str, bool]:
    """With a meeting's verdicts. A broader label that rested on an overturned one is worked out again."""
    changed = {label for label, present in consensus.items() if labels.get(label) != present}
    stale = {name for name, group in GROUPS.items() if changed & {*group.members, *group.also}}
    stale |= {ABNORMAL} if changed else set()
    known = with_groups({label: x for label, x in labels.items() if label not in stale} | dict(consensus))
    return known | ({ABNORMAL: True} if any(map(known.get, compared_labels())) else {})


def with_groups(labels: Mapping[str, bool | None]) -> dict[str, bool]:
    """What is known, with each group that follows from it."""
    known = {label: present for label, present in labels.items() if present is not None}
    for name, (members, also) in GROUPS.items():
        if any(map(known.get, members + also)):
            known[name] = True
        elif all(map(known.__contains__, members)):
            known.setdefault(name, False)
    return known
