"""A pack's card as plain text."""

from typing import Any

from cxrviewer.analysis.findings import plain_name
from cxrviewer.analysis.packs import Pack

_COLUMNS = {"sensitivity": "Sens.", "specificity": "Spec.", "ppv": "PPV", "npv": "NPV"}


def describe(pack: Pack) -> str:
    card = pack.card
    figures = {name: value for name, value in card["test"].items() if name != "findings"}
    figures |= {f"{name} (val and test)": value for name, value in card.get("localisation", {}).items()}
    lines = [
        f"{pack.id}: {card['description']}",
        f"  {card['architecture']['backbone']} at {pack.input_size} px, trained on {card['training']['films']:,} films",
        f"  Data: {card['training']['data']}",
        "  On test films, with 95% intervals:",
    ]
    for name, value in figures.items():
        if not name.endswith("_interval"):
            title = name.replace("_", " ").replace("auc", "AUC").replace("iou", "IoU")
            lines.append(f"    {title}: {_text(value)}{_interval(figures.get(f'{name}_interval'))}")
    return "\n".join(lines + (_findings_table(card) if pack.task == "findings" else []))


def _findings_table(card: dict[str, Any]) -> list[str]:
    lines = [
        f"    {'Finding':19}{'Cases':>6}  {'AUC':23}{'Flag at':>8}" + "".join(f"{c:>7}" for c in _COLUMNS.values())
    ]
    for label, figures in card["test"]["findings"].items():
        auc = _text(figures["auc"]) + _interval(figures["auc_interval"])
        lines.append(
            f"    {plain_name(label):19}{figures['positives']:6}  {auc:23}{card['thresholds'][label]['flagged']:8.3f}"
            + "".join(f"{_text(figures[column]):>7}" for column in _COLUMNS)
        )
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
