"""A recipe: the TOML file that holds every setting of a run. docs/recipes.md explains the keys."""

import json
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from cxrviewer.analysis.packs.card import Preprocessing
from cxrviewer.errors import UserError

BUILT_IN = Path(__file__).with_name("recipes")
DATA_KINDS = ("nih", "chexpert", "vindr", "rsna", "table", "merged")
Share = Annotated[float, Field(ge=0, le=1)]
Side = Annotated[int, Field(ge=32, le=2048)]
Settings = dict[str, Any]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class Reading(Section):
    """How label files become labelled, split films."""

    split: tuple[NonNegativeInt, NonNegativeInt, PositiveInt] = (70, 15, 15)
    uncertain: Literal["ones", "zeros", "ignore"] = "ones"
    agreement: Annotated[int, Field(ge=1, le=3)] = 2
    single_finding: bool = False


class Augmentation(Section):
    rotation: NonNegativeFloat = 10
    zoom: tuple[PositiveFloat, PositiveFloat] = (0.82, 1.12)
    stretch: Share = 0.07
    shift: Share = 0.05
    shear: NonNegativeFloat = 0
    flip: bool = False
    look: NonNegativeFloat = 1


class Phase(Section):
    epochs: PositiveInt
    rate_factor: PositiveFloat = 1
    frozen_stages: NonNegativeInt = 0
    epoch_share: Annotated[float, Field(gt=0, le=1)] = 1


class Recipe(Section):
    id: Annotated[str, Field(min_length=1)]
    description: str = ""
    task: Literal["findings", "gate", "anatomy"] = "findings"
    seed: NonNegativeInt = 0
    known_failures: list[str] = []

    backbone: Annotated[list[str], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)] = []
    pretrained: bool = True
    width: NonNegativeInt = 0
    last_blocks: NonNegativeInt = 0
    compress_features: bool = False
    input_size: Side = 224
    scaling: Literal["film", "deviation", "training set"] = "film"
    softening: NonNegativeFloat = 0
    dropout: Share = 0.1
    drop_path: Share = 0
    two_step: bool = False
    chest_crop: bool = False
    smooth_maps: bool = False

    reading: Reading = Reading()
    labels: list[str] = []
    normal_share: Share = 1
    films_per_patient: NonNegativeInt = 0
    rebalance: list[Literal["age", "sex", "view", "findings"]] = []
    augmentation: Augmentation = Augmentation()
    painted_share: Share = 0
    training_sizes: list[Side] = []

    loss: Literal["plain", "weighted", "focal"] = "plain"
    focal_alpha: Share = 0.25
    focal_gamma: NonNegativeFloat = 2
    triage_weight: NonNegativeFloat = 0.05
    box_weight: NonNegativeFloat = 0
    onset_weights: dict[str, PositiveFloat] = {}
    teacher_share: Share = 0.8

    phases: Annotated[list[Phase], Field(min_length=1)]
    batch_size: Annotated[int, Field(ge=2)] = 32
    optimiser: Literal["adamw", "adam", "radam"] = "adamw"
    learning_rate: PositiveFloat
    head_rate_factor: PositiveFloat = 1
    weight_decay: NonNegativeFloat = 0.05
    gradient_limit: NonNegativeFloat = 0
    averaging: bool = True
    schedule: Literal["cosine", "plateau", "constant"] = "cosine"
    plateau_factor: Share = 0.1
    plateau_patience: PositiveInt = 2
    patience: NonNegativeInt = 0
    least_gain: NonNegativeFloat = 0
    monitor: Literal["val_loss", "val_auc"] = "val_loss"
    watched_films: PositiveInt = 4000

    @model_validator(mode="after")
    def _fits_its_task(self) -> Self:
        if self.task != "findings" and (self.patience or self.schedule == "plateau" or len(self.backbone) != 1):
            raise ValueError("only a findings recipe can have patience, a plateau schedule or several backbones")
        if self.task != "findings" and not self.width:
            raise ValueError(f"a {self.task} recipe needs a width")
        return self

    @property
    def epochs(self) -> int:
        return sum(phase.epochs for phase in self.phases)

    @property
    def preprocessing(self) -> Preprocessing:
        return "chest-square" if self.chest_crop else "whole-film-square"

    def size_at(self, epoch: int) -> int:
        """Small films first: they teach the coarse features at a fraction of the cost."""
        sizes = self.training_sizes or [self.input_size]
        return sizes[epoch * len(sizes) // self.epochs]

    def with_epochs(self, epochs: int) -> Self:
        """Share that many out among the phases as they stand. Each keeps at least one."""
        phases, left, planned = [], epochs, self.epochs
        for done, phase in enumerate(self.phases, 1):
            share = max(1, min(round(left * phase.epochs / planned), left - (len(self.phases) - done)))
            phases.append(phase.model_copy(update={"epochs": share}))
            left, planned = left - share, planned - phase.epochs
        return self.model_copy(update={"phases": phases})


def built_in_recipes() -> dict[str, Path]:
    paths = [*sorted(BUILT_IN.glob("*.toml")), *sorted(BUILT_IN.glob("*/*.toml"))]
    return {path.relative_to(BUILT_IN).with_suffix("").as_posix(): path for path in paths}


def load_recipe(name_or_path: str, changes: Settings | None = None, data_kind: str = "") -> Recipe:
    """The recipe, then what its `[on.KIND]` table says for this kind of data, then the user's changes."""
    settings = _read(name_or_path, Path(), ())
    variants = settings.pop("on", {})
    if not isinstance(variants, dict) or not all(k in DATA_KINDS and isinstance(v, dict) for k, v in variants.items()):
        raise UserError(f"The recipe {name_or_path} is not valid. `on` takes tables for: {', '.join(DATA_KINDS)}.")
    settings = overlaid(overlaid(settings, variants.get(data_kind, {})), changes or {})
    # These keys at the top are the one phase, or hold for each phase that does not say otherwise.
    shared = {key: settings.pop(key) for key in Phase.model_fields if key in settings}
    phases = settings.get("phases", [{}])
    if isinstance(phases, list):
        settings["phases"] = [shared | phase if isinstance(phase, dict) else phase for phase in phases]
    try:
        return Recipe.model_validate_json(json.dumps(settings, default=str))
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise UserError(f"The recipe {name_or_path} is not valid. {'; '.join(faults)}") from error


def overlaid(settings: Settings, changes: Settings) -> Settings:
    return settings | {
        key: overlaid(settings[key], value)
        if isinstance(settings.get(key), dict) and isinstance(value, dict)
        else value
        for key, value in changes.items()
    }


def _read(name_or_path: str, folder: Path, extended_by: tuple[Path, ...]) -> Settings:
    path = built_in_recipes().get(name_or_path, folder / name_or_path).resolve()
    if not path.is_file():
        raise UserError(f"There is no recipe {name_or_path}. Built in: {', '.join(built_in_recipes())}.")
    if path in extended_by:
        raise UserError(f"The recipe {path} extends itself.")
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise UserError(f"The recipe {path} is not valid TOML: {error}") from error
    base = settings.pop("extends", None)
    return overlaid(_read(str(base), path.parent, (*extended_by, path)) if base else {}, {"id": path.stem} | settings)
