"""Where in the chest a point lies."""

from typing import Literal

import msgspec
import numpy as np

from cxrviewer.analysis.geometry import Points
from cxrviewer.analysis.maps.anatomy import Anatomy

type Side = Literal["right", "left", "central"]
type Level = Literal["upper", "middle", "lower"]
LEVELS: tuple[Level, ...] = ("upper", "middle", "lower")


class Zone(msgspec.Struct, frozen=True):
    """A place in the chest. `str` gives it in words, such as "right lower"."""

    side: Side | None = None
    level: Level | None = None
    of_image: bool = False
    """Whether `side` is the image's, because the patient's sides are in doubt."""
    elsewhere: Literal["heart", "outside the lungs"] | None = None
    """Set in place of the rest."""

    def __str__(self) -> str:
        side = f"image-{self.side}" if self.of_image and self.side != "central" else self.side
        return self.elsewhere or " ".join(filter(None, [side, self.level]))


def zone_of(point: Points, anatomy: Anatomy | None, sides_known: bool, cardiac: bool = False) -> Zone:
    """The zone of a point of the upright film. Levels are thirds of the outlined chest's height."""
    sides: tuple[Side, Side] = ("right", "left") if sides_known else ("left", "right")
    x = point[0]
    if anatomy is None or not anatomy.lungs_are_plausible():
        return Zone("central" if cardiac or abs(x - 0.5) < 0.08 else sides[int(x > 0.5)], None, not sides_known)
    if cardiac and (anatomy.heart.min(0) <= point).all() and (point <= anatomy.heart.max(0)).all():
        return Zone(elsewhere="heart")
    organs = np.concatenate([anatomy.right_lung, anatomy.left_lung, anatomy.heart])
    across, down = (point - organs.min(0)) / np.ptp(organs, axis=0)
    # An effusion or consolidation hides the base of a lung, so the region reaches well below the outline.
    if not (-0.1 < across < 1.1 and -0.1 < down < 1.35):
        return Zone(elsewhere="outside the lungs")
    side = "central" if abs(across - 0.5) < 0.07 else sides[int(across > 0.5)]
    return Zone(side, LEVELS[min(2, max(0, int(down * 3)))], not sides_known)
