"""One thing that the reader saw, and its sentence."""

import secrets
from typing import Literal, get_args

import msgspec
import numpy as np
from msgspec.structs import replace

from cxrviewer.analysis.geometry import turn_points
from cxrviewer.analysis.maps.anatomy import Anatomy
from cxrviewer.analysis.maps.zones import Zone, zone_of
from cxrviewer.analysis.results import Analysis, Finding, Point
from cxrviewer.review.reads.checklist import ChecklistItem, item_for

Laterality = Literal["", "right", "left", "bilateral"]
LungZone = Literal[
    "",
    "upper zone",
    "middle zone",
    "lower zone",
    "apical",
    "basal",
    "perihilar",
    "retrocardiac",
    "upper lobe",
    "middle lobe",
    "lower lobe",
]
Certainty = Literal["definite", "probable", "possible", "absent"]
Change = Literal["", "new", "increased", "unchanged", "decreased", "resolved"]
SIZES = ("tiny", "small", "moderate", "large", "mild", "severe")
_ZONE_AT: dict[str | None, LungZone] = {"upper": "upper zone", "middle": "middle zone", "lower": "lower zone"}


class Observation(msgspec.Struct, frozen=True, omit_defaults=True):
    """A finding of the reader's. One finding may occur twice, so each has an id of its own."""

    id: str
    key: str
    """Its entry in the checklist, or a model's label. Empty for free text."""
    name: str
    side: Laterality = ""
    zone: LungZone = ""
    size: str = ""
    """A size or a severity, such as "small" or "12 mm"."""
    position: str = ""
    """Where a line or tube lies."""
    certainty: Certainty = "definite"
    change: Change = ""
    comment: str = ""
    mark: str = ""
    """The id of the measurement or arrow that it is tied to, on any image of the study."""

    @classmethod
    def of(cls, key: str) -> Observation:
        return cls(secrets.token_hex(6), key, item_for(key).name)

    @classmethod
    def unnamed(cls) -> Observation:
        """What a search for a new finding starts from. It may be tied to a mark first."""
        return cls.of("")

    @classmethod
    def free_text(cls, words: str) -> Observation:
        return cls(secrets.token_hex(6), "", " ".join(words.split()).rstrip(". "))

    @classmethod
    def from_flag(cls, finding: Finding) -> Observation:
        """With the model's side and zone, for the reader to keep or change."""
        return cls.of(finding.label).placed(finding.zone)

    @property
    def item(self) -> ChecklistItem:
        return item_for(self.key)

    @property
    def seen(self) -> bool:
        """False for "no pneumothorax", and for what has resolved."""
        return self.certainty != "absent" and self.change != "resolved"

    def placed(self, zone: Zone | None) -> Observation:
        """With the side and zone that it lacks. A side that may be the image's is never taken for the patient's."""
        if zone is None or zone.of_image or zone.side is None or zone.side == "central":
            return self
        if self.side not in ("", zone.side):
            return self
        return replace(
            self,
            side=zone.side if self.item.sided else "",
            zone=self.zone or (_ZONE_AT.get(zone.level, "") if self.item.takes_zone_from_film else ""),
        )

    def tied_to(self, mark: str, zone: Zone | None = None) -> Observation:
        return replace(self.placed(zone), mark=mark)

    def sentence(self, reading: str = "") -> str:
        """`reading` is what its mark measured."""
        certainty = {"definite": "", "absent": "no"}.get(self.certainty, self.certainty)
        # Without a zone, "right nodule" is not how a report puts it.
        is_bare = self.side in ("right", "left") and not self.zone and self.item.region == "lungs"
        side = f"{self.side}-sided" if is_bare else self.side
        words = " ".join(filter(None, [certainty, self.size, side, self.zone, self.name, self.position]))
        change = self.change and f"{self.change} since the prior"
        text = ", ".join(filter(None, [f"{words} ({reading})" if reading else words, change, self.comment]))
        text = " ".join(text.split()).rstrip(". ")
        return f"{text[:1].upper()}{text[1:]}."


def choices(kind: object) -> tuple[str, ...]:
    """The values of `Laterality`, `LungZone`, `Certainty` or `Change`."""
    return get_args(kind)


def zone_at(point: Point, size: tuple[int, int], analysis: Analysis | None) -> Zone | None:
    """Where on a frontal film a mark lies. None on a lateral, and wherever the models have not placed the chest."""
    if analysis is None or analysis.declined:
        return None
    upright = [turn_points(np.array(points) / size, -analysis.turns) for points in (point, *analysis.organs)]
    anatomy = Anatomy(upright[1], upright[2], upright[3], stray_share=0, aeration=1) if analysis.organs else None
    sides_known = not any(finding.zone.of_image for finding in analysis.findings if finding.zone)
    return zone_of(upright[0], anatomy, sides_known)
