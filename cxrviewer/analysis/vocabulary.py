"""What findings are called, and which organ and code each has."""

import tomllib
from functools import cache
from typing import Literal, NamedTuple

import msgspec

from cxrviewer import RESOURCES

type Organ = Literal["lung", "heart"]
TRIAGE_CLASSES = ("normal", "lung", "heart")


class FindingCode(NamedTuple):
    scheme: str
    value: str
    meaning: str


class Term(msgspec.Struct, frozen=True):
    """One finding. `label` is its key in tables and outputs, and `name` is what a reader sees."""

    label: str
    name: str
    organ: Organ = "lung"
    code: FindingCode | None = None
    also: tuple[str, ...] = ()
    """Other spellings in label tables."""
    usual: bool = True
    """Whether a reader would expect a model to look for it."""


@cache
def known_terms() -> dict[str, Term]:
    """The findings of `resources/findings.toml`, by label."""
    entries = tomllib.loads((RESOURCES / "findings.toml").read_text(encoding="utf-8"))
    return {
        label: msgspec.convert({"label": label, "name": _spelled_out(label), **entry}, Term)
        for label, entry in entries.items()
    }


def usual_labels() -> list[str]:
    return [label for label, term in known_terms().items() if term.usual]


def term_for(label: str) -> Term:
    """For a label that comes without a pack's description of it, as in a stored read."""
    return known_terms().get(label) or Term(label, _spelled_out(label))


def plain_name(label: str) -> str:
    return term_for(label).name


def _spelled_out(label: str) -> str:
    return label.replace("_", " ").capitalize()
