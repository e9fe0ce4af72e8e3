"""A pack's card as plain text."""

from typing import Any

from cxrviewer.analysis.packs.card import Calibration, FindingsCard
from cxrviewer.analysis.packs.loading import Pack
from cxrviewer.analysis.vocabulary import plain_name

_COLUMNS = {"sensitivity": "Sens.", "specificity": "Spec.", "ppv": "PPV", "npv": "NPV"}


def describe(pack: Pack[Any]) -> str:
    card = pack.card
    backbones = " + ".join(member["backbone"] for member in card.architecture.get("members", [card.architecture]))
    lines = [
        f"{pack.id}: {card.description}",
        f"  {backbones} at {pack.input_size} px"
        + f", trained on {card.training.films:,} films" * bool(card.training.films),
        f"  Data: {card.training.data}",
        "  On test films, with 95% intervals:",
        *figure_lines({name: value for name, value in card.test.items() if name != "findings"}),
    ]
    if pack.task == "findings":
        lines += _findings_table(card) + _held_out_lines(card) + _calibration_lines(card.calibration)
    if card.known_failures:
        lines += ["  Known failures:", *(f"    {failure}" for failure in card.known_failures)]
    return "\n".join(lines)


def figure_texts(figures: dict[str, Any]) -> dict[str, str]:
    """Each figure under a title in words, with its interval."""
    return {
        name.replace("_", " ").replace("auc", "AUC").replace("iou", "IoU"): with_interval(
            value, figures.get(f"{name}_interval")
        )
        for name, value in figures.items()
        if not name.endswith("_interval")
    }


def figure_lines(figures: dict[str, Any]) -> list[str]:
    return [f"    {title}: {text}" for title, text in figure_texts(figures).items()]


def with_interval(value: Any, bounds: list[float] | None = None) -> str:
    return _text(value) + _interval(bounds)


def _findings_table(card: FindingsCard) -> list[str]:
    peer = card.peer["findings"] if card.peer else {}
    width = 1 + max(map(len, card.labels))
    titles = "".join(f"{title:>7}" for title in [*_COLUMNS.values(), *["Peer"] * bool(peer)])
    lines = [f"    {'Finding':{width}}{'Cases':>6}  {'AUC':23}{'Flag at':>8}{titles}"]
    for label, figures in card.test["findings"].items():
        auc = with_interval(figures["auc"], figures["auc_interval"])
        values = [*map(figures.get, _COLUMNS), *[peer.get(label, {}).get("other_auc")] * bool(peer)]
        lines.append(
            f"    {plain_name(label):{width}}{figures['positives']:6}  {auc:23}"
            f"{card.thresholds[label].flagged:8.3f}" + "".join(f"{_text(value):>7}" for value in values)
        )
    if card.peer:
        lines.append(f"    The peer, {card.peer['model']}, has a mean AUC of {_text(card.peer['mean']['other_auc'])}.")
    return lines


def _held_out_lines(card: FindingsCard) -> list[str]:
    lines = figure_lines(card.localisation) if card.localisation["peak_in_box"]["of"] else []
    for finding, figures in card.radiologists.items():
        lines.append(f"    {finding}: " + ", ".join(map(" ".join, figure_texts(figures).items())))
    return (
        ["  Against radiologists (classes on test films; boxes and findings on validation films too):", *lines]
        if lines
        else []
    )


def _calibration_lines(calibration: Calibration) -> list[str]:
    lines = [f"  Calibrated on {calibration.films:,} films."]
    for label, (positives, negatives) in calibration.too_few.items():
        outcome = "keeps its earlier calibration" if label in calibration.kept else "has a rough calibration"
        scarce = f"positives ({positives})" if positives <= negatives else f"negatives ({negatives})"
        lines.append(f"    {plain_name(label)} has too few {scarce}, and {outcome}.")
    return lines


def _text(value: Any) -> str:
    match value:
        case None:
            return "n/a"
        case float():
            return f"{value:.3f}"
        case {"count": count, "of": total, "interval": bounds}:
            return f"{count} of {total}{_interval(bounds)}"
        case dict():
            return ", ".join(f"{name} {_text(part)}" for name, part in value.items())
    return str(value)


def _interval(bounds: list[float] | None) -> str:
    return f" ({bounds[0]:.3f} to {bounds[1]:.3f})" if bounds else ""
