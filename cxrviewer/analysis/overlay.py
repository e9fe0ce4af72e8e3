"""The colours of a heatmap, the same on screen and in exports."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cxrviewer.analysis.geometry import Points
from cxrviewer.analysis.maps import heatmaps
from cxrviewer.analysis.results import Finding

DEFAULT_OPACITY = 0.5
HEAT_CELLS = 256
# Heat, then red, green, blue and alpha. Lightness rises with heat, so the order survives colour blindness.
RAMP = np.array(
    [
        [0.0, 90, 20, 130, 0],
        [0.25, 110, 25, 130, 0],
        [0.5, 205, 55, 80, 160],
        [0.75, 250, 140, 20, 230],
        [1.0, 255, 235, 70, 255],
    ]
)


_STEPS = np.linspace(0, 1, 256)
_PALETTE = np.stack([np.interp(_STEPS, RAMP[:, 0], channel) for channel in RAMP.T[1:]], axis=-1).astype(np.uint8)


def heat_picture(finding: Finding) -> NDArray[np.uint8]:
    """A square RGBA picture to stretch over the whole film."""
    strength = heatmaps.strength(finding.probability, finding.possible_from, finding.flagged_from)
    left, top, width, height = (round(HEAT_CELLS * share) for share in finding.region)
    own = (
        Image.fromarray(finding.evidence).convert("F").resize((max(1, width), max(1, height)), Image.Resampling.BICUBIC)
    )
    heat = strength * np.asarray(own.crop((-left, -top, HEAT_CELLS - left, HEAT_CELLS - top)))
    return _PALETTE.take(heat.astype(np.intp), axis=0, mode="clip")


def contours(finding: Finding, width: int, height: int) -> list[Points]:
    """Closed outlines in the film's pixels, largest first. An unlikely finding has none."""
    lines = [] if finding.band == "unlikely" else heatmaps.contours(finding.evidence)
    return [(line * finding.region[2:] + finding.region[:2]).clip(0, 1) * (width, height) for line in lines]


def blend(rendering: NDArray[np.uint8], finding: Finding) -> Image.Image:
    film = Image.fromarray(rendering).convert("RGB")
    picture = heat_picture(finding)
    picture[..., 3] = picture[..., 3] * DEFAULT_OPACITY
    heat = Image.fromarray(picture).resize(film.size, Image.Resampling.BILINEAR)
    film.paste(heat, mask=heat)
    return film
