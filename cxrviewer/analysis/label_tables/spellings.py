"""What findings and columns may be called in a table."""

import re
from collections.abc import Mapping
from functools import cache

from cxrviewer.analysis.vocabulary import known_terms

NO_FINDING = "No_Finding"
type Labels = Mapping[str, bool]
"""What a source says of each finding, and of NO_FINDING. One that it says nothing of is left out."""

_COLUMN_NAMES = {
    "path": ("file", "file name", "filename", "file path", "image", "image path", "image index"),
    "patient": ("patient id", "patientid"),
    "age": ("patient age",),
    "sex": ("gender", "patient sex", "patient gender"),
    "view": ("view position", "ap/pa"),
    "findings": ("finding labels", "finding label", "labels", "label"),
}


def plain(text: str) -> str:
    """In lower case, with single spaces between the words."""
    return re.sub(r"[\s_-]+", " ", text).strip().casefold()


@cache
def finding_named(text: str) -> str | None:
    """The label of the finding, or NO_FINDING, that the text spells."""
    return _labels_by_spelling().get(plain(text).removeprefix("prob "))


def column_named(cell: str) -> str:
    """A finding's label, or else the column's usual name in lower case."""
    name = plain(cell)
    return finding_named(name) or next((usual for usual, others in _COLUMN_NAMES.items() if name in others), name)


@cache
def _labels_by_spelling() -> dict[str, str]:
    spellings = {label: (label, term.name, *term.also) for label, term in known_terms().items()}
    spellings[NO_FINDING] = NO_FINDING, "no findings", "normal"
    return {plain(spelling): label for label, each in spellings.items() for spelling in each}
