"""The sentences that a reader's findings put into each section of the report."""

from collections.abc import Mapping, Sequence
from typing import Literal

import msgspec

from cxrviewer.review.reads.checklist import REGIONS, Region
from cxrviewer.review.reads.observation import Observation

type SectionName = Literal["indication", "technique", "comparison", "findings", "impression", "addendum"]
SECTIONS: tuple[SectionName, ...] = ("indication", "technique", "comparison", "findings", "impression")
type Sentences = dict[str, str]
"""In the order of the report, each under what it is about: an observation's id, or a region that is normal."""

NORMAL = "normal"
_NORMAL_SENTENCES: dict[Region, tuple[str, str]] = {
    "mediastinum": (
        "The heart, mediastinum and hila are normal.",
        "The heart, mediastinum and hila are otherwise normal.",
    ),
    "lungs": ("The lungs are clear.", "The lungs are otherwise clear."),
    "pleura": ("No pleural effusion or pneumothorax.", "No other pleural abnormality."),
    "bones": ("The bones and soft tissues are normal.", "The bones and soft tissues are otherwise normal."),
}
_VIEW_NAMES = {"PA": "PA", "AP": "AP"} | dict.fromkeys(("LL", "RL", "LAT", "LATERAL"), "lateral")


class StudyFacts(msgspec.Struct, frozen=True, omit_defaults=True):
    """What the report says that comes from the files and the window, not from the reader's findings."""

    views: tuple[str, ...] = ()
    """`Metadata.view` of each image; empty where a file does not say."""
    indication: str = ""
    prior: str = ""
    """The date of the prior that the reader had on screen."""
    readings: dict[str, str] = {}
    """By the id of each mark of the read: a length or ratio as shown, and nothing for other marks."""


def technique(facts: StudyFacts) -> str:
    views = list(dict.fromkeys(_VIEW_NAMES[view] for view in facts.views if view in _VIEW_NAMES))
    if len(facts.views) < 2:
        text = " ".join([*views, "chest radiograph."])
    elif len(views) == len(facts.views):
        text = f"{' and '.join(views)} chest radiographs."
    else:
        text = f"{len(facts.views)} chest radiographs."
    return text[0].upper() + text[1:]


def comparison(facts: StudyFacts, observations: Sequence[Observation]) -> str:
    if facts.prior:
        return f"Chest radiograph of {facts.prior}."
    return "Earlier imaging." if any(each.change for each in observations) else "None."


def findings(observations: Sequence[Observation], rest_normal: bool, readings: Mapping[str, str]) -> Sentences:
    sentences: Sentences = {}
    unplaced = any(each.seen and each.item.region == "other" for each in observations)
    for region in REGIONS:
        here = [each for each in observations if each.item.region == region]
        sentences |= {each.id: each.sentence(readings.get(each.mark, "")) for each in here}
        if rest_normal and region in _NORMAL_SENTENCES and not unplaced:
            # "No pleural effusion or pneumothorax" must not repeat the reader's own "No pneumothorax".
            otherwise = any(each.seen or region == "pleura" for each in here)
            sentences[region] = _NORMAL_SENTENCES[region][otherwise]
    # Free text may be about any region, so none of them can be called clear.
    return sentences | ({NORMAL: "No other abnormality."} if rest_normal and unplaced else {})


def impression(observations: Sequence[Observation], rest_normal: bool, readings: Mapping[str, str]) -> Sentences:
    """Disease first, then devices and what has resolved. Old surgery is mentioned only when there is nothing else."""
    stated = [each for each in observations if each.certainty != "absent"]
    leading = [each for each in stated if each.item.region != "surgery"] or stated
    leading.sort(key=lambda each: (not each.seen, each.item.region == "devices"))
    sentences = {each.id: each.sentence(readings.get(each.mark, "")) for each in leading or observations}
    if not rest_normal:
        return sentences
    if not stated:
        return {NORMAL: "Normal chest radiograph."}
    diseased = any(each.seen and each.item.region not in ("devices", "surgery") for each in stated)
    return sentences if diseased else sentences | {NORMAL: "Otherwise normal."}


def addendum(signed: Sentences, now: Sentences) -> Sentences:
    """What has changed since the last signature."""
    sentences = {source: f"Withdrawn: {old}" for source, old in signed.items() if source not in now}
    for source, new in now.items():
        if source not in signed:
            sentences[source] = f"Added: {new}"
        elif signed[source] != new:
            sentences[source] = f'Corrected: {new} It was reported as "{signed[source].rstrip(".")}".'
    return sentences
