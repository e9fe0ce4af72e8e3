"""The site's table of what is read first."""

import difflib
import tomllib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import msgspec

from cxrviewer import RESOURCES
from cxrviewer.analysis.vocabulary import plain_name
from cxrviewer.errors import UserError
from cxrviewer.review.reads.checklist import checklist

USUAL_TABLE = RESOURCES / "urgency.toml"


@dataclass(frozen=True)
class Urgency:
    rank: int
    """0 is the most urgent."""
    level: str = ""
    """Empty for a study that the table does not name."""
    priority: str = ""
    findings: tuple[str, ...] = ()

    @property
    def reason(self) -> str:
        causes = [self.priority and f"{self.priority} order", *(f"{plain_name(x)} flagged" for x in self.findings)]
        return f"{self.level}: {', '.join(filter(None, causes))}" if self.level else "Routine"


class UrgencyLevel(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    priorities: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()


class UrgencyTable(msgspec.Struct, frozen=True, cache_hash=True, forbid_unknown_fields=True):
    """`resources/urgency.toml` explains it."""

    levels: tuple[UrgencyLevel, ...] = msgspec.field(default=(), name="level")

    @classmethod
    def parse(cls, text: str) -> UrgencyTable:
        try:
            table = msgspec.convert(tomllib.loads(text), cls)
        except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
            raise UserError(f"The urgency table cannot be read: {error}.") from error
        if not all(level.name.strip() for level in table.levels):
            raise UserError("Each level of the urgency table needs a name.")
        return table

    def check_findings(self, labels: Iterable[str]) -> None:
        """A misspelt finding would silently be routine. `labels` are those of the model in use."""
        known = {*checklist(), *labels}
        for label in (label for level in self.levels for label in level.findings if label not in known):
            close = "".join(f" Did you mean {each}?" for each in difflib.get_close_matches(label, known, 1))
            raise UserError(f"The urgency table names {label}, which is no finding.{close}")

    def judge(self, priorities: Collection[str], flagged: Collection[str]) -> Urgency:
        for rank, level in enumerate(self.levels):
            priority = next((each.upper() for each in level.priorities if each.upper() in priorities), "")
            findings = tuple(label for label in level.findings if label in flagged)
            if priority or findings:
                return Urgency(rank, level.name, priority, findings)
        return Urgency(len(self.levels))


def table_text(own: Path | None) -> str:
    """The site's own table if it has one, or else the usual one."""
    try:
        return (own if own and own.exists() else USUAL_TABLE).read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise UserError(f"The urgency table {own} cannot be read: {error}.") from error


def duration_text(time: timedelta) -> str:
    minutes = int(time.total_seconds() // 60)
    if minutes < 120:
        return f"{minutes} min"
    if time.days < 2:
        return f"{minutes // 60} h"
    if time.days < 90:
        return f"{time.days} days"
    return f"{time.days / 30.44:.0f} months" if time.days <= 730 else f"{time.days / 365.25:.1f} years"
