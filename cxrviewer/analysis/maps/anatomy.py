"""Lungs and heart on an upright film, and the cardiothoracic ratio."""

from dataclasses import dataclass

import numpy as np

from cxrviewer.analysis.geometry import Grid, Points, area, enlarge, outlines, raggedness
from cxrviewer.analysis.preprocess import Greys, to_square

ORGANS = ("right lung", "left lung", "heart")
CELLS = 96


@dataclass(frozen=True)
class Anatomy:
    """Outlines, named for a film shown as usual: the patient's right on the image's left."""

    right_lung: Points
    left_lung: Points
    heart: Points
    stray_share: float
    """The largest share of any organ that the network put outside that organ's main outline."""
    aeration: float
    """How dark the paler lung is, from the heart's grey (0) to the darker lung's (1)."""

    def lungs_are_plausible(self) -> bool:
        right, left = area(self.right_lung), area(self.left_lung)
        side_by_side = self.right_lung[:, 0].mean() + 0.15 < self.left_lung[:, 0].mean()
        return bool(side_by_side and min(right, left) > 0.02 and 0.3 < left / right < 2.5)

    def widths(self) -> Points:
        """The image-left and image-right extremes of the heart, then those of the thorax."""
        heart, right, left = self.heart, self.right_lung, self.left_lung
        return np.stack([_extreme(heart, -1), _extreme(heart, 1), _extreme(right, -1), _extreme(left, 1)])

    def ratio(self) -> float | None:
        """The cardiothoracic ratio, or None where the outline cannot be trusted to give one."""
        heart_start, heart_end, thorax_start, thorax_end = self.widths()[:, 0]
        inside = 0.01 < thorax_start < heart_start < heart_end < thorax_end < 0.99
        # Beside an opaque lung the heart has no border, and the network makes one up.
        if not (self.lungs_are_plausible() and inside and self.stray_share < 0.1 and self.aeration > 0.7):
            return None
        ratio = float((heart_end - heart_start) / (thorax_end - thorax_start))
        heart_is_solid = area(self.heart) > 0.55 * np.ptp(self.heart, axis=0).prod()
        return ratio if heart_is_solid and raggedness(self.heart) < 1.03 and 0.28 < ratio < 0.85 else None


def _extreme(outline: Points, direction: int) -> Points:
    return outline[(direction * outline[:, 0]).argmax()]


def anatomy_of(logits: Grid, film: Greys) -> Anatomy | None:
    """Outline the organs from the network's logits, background first. None if one is missing."""
    fine = enlarge(logits, CELLS)
    regions = [outlines(fine[organ] - np.delete(fine, organ, axis=0).max(0), 0) for organ in (1, 2, 3)]
    if not all(region and area(region[0]) > 0 for region in regions):
        return None
    stray_share = max(1 - area(region[0]) / sum(map(area, region)) for region in regions)
    greys, organ_at = to_square(film, CELLS), fine.argmax(0)
    *lungs, heart = (float(np.median(greys[organ_at == organ])) for organ in (1, 2, 3))
    aeration = (heart - max(lungs)) / max(1, heart - min(lungs))
    return Anatomy(regions[0][0], regions[1][0], regions[2][0], stray_share, aeration)
