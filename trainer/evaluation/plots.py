"""The evaluation's curves, as PNG files."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import roc_curve

from cxrviewer.analysis.vocabulary import plain_name
from trainer.evaluation import metrics
from trainer.evaluation.evaluate import Evaluation
from trainer.evaluation.figures import ScoredFilms
from trainer.evaluation.population import population_weights

COLUMNS = 5
CHANCE: dict[str, Any] = {"color": "0.7", "linewidth": 0.8, "linestyle": "--"}
FEWEST_IN_A_BIN = 10


def draw_plots(evaluation: Evaluation) -> dict[str, bytes]:
    models = [scored for scored in (evaluation.scored, evaluation.other) if scored]
    # A model's name is text, not a formula.
    with rc_context({"text.parse_math": False, "font.size": 9, "figure.constrained_layout.use": True}):
        drawn = {"roc": _roc(models), "reliability": _reliability(models, evaluation)}
        if evaluation.histories:
            drawn["loss"] = _learning(evaluation.histories)
        return {name: _png(figure) for name, figure in drawn.items()}


def _roc(models: list[ScoredFilms]) -> Figure:
    names = models[0].names
    columns, rows = min(COLUMNS, len(names)), -(-len(names) // COLUMNS)
    figure = Figure((max(4, 2.2 * columns), 2.3 * rows + 0.7))
    lines = {}
    for place, name in enumerate(names, 1):
        axes = figure.add_subplot(rows, columns, place, title=plain_name(name), xlim=(0, 1), ylim=(0, 1), aspect=1)
        axes.plot([0, 1], [0, 1], **CHANCE)
        curves = list(_curves(models, name))
        for number, false_alarms, caught in curves:
            (lines[number],) = axes.plot(false_alarms, caught, color=f"C{number}", linewidth=1.2)
        if not curves:
            axes.text(0.5, 0.6, "n/a", ha="center")
    figure.supxlabel("1 - specificity")
    figure.supylabel("Sensitivity")
    figure.legend(lines.values(), [models[number].model for number in lines], loc="outside upper center", ncols=2)
    return figure


def _curves(models: list[ScoredFilms], name: str) -> Iterator[tuple[Any, ...]]:
    for number, scored in enumerate(models):
        if name in scored.names and not np.isnan(scored.aucs[column := scored.names.index(name)]):
            known = ~np.isnan(scored.labels[:, column])
            yield number, *roc_curve(scored.labels[known, column], scored.probabilities[known, column])[:2]


def _reliability(models: list[ScoredFilms], evaluation: Evaluation) -> Figure:
    figure = Figure((4.5, 4.5))
    axes = figure.add_subplot(xlabel="Probability given", ylabel="Share with the finding", xlim=(0, 1), ylim=(0, 1))
    axes.plot([0, 1], [0, 1], **CHANCE)
    weights, lines = population_weights(models[0].films, evaluation.data), []
    for scored in models:
        total, expected, observed = metrics.reliability(scored.labels, scored.probabilities, weights)
        shown = total >= FEWEST_IN_A_BIN
        lines += axes.plot(expected[shown] / total[shown], observed[shown] / total[shown], marker="o")
    axes.legend(lines, [scored.model for scored in models])
    return figure


def _learning(histories: dict[str, list[dict[str, Any]]]) -> Figure:
    figure = Figure((10, 3))
    panels = {"loss": "Training loss, all terms", "val_loss": "Findings' loss on val", "val_auc": "Mean AUC on val"}
    for axes, (key, title) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        axes.set(title=title, xlabel="Epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        lines = [
            axes.plot(range(1, len(history) + 1), np.array([epoch.get(key) for epoch in history], float), marker=".")[0]
            for history in histories.values()
        ]
    figure.legend(lines, histories, loc="outside upper center", ncols=4)
    return figure


def _png(figure: Figure) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=110)
    return content.getvalue()
