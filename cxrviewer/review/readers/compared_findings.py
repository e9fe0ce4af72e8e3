"""The findings on which readers are compared: the model's, and the broader ones that panels have labelled."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from cxrviewer.analysis.vocabulary import known_terms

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


def with_groups(labels: Mapping[str, bool | None]) -> dict[str, bool]:
    """What is known, with each group that follows from it."""
    known = {label: present for label, present in labels.items() if present is not None}
    for name, (members, also) in GROUPS.items():
        if any(map(known.get, members + also)):
            known.setdefault(name, True)
        elif all(map(known.__contains__, members)):
            known.setdefault(name, False)
    return known
