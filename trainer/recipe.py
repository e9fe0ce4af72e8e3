"""A recipe: the TOML file that holds every setting of a run."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from trainer.errors import TrainingError

BUILT_IN = Path(__file__).with_name("recipes")


@dataclass(frozen=True)
class Recipe:
    id: str
    description: str
    task: str
    backbone: str
    width: int
    input_size: int
    training_sizes: list[int]
    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.05
    pretrained: bool = True
    frozen: list[str] = field(default_factory=list)
    normal_share: float = 1.0
    box_weight: float = 0.0
    softening: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("width", "input_size", "epochs", "batch_size", "learning_rate", "training_sizes"):
            value = getattr(self, name)
            numbers = value if name == "training_sizes" else [value]
            kind = int | float if name == "learning_rate" else int
            if not numbers or not all(isinstance(number, kind) and number > 0 for number in numbers):
                raise ValueError(f"{name} must be above zero, not {value!r}")

    def size_at(self, epoch: int) -> int:
        """Small films first: they teach the coarse features at a fraction of the cost."""
        return self.training_sizes[epoch * len(self.training_sizes) // self.epochs]


def built_in_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}


def load_recipe(name_or_path: str) -> Recipe:
    path = built_in_recipes().get(name_or_path, Path(name_or_path))
    if not path.is_file():
        raise TrainingError(f"There is no recipe {name_or_path}. Built in: {', '.join(built_in_recipes())}.")
    try:
        return Recipe(**tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (ValueError, TypeError) as error:
        raise TrainingError(f"The recipe {path} is not valid: {error}") from error
