"""Finished packs whose mean answer a new network learns."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from cxrviewer.analysis.networks.definitions import load_network
from cxrviewer.analysis.packs.loading import Pack
from cxrviewer.errors import UserError
from trainer.recipe import Recipe
from trainer.tasks.augment import resize


class Teachers:
    """They see each film in the learner's pose: stored answers would be those that they know by heart.

    They see it without the learner's change of look, which the learner so learns to ignore.
    """

    def __init__(self, packs: Sequence[Pack], names: Sequence[str], recipe: Recipe) -> None:
        for pack in packs:
            if pack.card.labels != list(names) or pack.card.preprocessing != recipe.preprocessing:
                raise UserError(f"The teacher {pack.id} must have this run's findings and its chest_crop.")
        self._networks = [(load_network(pack), pack.input_size) for pack in packs]
        self._device = torch.device("cpu")

    @torch.no_grad()
    def answer(self, films: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each finding's chance, its map, and the triage's chances."""
        if films.device != self._device:
            self._device = films.device
            for network, _ in self._networks:
                network.to(films.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        with torch.autocast(
            films.device.type, torch.bfloat16, enabled=films.is_cuda and torch.cuda.is_bf16_supported()
        ):
            logits, maps, triage = zip(*(network(resize(films, size)) for network, size in self._networks), strict=True)
        maps = tuple(functional.interpolate(each.float(), maps[0].shape[2:], mode="bilinear") for each in maps)
        mean_logits, mean_maps, mean_triage = (torch.stack(part).float().mean(0) for part in (logits, maps, triage))
        return mean_logits.sigmoid(), mean_maps, mean_triage.softmax(1)
