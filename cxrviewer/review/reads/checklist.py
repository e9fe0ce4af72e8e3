"""The list of what a chest film is read for."""

import re
import tomllib
from functools import cache
from typing import Literal

import msgspec

from cxrviewer import RESOURCES
from cxrviewer.analysis.vocabulary import plain_name

type Region = Literal["devices", "surgery", "mediastinum", "lungs", "pleura", "bones", "abdomen", "other"]
REGIONS: tuple[Region, ...] = ("devices", "surgery", "mediastinum", "lungs", "pleura", "bones", "abdomen", "other")
"""In the order of a report's Findings."""


class ChecklistItem(msgspec.Struct, frozen=True):
    """One entry of `resources/checklist.toml`, which explains the fields."""

    key: str
    name: str
    region: Region
    words: str = ""
    may_be: tuple[str, ...] = ()
    sided: bool = True
    zoned: bool = True
    positions: tuple[str, ...] = ()

    @property
    def takes_zone_from_film(self) -> bool:
        """A point says which pleural space it is, but a level would be read as loculation."""
        return self.zoned and self.region != "pleura"


@cache
def checklist() -> dict[str, ChecklistItem]:
    regions = tomllib.loads((RESOURCES / "checklist.toml").read_text(encoding="utf-8"))
    return {
        key: msgspec.convert({"key": key, "region": region, **fields}, ChecklistItem)
        for region, items in regions.items()
        for key, fields in items.items()
    }


def item_for(key: str) -> ChecklistItem:
    """A custom pack's label, and the empty key of free text, belong to no region."""
    return checklist().get(key) or ChecklistItem(key, plain_name(key).lower(), "other")


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+|#", text.casefold())
