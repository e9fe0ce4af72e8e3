"""Which labels a signed report makes present or absent. What it does not say stays unknown."""

from collections.abc import Callable, Iterable
from functools import cache, partial

from cxrviewer.review.reads.checklist import ChecklistItem, checklist, item_for, words_of
from cxrviewer.review.reads.merging import find_sentence, own_words
from cxrviewer.review.reads.reader_report import ReaderReport
from cxrviewer.review.reads.sentences import NORMAL, SectionName

_STATING: tuple[SectionName, ...] = ("findings", "impression", "addendum")
_VAGUE = frozenset({"pleural", "pulmonary", "or", "the", "under", "low", "lung", "change", "old", "multiple", "wall"})


def labels_of(report: ReaderReport, labels: Iterable[str]) -> dict[str, bool | None]:
    """True for present, False for absent and None for unknown."""
    doubted, calls_normal = _doubted(report), cache(partial(_calls_normal, report))
    return {label: _label(report, label, doubted, calls_normal) for label in labels}


def is_normal(report: ReaderReport) -> bool | None:
    """Whether the film shows no disease. Devices and old surgery alone leave that unknown, as do the reader's words."""
    seen = [each for each in report.observations if each.seen]
    if any(
        each.key and each.certainty != "possible" and each.item.region not in ("devices", "surgery") for each in seen
    ):
        return False
    if report.assumed_absent and not seen and report.amends is None:
        return True
    if seen or _own_text(report) or not report.rest_normal:
        return None
    return all(_calls_normal(report, region) for region in ("mediastinum", "lungs", "pleura", "bones")) or None


def _label(report: ReaderReport, label: str, doubted: set[str], calls_normal: Callable[[str], bool]) -> bool | None:
    own = [each for each in report.observations if each.key == label]
    if seen := [each for each in own if each.seen]:
        return any(each.certainty != "possible" for each in seen) or None
    if label in report.rejected or any(not (each.side or each.zone or each.size) for each in own):
        return False
    if label in report.assumed_absent and report.amends is None:
        return False
    if label in doubted:
        return None
    return False if label in report.assumed_absent or calls_normal(item_for(label).region) else None


def _calls_normal(report: ReaderReport, region: str) -> bool:
    """The sentence that says so must still stand in the text: the reader may have deleted it."""
    if not report.rest_normal:
        return False
    if report.amends is not None and NORMAL not in report.amends:
        return _stands(report, "addendum", NORMAL)
    if report.amends is not None and not any(map(report.composed.get("findings", {}).get, (NORMAL, "lungs"))):
        return True  # an earlier addendum said so
    regions = ("mediastinum", "lungs", "pleura", "bones") if region == "other" else (region,)
    return _stands(report, "findings", NORMAL) or all(_stands(report, "findings", each) for each in regions)


def _stands(report: ReaderReport, section: SectionName, source: str) -> bool:
    sentence = report.composed.get(section, {}).get(source)
    return bool(sentence and find_sentence(report.section(section), sentence))


def _own_text(report: ReaderReport) -> str:
    typed = [own_words(report.section(name), report.composed.get(name, {})) for name in _STATING]
    return " ".join([*typed, *report.earlier_addenda]).strip()


def _doubted(report: ReaderReport) -> set[str]:
    """Labels that another finding may amount to, or that the reader's own words touch on."""
    seen = [each for each in report.observations if each.seen]
    free = [_own_text(report), *(each.comment for each in report.observations), *(x.name for x in seen if not x.key)]
    stems = {_stem(word) for word in words_of(" ".join(free)) if word not in _VAGUE}
    named = [item for item, own in _checklist_stems() if not stems.isdisjoint(own)] if stems else []
    return {label for item in (*named, *(each.item for each in seen)) for label in (item.key, *item.may_be)}


@cache
def _checklist_stems() -> list[tuple[ChecklistItem, set[str]]]:
    return [(item, set(map(_stem, words_of(f"{item.name} {item.words}")))) for item in checklist().values()]


def _stem(word: str) -> str:
    return word.removesuffix("es").removesuffix("s").removesuffix("e")[:8]
