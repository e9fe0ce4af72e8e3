"""Random changes that one hospital's films differ from another's by. Films are (batch, 1, side, side), 0 to 255.

Tensors are made on torch's default device, which the loop sets to the one that trains.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional

from cxrviewer.analysis.preprocess import Greys
from trainer.recipe import Augmentation


def as_batch(squares: Greys) -> Tensor:
    return torch.tensor(squares).float()[:, None]


def uniform(count: int, low: float, high: float) -> Tensor:
    """One draw per film, shaped to multiply a batch."""
    return torch.empty(count, 1, 1, 1).uniform_(low, high)


def sometimes(count: int, share: float) -> Tensor:
    return torch.rand(count, 1, 1, 1) < share


def pixel_places(size: int) -> tuple[Tensor, Tensor]:
    """The x and y of each pixel of a square, from -1 to 1."""
    steps = (2 * torch.arange(size) + 1) / size - 1
    return steps[None, :], steps[:, None]


def inside(x: Tensor, y: Tensor, left: Tensor, right: Tensor, top: Tensor, bottom: Tensor) -> Tensor:
    return ((left <= x) & (x <= right)) & ((top <= y) & (y <= bottom))


def smooth_noise(count: int, cells: int, size: int) -> Tensor:
    return functional.interpolate(torch.randn(count, 1, cells, cells), size=(size, size), mode="bicubic")


def random_poses(count: int, limits: Augmentation) -> Tensor:
    """Affine matrices from output to film coordinates (-1 to 1)."""

    def within(limit: float) -> Tensor:
        return uniform(count, -limit, limit).flatten()

    angle, scale = within(limits.rotation).deg2rad(), uniform(count, *limits.zoom).flatten()
    stretch, x, y = within(limits.stretch).exp(), within(2 * limits.shift), within(2 * limits.shift)
    across, down = scale * stretch, scale / stretch
    across = torch.where(sometimes(count, limits.flip / 2).flatten(), -across, across)
    leaning = angle + within(limits.shear).deg2rad()
    entries = [across * angle.cos(), -down * leaning.sin(), x, across * angle.sin(), down * leaning.cos(), y]
    return torch.stack(entries, dim=1).view(count, 2, 3)


def sampling_grid(poses: Tensor, size: int) -> Tensor:
    """For each output pixel, the x and y on the film that it shows."""
    return functional.affine_grid(poses, [len(poses), 1, size, size], align_corners=False)


def resize(films: Tensor, size: int) -> Tensor:
    return functional.interpolate(films, size=(size, size), mode="bilinear", antialias=size < films.shape[-1])


def warp(films: Tensor, poses: Tensor, size: int) -> Tensor:
    """Move each film, and fill what that uncovers with black or, at times, a lighter margin."""
    margin = uniform(len(films), 0, 255) * sometimes(len(films), 0.2)
    # Sampling skips pixels unless the film is first brought near the output's size.
    source = resize(films, min(films.shape[-1], round(size * 1.25)))
    return functional.grid_sample(source - margin, sampling_grid(poses, size), align_corners=False) + margin


def vary_look(films: Tensor, strength: float) -> Tensor:
    """Change sharpness, local contrast, tone curve, noise and compression, and burn in marks like text."""
    if not strength:
        return films
    count, size = len(films), films.shape[-1]

    def amount(low: float, high: float, share: float) -> Tensor:
        return strength * uniform(count, low, high) * sometimes(count, share)

    films = films / 255
    soft = resize(resize(films, round(size * float(uniform(1, 0.5, 0.9)))), size)
    films = films + amount(-1.0, 1.2, 0.7) * (films - soft)
    background = resize(functional.adaptive_avg_pool2d(films, 8), size)
    films = (films + amount(-0.2, 0.6, 0.5) * (films - background)).clamp(1e-4, 1)
    films = films ** amount(-0.45, 0.45, 0.9).exp()
    films = films - amount(-0.08, 0.1, 0.5) * torch.sin(2 * math.pi * films)
    films = films + amount(0, 0.015, 0.3) * torch.randn(1, 1, size, size)
    films = _burn_in_marks(films.clamp(0, 1)) * 255
    return torch.where(sometimes(count, 0.3), _compress(films, uniform(count, 2, 14)), films)


def _compress(films: Tensor, step: Tensor) -> Tensor:
    """The loss of JPEG: in each block of 8 x 8, finer cosines are rounded more coarsely."""
    count, size = len(films), films.shape[-1]
    order = torch.arange(8.0)
    cosines = functional.normalize(torch.cos(order[:, None] * (order + 0.5) * math.pi / 8), dim=1)
    padded = functional.pad(films, (0, -size % 8) * 2, mode="replicate")
    blocks = padded.view(count, -1, 8, padded.shape[-1] // 8, 8).transpose(2, 3)
    steps = step[..., None] * (1 + (order[:, None] + order) / 3)
    rounded = (cosines @ blocks @ cosines.T / steps).round() * steps
    return (cosines.T @ rounded @ cosines).transpose(2, 3).reshape(padded.shape)[..., :size, :size].clamp(0, 255)


def _burn_in_marks(films: Tensor) -> Tensor:
    count, size = len(films), films.shape[-1]
    x, y = pixel_places(size)
    for share in (0.4, 0.2):
        width, height, inset = uniform(count, 0.06, 0.56), uniform(count, 0.04, 0.1), uniform(count, 0, 0.2)
        left = uniform(count, 0, 1) * (2 - width) - 1
        top = torch.where(sometimes(count, 0.5), inset - 1, 1 - height - inset)
        ink = inside(x, y, left, left + width, top, top + height) & (torch.rand(size, size) < 0.45)
        films = torch.where(ink & sometimes(count, share), sometimes(count, 0.85).float(), films)
    return films
