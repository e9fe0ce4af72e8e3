"""The models' answers in words, the same in the window, the terminal and reports."""

from cxrviewer.analysis.packs.loading import Pack
from cxrviewer.analysis.results import Analysis, Finding, percent

FORCED = "Analysed on request although declined, so the scores may mean nothing."
AP_CAVEAT = "an AP view magnifies the heart"


def summary(analysis: Analysis) -> str:
    """One line. Flags come before triage, so that it never hides a finding, and it never says "normal"."""
    if analysis.declined:
        return "Declined, analysed anyway" if analysis.findings else "Not analysed"
    organs = {finding.term.organ for finding in analysis.flags}
    if len(organs) == 2:
        return "Lung and heart findings flagged"
    if organs:
        return f"{organs.pop().capitalize()} finding{'s' * (len(analysis.flags) > 1)} flagged"
    return f"No flag; {percent(analysis.abnormal)} chance that it is abnormal"


def no_flag_warning(pack: Pack) -> str:
    caught = pack.card.radiologists.get("Abnormal films", {}).get("share_flagged") or pack.card.test.get(
        "abnormal_films_flagged"
    )
    measured = "" if caught is None else f" In testing, {1 - caught:.0%} of abnormal films had none."
    return f"No flag does not mean normal.{measured}"


def cautions(analysis: Analysis) -> list[str]:
    """Everything that qualifies the result."""
    if not analysis.declined:
        return list(analysis.notices)
    return [analysis.declined, FORCED] if analysis.findings else [analysis.declined]


def ratio_text(ratio: float, ap: bool) -> str:
    return f"CTR {ratio:.2f}" + (f" ({AP_CAVEAT})" if ap else "")


def explanation(finding: Finding, pack: Pack) -> str:
    """What a bar means, by how this model did on its test films."""
    level = pack.card.thresholds[finding.label].flagged
    sentence = f"{finding.name}: {finding.percent}, {finding.band}. Flags start at {level:.0%}."
    if finding.flagged_from < level:
        sentence += " This one is flagged below that, as the likeliest finding on a film that looks abnormal."
    figures = pack.card.test["findings"][finding.label]
    if None in (figures["sensitivity"], figures["specificity"]):
        return f"{sentence} The test films were too few to say how far to trust that."
    right = (
        "came too seldom for a PPV" if figures["ppv"] is None else f"was right {figures['ppv']:.0%} of the time (PPV)"
    )
    return (
        f"{sentence} In testing, a flag caught {figures['sensitivity']:.0%} of {figures['positives']} cases "
        f"(sensitivity), spared {figures['specificity']:.0%} of other films (specificity), and {right}."
    )
