"""What the findings network is marked on."""

import torch
from torch import Tensor
from torch.nn import functional

from trainer.recipe import Recipe
from trainer.tasks import augment

MAP_TEMPERATURE = 4.0


def finding_loss(logits: Tensor, labels: Tensor, recipe: Recipe, rates: Tensor, weights: Tensor | float = 1) -> Tensor:
    """The mean over the labels that are not NaN. `rates` is each finding's share of positives in training."""
    known, labels = ~labels.isnan(), labels.nan_to_num()
    if_present, if_absent = -functional.logsigmoid(logits), -functional.logsigmoid(-logits)
    if recipe.loss == "weighted":
        if_present, if_absent = (1 - rates) * if_present, rates * if_absent
    elif recipe.loss == "focal":
        # Each exponential is the chance given to the wrong answer, to the power gamma.
        if_present, if_absent = (
            recipe.focal_alpha * (-recipe.focal_gamma * if_absent).exp() * if_present,
            (1 - recipe.focal_alpha) * (-recipe.focal_gamma * if_present).exp() * if_absent,
        )
    return ((labels * if_present + (1 - labels) * if_absent) * known * weights).sum() / known.sum().clamp(min=1)


def box_loss(maps: Tensor, boxes: Tensor, poses: Tensor) -> Tensor:
    """How far each boxed finding's map, as a distribution over places, is from bells that fill its boxes.

    `boxes` is film, finding, box and then left, top, width and height. An unused box is all zeros.
    """
    film, label = torch.nonzero(boxes[..., 0, 2], as_tuple=True)
    corner, extent = boxes[film, label, :, None, :2], boxes[film, label, :, None, 2:]
    places = (augment.sampling_grid(poses, maps.shape[-1])[film].flatten(1, 2)[:, None] + 1) / 2
    spread = (extent / 4).clamp(min=0.4 / maps.shape[-1])
    used = extent[..., 0] > 0
    bells = (-((places - corner - extent / 2) / spread).square().sum(-1) / 2).softmax(-1) * used
    predicted = (maps[film, label].flatten(1) / MAP_TEMPERATURE).log_softmax(-1)
    return functional.kl_div(predicted, bells.sum(1) / used.sum(1), reduction="sum") / len(maps)


def map_loss(maps: Tensor, taught: Tensor, chances: Tensor) -> Tensor:
    """How far each map is from a teacher's, counting as much as the teacher believes in its finding."""
    taught = functional.interpolate(taught, maps.shape[2:], mode="bilinear")
    ours, theirs = ((each.flatten(2) / MAP_TEMPERATURE).log_softmax(-1) for each in (maps, taught))
    return (functional.kl_div(ours, theirs, reduction="none", log_target=True).sum(-1) * chances).sum() / len(maps)
