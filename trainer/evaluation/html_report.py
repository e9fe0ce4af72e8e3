"""An evaluation as files: metrics.csv, the plots, and one HTML page that holds everything."""

import base64
import csv
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from cxrviewer.analysis.packs.card_text import figure_lines, figure_texts, with_interval
from cxrviewer.analysis.vocabulary import plain_name
from trainer.data.films import groups_of
from trainer.evaluation import figures
from trainer.evaluation.evaluate import Evaluation
from trainer.evaluation.metrics import figure, interval, mean_of_known
from trainer.evaluation.plots import draw_plots

COLUMNS = {
    "average_precision": "Average precision",
    "prevalence": "Prevalence",
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "f1": "F1",
    "threshold": "Threshold",
    "films": "Films",
    "positives": "Positives",
    "flags": "Flags",
}
Rows = list[list[Any]]


def write_report(evaluation: Evaluation, out: Path) -> str:
    """Returns the headline figures."""
    scored = evaluation.scored
    overall = figures.overall_figures(scored, evaluation.data)
    del overall["mean_auc_by_group"]
    findings = {
        name: measured | {"threshold": round(scored.thresholds[name].flagged, 6)}
        for name, measured in overall.pop("findings").items()
    }
    plots = draw_plots(evaluation)
    pages = jinja2.Environment(loader=jinja2.PackageLoader("trainer.evaluation", "."), autoescape=True)
    page = pages.get_template("report.html").render(
        evaluation=evaluation,
        patients=len({film.patient for film in scored.films}),
        overall=[["Figure", "Value"], *figure_texts(overall).items()],
        findings=_finding_rows(findings),
        groups=_group_rows(scored),
        localisation=_localisation_rows(evaluation),
        radiologists=_radiologist_rows(scored),
        classes=_class_rows(scored),
        comparison=evaluation.other and _comparison_rows(scored, evaluation.other),
        plots={name: base64.b64encode(png).decode() for name, png in plots.items()},
    )
    out.mkdir(parents=True, exist_ok=True)
    _write_metrics(findings, out / "metrics.csv")
    (out / "report.html").write_text(page, encoding="utf-8")
    # An earlier evaluation's curve must not pass for this one's.
    (out / "loss.png").unlink(missing_ok=True)
    for name, png in plots.items():
        (out / f"{name}.png").write_bytes(png)
    return "\n".join([f"{scored.model} on {evaluation.split}:", *figure_lines(overall), f"See {out / 'report.html'}"])


def _write_metrics(findings: dict[str, dict[str, Any]], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["finding", "auc", "auc_low", "auc_high", *COLUMNS])
        for name, measured in findings.items():
            values = [measured["auc"], *(measured["auc_interval"] or [None, None]), *map(measured.get, COLUMNS)]
            table.writerow([name, *("n/a" if value is None else value for value in values)])


def _finding_rows(findings: dict[str, dict[str, Any]]) -> Rows:
    return [["Finding", "AUC", *COLUMNS.values()]] + [
        [plain_name(name), with_interval(each["auc"], each["auc_interval"]), *(with_interval(each[c]) for c in COLUMNS)]
        for name, each in findings.items()
    ]


def _group_rows(scored: figures.ScoredFilms) -> Rows:
    columns: Rows = [["Finding", "Films", "Mean", *map(plain_name, scored.names)]]
    for way in ("sex", "age", "view"):
        for group, inside in groups_of(scored.films)[way].items():
            if inside.any():
                films = list(compress(scored.films, inside))
                part = replace(scored, films=films, probabilities=scored.probabilities[inside], triage=None)
                mean = with_interval(figure(mean_of_known(part.aucs)), interval(mean_of_known(part.draws, axis=1)))
                columns.append([group, len(films), mean, *(with_interval(figure(auc)) for auc in part.aucs)])
    return list(map(list, zip(*columns, strict=True))) if len(columns) > 1 else []


def _localisation_rows(evaluation: Evaluation) -> Rows:
    answers = evaluation.answers
    if answers is None or np.isnan(answers.hits).all():
        return []
    parts = {"All": slice(None)} | {plain_name(name): column for column, name in enumerate(evaluation.scored.names)}
    return [["Finding", "Peak in the box", "Mean IoU"]] + [
        [name, *map(with_interval, figures.localisation_figures(answers.hits[:, at], answers.overlaps[:, at]).values())]
        for name, at in parts.items()
        if not np.isnan(answers.hits[:, at]).all()
    ]


def _radiologist_rows(scored: figures.ScoredFilms) -> Rows:
    rows = [[name, *figure_texts(each).values()] for name, each in figures.agreement_with_radiologists(scored).items()]
    return rows and [["Finding", "AUC", "Flagged if present", "Flagged if absent"], *rows]


def _class_rows(scored: figures.ScoredFilms) -> Rows:
    rows = [[name, *figure_texts(each).values()] for name, each in figures.flags_by_class(scored).items()]
    return rows and [["Class", "Flagged", "Share", "Flags a film", "Possible findings a film"], *rows]


def _comparison_rows(ours: figures.ScoredFilms, theirs: figures.ScoredFilms) -> Rows:
    compared, rows = figures.comparison(ours, theirs), [["Finding", ours.model, theirs.model, "Difference"]]
    for name, each in ({"Mean": compared["mean"]} | compared["findings"]).items():
        pair = each["auc"], each["other_auc"]
        gap = with_interval(None if None in pair else pair[0] - pair[1], each["difference_interval"])
        rows.append([plain_name(name), *map(with_interval, pair), gap])
    return rows
