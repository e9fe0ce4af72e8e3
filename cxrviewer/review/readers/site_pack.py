"""A site's calibration as a model pack of its own, so that its name shows with every result."""

from datetime import date
from itertools import count
from pathlib import Path
from typing import Any

import msgspec

from cxrviewer.analysis.calibration_fitting import FEWEST_CASES
from cxrviewer.analysis.packs.loading import GRAPH, WEIGHTS, Pack
from cxrviewer.analysis.packs.saving import write_card
from cxrviewer.analysis.vocabulary import plain_name
from cxrviewer.errors import UserError
from cxrviewer.files import write_whole
from cxrviewer.review.readers.comparison import Accuracy
from cxrviewer.review.readers.site_calibration import FindingTrial, SiteProposal

TRIAL_HEADINGS = ("Finding", "Patients with, without", "Log loss", "Found", "False flags", "Outcome")
_FIGURES_OF_ANY_THRESHOLD = ("films", "mean_auc", "triage_auc")


def save_site_pack(pack: Pack, proposal: SiteProposal, folder: Path) -> Pack:
    """In a new folder under `folder`. Test figures that the new numbers outdate are replaced, or dropped."""
    if (card := proposal.card) is None:
        raise UserError("No finding is better for a calibration here.")
    changed = [trial for trial in proposal.trials if trial.is_better]
    test = {name: value for name, value in card.test.items() if name.startswith(_FIGURES_OF_ANY_THRESHOLD)}
    test["findings"] = card.test["findings"] | {
        trial.label: _figures(trial.flags[1], card.test["findings"][trial.label]) for trial in changed if trial.flags
    }
    scarce = {trial.label: (trial.positives, trial.negatives) for trial in proposal.trials if trial.loss is None}
    kept = [trial.label for trial in proposal.trials if not trial.is_better]
    calibration = msgspec.structs.replace(card.calibration, films=proposal.studies, too_few=scarce, kept=kept)
    names = ", ".join(plain_name(trial.label) for trial in changed)
    description = (
        f"The pack {pack.id}, calibrated at this site on {date.today()} for {names}. "
        "The figures of their flags are cross-validated on the site's studies"
    )
    id = next(name for n in count(1) if not (folder / (name := f"{pack.id.partition('-site')[0]}-site{n}")).exists())
    try:
        (folder / id).mkdir(parents=True)
    except OSError as error:
        raise UserError(f"{folder} cannot be written: {error.strerror}.") from error
    for name in (WEIGHTS, GRAPH):
        write_whole(folder / id / name, pack.read(name))
    changes = {"id": id, "description": description, "calibration": calibration, "test": test, "radiologists": {}}
    return write_card(msgspec.to_builtins(card) | changes, folder / id)


def _figures(flags: Accuracy, before: dict[str, Any]) -> dict[str, Any]:
    found, spared = flags.sensitivity, flags.specificity
    raised = found.count + spared.total - spared.count
    return {
        "auc": before["auc"],
        "auc_interval": before["auc_interval"],
        "positives": found.total,
        "sensitivity": found.value,
        "specificity": spared.value,
        "ppv": found.count / raised if raised >= FEWEST_CASES else None,
    }


def trial_row(trial: FindingTrial) -> list[str]:
    """Under TRIAL_HEADINGS."""
    start = [plain_name(trial.label), f"{trial.positives}, {trial.negatives}"]
    if trial.loss is None or trial.flags is None:
        lacking = {"with": FEWEST_CASES - trial.positives, "without": FEWEST_CASES - trial.negatives}
        needs = " and ".join(f"{number} more {kind} it" for kind, number in lacking.items() if number > 0)
        return [*start, "", "", "", f"Needs {needs}"]
    found, spared = zip(*((each.sensitivity, each.specificity) for each in trial.flags), strict=True)
    outcome = "New chances and threshold" if trial.moves_threshold else "New chances"
    return [
        *start,
        "{:.3f} → {:.3f}".format(*trial.loss),
        f"{found[0].count} → {found[1].count} of {found[0].total}",
        f"{spared[0].total - spared[0].count} → {spared[1].total - spared[1].count} of {spared[0].total}",
        outcome if trial.is_better else "Stays: not clearly better",
    ]
