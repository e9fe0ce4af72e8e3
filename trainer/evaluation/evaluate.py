"""Measuring a pack, or a table of another model's predictions, on one split of a data set."""

from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cxrviewer.analysis.packs.card import Thresholds, Training
from cxrviewer.analysis.packs.loading import Pack, find_pack
from cxrviewer.errors import UserError
from trainer.data.films import SPLITS, DataSet, LabelledFilm
from trainer.data.held_out import ALL_FOR_TESTING, DataRequest
from trainer.data.squares import Squares
from trainer.evaluation import figures
from trainer.evaluation.answers import Answers, answer, predictor
from trainer.evaluation.figures import ScoredFilms


@dataclass(frozen=True)
class Evaluation:
    data: DataSet
    split: str
    scored: ScoredFilms
    other: ScoredFilms | None
    answers: Answers | None
    """None for a table, which has no maps."""
    histories: dict[str, list[dict[str, Any]]]


def evaluate(model: str, against: str | None, request: DataRequest, split: str, threshold: float | None) -> Evaluation:
    models = [Path(name) if Path(name).is_file() else _pack(name) for name in (model, against) if name]
    data = request.read([each for each in models if isinstance(each, Pack)], ALL_FOR_TESTING)
    films = [film for name in SPLITS if split in (name, "all") for film in data.splits[name]]
    if not films:
        raise UserError(f"The data has no film for {split}. Use --split all for every film.")
    # Tables first: a fault in one must not wait for a pack's long pass.
    results = {each: _score(each, data, films) for each in sorted(models, key=lambda each: isinstance(each, Pack))}
    scored, answers = results[models[0]]
    if threshold:
        levels = {name: Thresholds(threshold, threshold) for name in scored.names}
        scored = replace(scored, thresholds=levels, abnormal_from=None)
    histories = _histories(models[0].id, models[0].card.training) if isinstance(models[0], Pack) else {}
    return Evaluation(data, split, scored, results[models[1]][0] if against else None, answers, histories)


def _pack(name: str) -> Pack:
    if name.casefold().endswith(".csv"):
        raise UserError(f"{name} does not exist.")
    return find_pack(name)


def _score(model: Pack | Path, data: DataSet, films: list[LabelledFilm]) -> tuple[ScoredFilms, Answers | None]:
    if isinstance(model, Path):
        return figures.scored_by_table(model, data, films), None
    with TemporaryDirectory() as cache:
        squares = Squares(
            [film.path for film in films], model.input_size, Path(cache), model.card.preprocessing
        ).filled()
        answers = answer(predictor(model), films, squares, model.card.labels)
    return figures.scored_by_pack(model.id, model.card, films, answers), answers


def _histories(name: str, training: Training) -> dict[str, list[dict[str, Any]]]:
    if not training.members:
        return {name: training.history}
    return {name: history for member in training.members.items() for name, history in _histories(*member).items()}
