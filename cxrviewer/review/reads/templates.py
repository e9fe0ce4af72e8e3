"""A reader's own templates and macros, and a site's letterhead. They are kept among the preferences."""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from cxrviewer.errors import UserError
from cxrviewer.review.reads.sentences import SectionName

PREFERENCE = "reporting"


class ReportTemplate(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    text: dict[SectionName, str] = {}
    normal: bool = False
    """Whether this is the reader's wording of the normal report."""


class Phrasebook(msgspec.Struct, frozen=True):
    """One reader's templates, and their macros by abbreviation."""

    templates: tuple[ReportTemplate, ...] = ()
    macros: dict[str, str] = {}

    @property
    def normal(self) -> ReportTemplate | None:
        return next((template for template in self.templates if template.normal), None)

    def check(self) -> None:
        """Raise a UserError for a template that could not be told apart or used."""
        if not all(template.name for template in self.templates):
            raise UserError("Give each template a name.")
        if sum(template.normal for template in self.templates) > 1:
            raise UserError("Only one template can be your normal report.")

    def expansion(self, before_cursor: str) -> tuple[int, str] | None:
        """If the text ends in a full stop and an abbreviation, as ".ct": how many characters go, and what for."""
        word = before_cursor.split()[-1] if before_cursor[-1:].strip() else ""
        words = self.macros.get(word[1:]) if word.startswith(".") else None
        return None if words is None else (len(word), words)


class ReportingSettings(msgspec.Struct, frozen=True):
    letterhead: str = ""
    """The site's name on the first line, and its address below."""
    phrasebooks: dict[str, Phrasebook] = {}
    """By reader."""

    @classmethod
    def among(cls, preferences: Mapping[str, Any]) -> ReportingSettings:
        return msgspec.convert(preferences.get(PREFERENCE, {}), cls)

    def as_preference(self) -> dict[str, Any]:
        return {PREFERENCE: msgspec.to_builtins(self)}

    def phrasebook(self, reader: str) -> Phrasebook:
        return self.phrasebooks.get(reader, Phrasebook())

    def with_phrasebook(self, reader: str, phrasebook: Phrasebook) -> ReportingSettings:
        return replace(self, phrasebooks=self.phrasebooks | {reader: phrasebook})


def macros_text(macros: Mapping[str, str]) -> str:
    return "\n".join(f"{short} = {words}" for short, words in macros.items())


def macros_from(text: str) -> dict[str, str]:
    """The inverse of `macros_text`."""
    macros = {}
    for line in filter(str.strip, text.splitlines()):
        short, _, words = (part.strip() for part in line.partition("="))
        short = short.removeprefix(".")
        if len(short.split()) != 1 or not words or short in macros:
            raise UserError(f"A macro is one word that no other has, an equals sign, and its text. This is not: {line}")
        macros[short] = words
    return macros
