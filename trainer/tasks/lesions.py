"""Nodules, masses and patchy upper-lobe opacities painted onto normal films. Real ones are few, and seldom boxed."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from cxrviewer.analysis.vocabulary import TRIAGE_CLASSES
from trainer.data.label_names import OPACITY
from trainer.tasks.augment import pixel_places, smooth_noise, sometimes, uniform

PLACES_TRIED = 3
MASS_RADIUS = 0.085
"""About 15 mm, where half the side of the chest's square is 1."""


def paint_lesions(
    films: Tensor, chosen: Tensor, inner: float, names: Sequence[str], labels: Tensor, triage: Tensor, boxes: Tensor
) -> None:
    """Paint one onto each chosen film, and change its targets to match. The chest fills the `inner` share of a side."""
    rows = chosen.nonzero()[:, 0]
    if not (count := len(rows)):
        return
    size, patchy = films.shape[-1], sometimes(count, 0.3)
    radius = torch.where(patchy, uniform(count, 0.1, 0.22), uniform(count, -3.6, -2).exp())
    centre = _place_in_a_lung(films[rows], torch.where(patchy, -0.3, 0.25), inner)
    reach = inner * radius * uniform(count, -0.18, 0.18).exp(), inner * radius * uniform(count, -0.18, 0.18).exp()
    x, y = pixel_places(size)
    distance = ((x - centre[0]) / reach[0]).square() + ((y - centre[1]) / reach[1]).square()
    distance = distance * (0.25 * smooth_noise(count, size // 8, size)).exp()
    ball = functional.avg_pool2d((1 - distance).clamp(min=0) ** uniform(count, 0.4, 1.2), 3, stride=1, padding=1)
    grain = (0.6 + 0.35 * smooth_noise(count, size // 4, size) + 0.3 * smooth_noise(count, size // 10, size)).clamp(
        min=0
    )
    thickness = torch.where(patchy, (-1.5 * distance).exp() * grain, ball)
    # A larger lesion is a thicker one, and anything shows less over what is already white.
    density = uniform(count, 0.6, 1.3) * (0.1 + 1.8 * radius.clamp(max=0.14))
    films[rows] += (235 - films[rows]).clamp(min=0) * density * thickness

    box = torch.cat([(centre[0] - reach[0] + 1) / 2, (centre[1] - reach[1] + 1) / 2, *reach], dim=1).flatten(1)
    triage[rows] = functional.one_hot(torch.tensor(TRIAGE_CLASSES.index("lung")), len(TRIAGE_CLASSES)).float()
    patchy, large = patchy.flatten(), (radius > MASS_RADIUS).flatten()
    # What else a report would call a patchy opacity is not known.
    labels[rows[patchy]] = torch.nan
    for name, among in {OPACITY: patchy, "Mass": ~patchy & large, "Nodule": ~patchy & ~large}.items():
        if name in names:
            labels[rows[among], names.index(name)] = 1
            boxes[rows[among], names.index(name), 0] = box[among]


def _place_in_a_lung(films: Tensor, lowest: Tensor, inner: float) -> tuple[Tensor, Tensor]:
    """The x and y of the darkest of a few places where lungs usually are."""
    count = len(films)
    down = -0.72 + torch.rand(count, 1, 1, PLACES_TRIED) * (lowest + 0.72)
    across = 0.2 + torch.rand(count, 1, 1, PLACES_TRIED) * (0.3 + 0.45 * (down + 0.72)).clamp(max=0.55)
    places = inner * torch.stack([across * torch.where(sometimes(count, 0.5), -1, 1), down], dim=-1)[:, 0]
    darkest = functional.grid_sample(films, places, align_corners=False).flatten(1).argmin(1)
    x, y = places[torch.arange(count), 0, darkest].T
    return x.view(-1, 1, 1, 1), y.view(-1, 1, 1, 1)
