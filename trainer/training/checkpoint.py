"""All that a stopped run needs to go on."""

import io
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from cxrviewer.errors import UserError
from cxrviewer.files import write_whole
from trainer.training.optimising import PlateauWatch

CHECKPOINT = "checkpoint.pt"


@dataclass
class Progress:
    phase: int = 0
    step: int = 0
    """Within the phase."""
    seconds: float = 0.0
    films_seen: int = 0
    epoch_loss: float = 0.0
    history: list[dict[str, float]] = field(default_factory=list)
    watch: PlateauWatch = field(default_factory=PlateauWatch)
    best_weights: dict[str, Tensor] = field(default_factory=dict)


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    run: dict[str, Any]
    """The settings and the data. A checkpoint that was made with others is refused."""

    def save(self, parts: dict[str, Any], progress: Progress) -> None:
        states = {name: part.state_dict() for name, part in parts.items()}
        record = {"run": self.run, "progress": vars(progress) | {"watch": asdict(progress.watch)}, **states}
        torch.save(record, content := io.BytesIO())
        write_whole(self.path, content.getvalue(), overwrite=True)

    def load(self) -> dict[str, Any] | None:
        if not self.path.exists():
            return None
        saved = torch.load(self.path, map_location="cpu", weights_only=True)
        refuse_changes(self.run, saved["run"], self.path.parent)
        return saved


def refuse_changes(run: dict[str, Any], as_started: dict[str, Any], folder: Path) -> None:
    if changed := [name for name, value in run.items() if as_started.get(name) != value]:
        raise UserError(f"The run in {folder} was started with another {', '.join(changed)}.")


def restore(saved: dict[str, Any], parts: dict[str, Any]) -> Progress:
    for name, part in parts.items():
        part.load_state_dict(saved[name])
    return Progress(**saved["progress"] | {"watch": PlateauWatch(**saved["progress"]["watch"])})
