"""Films pasted into made-up surroundings: margins, another viewer's window, a wall. The film spans -1 to 1."""

import torch
from torch import Tensor
from torch.nn import functional

from cxrviewer.analysis.gate_outputs import KINDS
from cxrviewer.analysis.preprocess import CONTEXT
from trainer.recipe import Augmentation
from trainer.tasks.augment import inside, pixel_places, resize, smooth_noise, sometimes, uniform, vary_look
from trainer.tasks.spoiling import Sides, Spoiled, flat_greys

CHEST_SIDE = 1.16
"""In widths of the lungs."""
ABOVE_APICES = 0.05


def chest_square(lungs: Sides) -> tuple[Tensor, Tensor, Tensor]:
    """The x and y of its centre, and its side. The size comes from the width, since an effusion hides a base."""
    side = CHEST_SIDE * (lungs[1] - lungs[0])
    return (lungs[0] + lungs[1]) / 2, lungs[2] + side * (0.5 - ABOVE_APICES), side


def compose(
    spoiled: Spoiled,
    lungs: Sides,
    neighbours: Tensor,
    backdrops: Tensor,
    negative: Tensor,
    size: int,
    limits: Augmentation,
) -> tuple[Tensor, Tensor]:
    """What either pass of the gate would be shown, and the chest's place in it as GateNetwork gives it."""
    count, edges = len(spoiled.films), spoiled.edges
    several = (spoiled.kinds == KINDS.index("several")).view(-1, 1, 1, 1)
    angle = (uniform(count, -limits.rotation, limits.rotation) * sometimes(count, 0.45)).deg2rad()
    stretch = uniform(count, -limits.stretch, limits.stretch).exp() * torch.where(several & sometimes(count, 0.3), 2, 1)
    surrounded, spread = sometimes(count, 0.5), uniform(count, 0, 1) ** 2 * 2.6
    bounds = [edges[0] / stretch, edges[1] / stretch, edges[2], edges[3]]
    bounds = [edge + (1 if n % 2 else -1) * surrounded * spread * uniform(count, 0, 1) for n, edge in enumerate(bounds)]

    # The neighbour is a second film beside or below the first, or else a thumbnail in a window's list.
    below, step = (
        several & sometimes(count, 0.2) & (stretch < 1.5),
        uniform(count, 2, 2.2) * torch.where(sometimes(count, 0.5), -1, 1),
    )
    shift_x = torch.where(several, step * ~below, bounds[0] + 0.25)
    shift_y = torch.where(several, step * below, bounds[2] + uniform(count, 0.3, 1))
    scale = torch.where(several, 1, uniform(count, 0.1, 0.22))
    reach = [(shift_x - 1) / stretch, (shift_x + 1) / stretch, shift_y - 1, shift_y + 1]
    wider = (torch.maximum if n % 2 else torch.minimum for n in range(4))
    bounds = [
        torch.where(several, widen(one, other), one) for widen, one, other in zip(wider, bounds, reach, strict=True)
    ]

    on_film_x, on_film_y, side = chest_square(lungs)
    chest_x = (on_film_x * angle.cos() + on_film_y * angle.sin()) / stretch
    chest_y, chest_half = on_film_y * angle.cos() - on_film_x * angle.sin(), CONTEXT * side / stretch / 2
    close, error = sometimes(count, 0.5) & ~several, uniform(count, 0.1, 1)
    whole_half = torch.maximum(bounds[1] - bounds[0], bounds[3] - bounds[2]) / 2
    half = torch.where(close, chest_half * (error * uniform(count, -0.3, 0.3)).exp(), whole_half)
    centre_x = torch.where(close, chest_x + half * error * uniform(count, -0.2, 0.2), (bounds[0] + bounds[1]) / 2)
    centre_y = torch.where(close, chest_y + half * error * uniform(count, -0.2, 0.2), (bounds[2] + bounds[3]) / 2)

    across, down = pixel_places(2 * size)
    x, y = centre_x + half * across, centre_y + half * down
    film_x, film_y = x * stretch * angle.cos() - y * angle.sin(), x * stretch * angle.sin() + y * angle.cos()
    scene = _surroundings(x, y, bounds, backdrops) * (surrounded | sometimes(count, 0.2))
    near_x, near_y = (film_x - shift_x) / scale, (film_y - shift_y) / scale
    shows = (several | (surrounded & sometimes(count, 0.2))) & (torch.maximum(near_x.abs(), near_y.abs()) < 1)
    scene = torch.where(shows, _sample(neighbours, near_x, near_y, negative, size), scene)
    scene = torch.where(inside(film_x, film_y, *edges), _sample(spoiled.films, film_x, film_y, negative, size), scene)
    light = 1 + 0.15 * smooth_noise(count, 2, size) * sometimes(count, 0.3)
    scene = vary_look((functional.avg_pool2d(scene, 2) * light).clamp(0, 255), limits.look)
    scene = scene * uniform(count, 0.5, 1.3).clamp(max=1)
    scene = scene + (255 - scene) * uniform(count, -0.9, 0.3).clamp(min=0)
    place = torch.cat([(chest_x - centre_x) / half, (chest_y - centre_y) / half, (chest_half / half).log()], dim=1)
    return scene * functional.avg_pool2d(inside(x, y, *bounds).float(), 2), place.flatten(1)


def _sample(films: Tensor, x: Tensor, y: Tensor, negative: Tensor, size: int) -> Tensor:
    films = 255 * (resize(films, 3 * size // 2) / 255).clamp(0, 1) ** uniform(len(films), -0.3, 0.3).exp()
    grid = torch.stack([x[:, 0], y[:, 0]], dim=-1)
    return functional.grid_sample(
        torch.where(negative, 255 - films, films), grid, padding_mode="border", align_corners=False
    )


def _surroundings(x: Tensor, y: Tensor, bounds: Sides, backdrops: Tensor) -> Tensor:
    """A flat grey or a made-up picture, at times with a window's bars and lines like text."""
    count, size = len(x), x.shape[-1]
    scene = torch.where(sometimes(count, 0.25), resize(backdrops, size), flat_greys(count))
    is_window, letters = sometimes(count, 0.4), resize(torch.rand(1, 1, size // 2, size // 2), size) > 0.55
    for number, (place, edge) in enumerate(zip((x, x, y, y), bounds, strict=True)):
        bar = (
            is_window
            & sometimes(count, 0.6)
            & ((place - edge).abs() < uniform(count, 0.08, 0.7 if number < 2 else 0.3))
        )
        text = letters & ((y * uniform(count, 20, 70)).sin() > 0.5) & sometimes(count, 0.7)
        scene = torch.where(bar, torch.where(text, uniform(count, 0, 255), uniform(count, 0, 255)), scene)
    return scene
