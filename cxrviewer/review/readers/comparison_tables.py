"""The comparison's figures as the rows that are shown."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from cxrviewer.analysis.vocabulary import plain_name
from cxrviewer.review.readers.comparison import Comparison
from cxrviewer.review.readers.proportions import Proportion, RocCurve
from cxrviewer.review.readers.reader_panel import CONSENSUS, MODEL, ReaderPanel

type Rows = list[list[object]]

ACCURACY_HEADINGS = ("Finding", "Reader", "Sensitivity", "Specificity", "Not stated")
AGREEMENT_HEADINGS = ("Finding", "First", "Second", "Agree", "Kappa", "Both", "Only first", "Only second", "Neither")
EFFECT_HEADINGS = (
    "Finding", "Reader", "Right without the model", "Right with it", "Talked into", "Talked out of", "Median time",
)  # fmt: skip
THRESHOLD_HEADINGS = ("Flag from", "Found", "Missed", "False flags", "Sensitivity", "Specificity")
_THRESHOLDS = (0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 0.9)


@dataclass(frozen=True)
class Question:
    """What the user has chosen to see."""

    reference: str
    labels: Iterable[str]
    unaided: bool = False


def overview(panel: ReaderPanel) -> str:
    model = f" and the model {panel.model}" if panel.model else ""
    return f"{len(panel.cases)} studies; {len(panel.people)} {'reader' if len(panel.people) == 1 else 'readers'}{model}"


def cautions(panel: ReaderPanel, reference: str, is_analysing: bool) -> str:
    lines = {
        f"{panel.held_back} studies are left out until their blind read is signed.": panel.held_back,
        f"{panel.unplaced} reads by others are of studies that are left out, or not on the worklist.": panel.unplaced,
        "Films are still being analysed, so studies may be missing.": is_analysing,
        "The consensus comes from these same readers, which flatters them.": reference == CONSENSUS,
        "This reader saw the model before signing, which flatters the model.": any(
            (reading := case.people.get(reference)) and reading.shown is not None for case in panel.cases
        ),
    }
    return " ".join(line for line, applies in lines.items() if applies)


def accuracy_rows(comparison: Comparison, question: Question) -> Rows:
    return [
        [plain_name(label), name, each.sensitivity, each.specificity, _unstated(each.unstated)]
        for label in question.labels
        for name, each in comparison.accuracies(question.reference, label, question.unaided).items()
    ]


def agreement_rows(comparison: Comparison, question: Question) -> Rows:
    return [
        [
            plain_name(label),
            *pair,
            Proportion(each.both + each.neither, sum(vars(each).values())),
            "n/a" if each.kappa is None else f"{each.kappa:.2f}",
            *vars(each).values(),
        ]
        for label in question.labels
        for pair, each in comparison.agreements(label, question.unaided).items()
    ]


def effect_rows(comparison: Comparison, question: Question) -> Rows:
    return [
        [
            plain_name(label),
            name,
            each.unaided.correct,
            each.aided.correct,
            each.talked_into,
            each.talked_out_of,
            "{:.0f} s, then {:.0f} s".format(*each.seconds) if each.seconds else "",
        ]
        for label in question.labels
        for name, each in comparison.model_effects(question.reference, label).items()
    ]


def threshold_rows(comparison: Comparison, reference: str, label: str) -> Rows:
    """The model's own flags, then what other thresholds on its chance would have done."""
    truth, chances = comparison.scored(reference, label)
    if not len(truth):
        return []
    own = comparison.accuracies(reference, label)[MODEL]
    choices = {"As it flags now": (own.sensitivity, own.specificity)} | {
        f"{100 * level:g}%": (Proportion.of(chances[truth] >= level), Proportion.of(chances[~truth] < level))
        for level in _THRESHOLDS
    }
    return [
        [name, found.count, found.total - found.count, spared.total - spared.count, found, spared]
        for name, (found, spared) in choices.items()
    ]


def curve_text(comparison: Comparison, reference: str, label: str) -> str:
    truth, chances = comparison.scored(reference, label)
    if (curve := RocCurve.of(truth, chances)) is None:
        return f"{plain_name(label)}: a curve needs the model's answer for studies with the finding, and without."
    interval = (
        " ({:.2f} to {:.2f})".format(*curve.area_interval) if curve.area_interval else " (no interval: few cases)"
    )
    expected = f"The model expected {np.sum(chances):.1f} cases, and there were {curve.positives} among {len(truth)}."
    return f"{plain_name(label)}: AUC {curve.area:.2f}{interval}. {expected}"


def _unstated(cases: Proportion) -> str:
    return f"{cases.total}, of which {cases.count} have it" if cases.total else ""
