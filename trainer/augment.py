"""Random changes that one hospital's films differ from another's by. Films are (batch, 1, side, side), 0 to 255."""

import math

import imagecodecs
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cxrviewer.analysis.preprocess import Greys
from trainer.recipe import Augmentation


def as_batch(squares: Greys) -> Tensor:
    return torch.from_numpy(squares.astype(np.float32))[:, None]


def uniform(count: int, low: float, high: float) -> Tensor:
    """One draw per film, shaped to multiply a batch."""
    return torch.empty(count, 1, 1, 1).uniform_(low, high)


def sometimes(count: int, share: float) -> Tensor:
    return torch.rand(count, 1, 1, 1) < share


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
    source = resize(films, min(films.shape[-1], round(size * 1.2)))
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
    quality = int(torch.randint(60, 96, ()))
    for index in sometimes(count, 0.3).flatten().nonzero():
        saved = imagecodecs.jpeg8_encode(films[int(index), 0].round().byte().numpy(), level=quality)
        films[int(index), 0] = torch.from_numpy(imagecodecs.jpeg8_decode(saved))
    return films


def _burn_in_marks(films: Tensor) -> Tensor:
    size = films.shape[-1]
    for film in films[:, 0]:
        for _ in range(int(torch.randint(-2, 3, ()))):
            height, width, left, inset, at_top, level = torch.rand(6).tolist()
            rows, columns = round(size * (0.015 + 0.03 * height)) + 1, round(size * (0.03 + 0.25 * width)) + 1
            top = round(size * 0.1 * inset) if at_top < 0.5 else size - rows - round(size * 0.1 * inset)
            start = round(left * (size - columns))
            patch = film[top : top + rows, start : start + columns]
            patch[torch.rand(rows, columns) < 0.45] = float(level < 0.85)
    return films
