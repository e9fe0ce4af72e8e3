"""Films made unreadable, or cut at an edge, for the gate to learn from. Places run from -1 to 1 over the film."""

from dataclasses import dataclass

import torch
from torch import Tensor

from cxrviewer.analysis.gate_outputs import KINDS
from trainer.tasks.augment import inside, pixel_places, resize, smooth_noise, sometimes, uniform

SHARES = {
    "several": 0.06,
    "incomplete": 0.11,
    "covered": 0.08,
    "washed out": 0.06,
    "edge cut": 0.15,
    "white lung": 0.12,
}
# For a cut from the left, right, top and bottom: the least and most of the lungs' extent that it takes.
DEEP_CUTS = ((0.24, 0.55), (0.24, 0.55), (0.26, 0.55), (0.33, 0.72))
EDGE_CUTS = ((0.03, 0.11), (0.03, 0.11), (0.04, 0.15), (0.07, 0.2))
type Sides = list[Tensor]
"""Left, right, top and bottom, each with a value for every film."""


@dataclass(frozen=True)
class Spoiled:
    films: Tensor
    edges: Sides
    """What is left of each film."""
    kinds: Tensor
    cuts: Tensor
    """For each film, whether an apex is out of frame, and whether an angle is. NaN where that is not known."""


def spoil(films: Tensor, lungs: Sides, outlined: Tensor, kinds: Tensor) -> Spoiled:
    """Spoil some of the films whose lungs are `outlined`. One of kind "several" still needs its neighbour."""
    count = len(films)
    draw = torch.bucketize(uniform(count, 0, 1), torch.tensor(list(SHARES.values())).cumsum(0))
    gets = {name: outlined & (draw == number) for number, name in enumerate(SHARES)}
    for name in gets.keys() & KINDS:
        kinds = torch.where(gets[name].flatten(), KINDS.index(name), kinds)
    films = torch.where(gets["white lung"], _whiten_a_lung(films, lungs), films)
    films = torch.where(gets["covered"], _cover_a_lung(films, lungs), films)
    films = torch.where(gets["washed out"], _clip_greys(films), films)

    side = torch.multinomial(torch.tensor([0.15, 0.15, 0.25, 0.45]), count, replacement=True).view(-1, 1, 1, 1)
    edges, is_cut = [], gets["incomplete"] | gets["edge cut"]
    for number, (lung, deep, slight) in enumerate(zip(lungs, DEEP_CUTS, EDGE_CUTS, strict=True)):
        outward, extent = 1 if number % 2 else -1, lungs[number | 1] - lungs[number & 2]
        room = (1 - outward * lung - (0.25 if number == 3 else 0.06)).clamp(min=0)
        trimmed = outward * (1 - room * uniform(count, 0, 1) * sometimes(count, 0.3))
        depth = torch.where(gets["incomplete"], uniform(count, *deep), uniform(count, *slight))
        edges.append(torch.where(is_cut & (side == number), lung - outward * depth * extent, trimmed))
    # A file that was half copied keeps its size, and its last rows are blank or smeared.
    unfinished = gets["incomplete"] & (side == 3) & sometimes(count, 0.5)
    films = torch.where(unfinished, _blank_below(films, edges[3]), films)
    edges[3] = torch.where(unfinished, 1, edges[3])

    at_edge = [lung.abs() > 0.94 for lung in lungs]
    unsure = torch.cat([at_edge[2], at_edge[0] | at_edge[1] | at_edge[3]], dim=1) | ~outlined
    cuts = gets["edge cut"] & torch.cat([side == 2, side != 2], dim=1)
    return Spoiled(films, edges, kinds, torch.where(unsure & ~cuts, torch.nan, cuts.float()).flatten(1))


def _one_lung(lungs: Sides) -> tuple[Tensor, Tensor]:
    """The centre and width of the left or the right half of the lungs."""
    width = (lungs[1] - lungs[0]) / 2
    return lungs[0] + width * torch.where(sometimes(len(width), 0.5), 0.42, 1.58), width


def _whiten_a_lung(films: Tensor, lungs: Sides) -> Tensor:
    """As disease does, with soft edges and the ribs showing. Such a film stays readable."""
    count, size = len(films), films.shape[-1]
    (x, y), (centre, width) = pixel_places(size), _one_lung(lungs)
    level = lungs[2] + (lungs[3] - lungs[2]) * uniform(count, -0.1, 0.6)
    ragged = 0.05 * smooth_noise(count, 6, size)
    opaque = ((0.6 * width - (x - centre).abs() + ragged) * 18).sigmoid() * ((y - level + ragged) * 12).sigmoid()
    white = films.amax((2, 3), keepdim=True) * uniform(count, 0.75, 0.95)
    return films + (white - films).clamp(min=0) * opaque * uniform(count, 0.6, 0.92)


def _cover_a_lung(films: Tensor, lungs: Sides) -> Tensor:
    count, (centre, width), height = len(films), _one_lung(lungs), lungs[3] - lungs[2]
    across, down = width * uniform(count, 0.3, 0.75), height * uniform(count, 0.25, 0.8)
    centre, middle = centre + width * uniform(count, -0.1, 0.1), lungs[2] + height * uniform(count, 0.35, 0.65)
    box = inside(*pixel_places(films.shape[-1]), centre - across, centre + across, middle - down, middle + down)
    return torch.where(box, flat_greys(count), films)


def _clip_greys(films: Tensor) -> Tensor:
    """A window that leaves most of the chest white, or black."""
    count, dark = len(films), sometimes(len(films), 0.35)
    films = torch.where(dark, 255 - films, films)
    greys = resize(films, 32)[..., 5:24, 5:27].flatten(1).sort().values
    share = uniform(count, 0.06, 0.36).flatten(1)
    white = greys.gather(1, (share * greys.shape[1]).long()).view(-1, 1, 1, 1)
    films = (255 + (films - white) * uniform(count, 0.8, 3)).clamp(0, 255)
    return torch.where(dark, 255 - films, films)


def _blank_below(films: Tensor, level: Tensor) -> Tensor:
    count, size = len(films), films.shape[-1]
    last_row = films.gather(2, ((level + 1) / 2 * size).long().clamp(0, size - 1).expand(-1, -1, -1, size))
    blank = torch.where(sometimes(count, 0.3), 128, flat_greys(count))
    return torch.where(pixel_places(size)[1] > level, torch.where(sometimes(count, 0.15), last_row, blank), films)


def flat_greys(count: int) -> Tensor:
    """Mostly black, often white, or any grey."""
    return torch.where(sometimes(count, 0.5), 0, torch.where(sometimes(count, 0.4), 255, uniform(count, 0, 255)))
