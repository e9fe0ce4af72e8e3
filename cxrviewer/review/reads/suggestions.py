"""From a few typed letters, such as "sm r eff", to whole observations."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from cxrviewer.review.reads.checklist import ChecklistItem, checklist, words_of
from cxrviewer.review.reads.observation import SIZES, Change, LungZone, Observation, choices

_SIDES = {"r": "right", "l": "left", "b": "bilateral"}
_LEVELS = {"u": "upper", "m": "middle", "l": "lower"}
_SPELLINGS = {
    "side": {"right": "r rt", "left": "l lt", "bilateral": "b bil bilat both"},
    "zone": dict.fromkeys(choices(LungZone)[1:], "")
    | {"upper zone": "upper", "middle zone": "mid middle", "lower zone": "lower", "apical": "apex", "basal": "base"},
    "size": dict.fromkeys(SIZES, "") | {"small": "sm", "moderate": "mod", "large": "lg", "severe": "sev"},
    "certainty": {"probable": "prob likely", "possible": "poss ?", "absent": "no"},
    "change": dict.fromkeys(choices(Change)[1:], "")
    | {"increased": "worse larger", "unchanged": "same stable", "decreased": "better smaller improved"},
}
_QUALIFIERS = {
    spelling: {field: value}
    for field, values in _SPELLINGS.items()
    for value, others in values.items()
    for spelling in (value, *others.split())
} | {
    f"{s}{v}{part[0]}": {"side": side, "zone": f"{level} {part}"}
    for s, side in _SIDES.items()
    for v, level in _LEVELS.items()
    for part in ("zone", "lobe")
}
_LENGTH = re.compile(r"(\d+(?:[.,]\d+)?) ?([mc]m)\b")
_TOKEN = re.compile(rf"(?:upper|middle|lower) (?:zone|lobe)\b|{_LENGTH.pattern}|\w+|[#?]")


def suggest(typed: str) -> list[Observation]:
    """What the words may mean, the likeliest first. Last come the words themselves, as free text."""
    tokens = _tokens(typed)
    readings = (each for item in checklist().values() for each in _readings(item, tokens))
    ranked = sorted(readings, key=lambda each: (each[0], len(each[1].name.split()) if tokens else 0))
    own_words = Observation.free_text(typed)
    return [observation for _, observation in ranked] + [own_words] * bool(own_words.name)


def suggest_for(start: Observation, typed: str) -> list[Observation]:
    """Suggestions in place of `start`, keeping what was not typed anew. Words that only qualify it come first."""
    tokens = _tokens(typed)
    own = [each for _, each in sorted(_readings(start.item, tokens), key=lambda x: x[0])] if start.name else []
    others = [each for each in suggest(typed) if not (own and start.key and each.key == start.key)]
    return [_over(start, each) for each in (*(replace(each, name=start.name) for each in own), *others)]


def _over(start: Observation, typed: Observation) -> Observation:
    item, blank = typed.item, Observation("", "", "")
    same = typed.key == start.key
    fields = {"side": item.sided, "zone": item.takes_zone_from_film or (same and item.zoned), "position": same}
    kept = (name for name in typed.__struct_fields__[3:] if fields.get(name, True))
    unsaid = {name: getattr(start, name) for name in kept if getattr(typed, name) == getattr(blank, name)}
    return replace(typed, id=start.id, **unsaid)


def _tokens(typed: str) -> list[str]:
    return [match[0] for match in _TOKEN.finditer(" ".join(typed.casefold().split()))]


def _readings(item: ChecklistItem, tokens: list[str]) -> Iterator[tuple[int, Observation]]:
    """Each way in which all the tokens describe the item, with a cost that is low for a plain match of its name."""
    fields: dict[str, str] = {}
    wanted = []
    for token in tokens:
        length = _LENGTH.fullmatch(token)
        meant = {"size": f"{length[1]} {length[2]}"} if length else _QUALIFIERS.get(token, {})
        fits = (item.sided or "side" not in meant) and (item.zoned or "zone" not in meant)
        if meant and fits and not fields.keys() & meant.keys():
            fields |= meant
        else:
            wanted.append(token)
    name, others = words_of(item.name), words_of(item.words)
    for position in ("", *item.positions) if wanted else ("",):
        costs = [_cost(token, name, others, words_of(position)) for token in wanted]
        if None not in costs:
            exact = bool(wanted) and wanted == name[-len(wanted) :]
            cost = sum(filter(None, costs)) + bool(position) - exact
            yield cost, replace(Observation.of(item.key), position=position, **fields)


def _cost(token: str, name: list[str], others: list[str], position: list[str]) -> int | None:
    for cost, words in ((0, name), (2, others), (6, position)):
        if any(word.startswith(token) for word in words):
            return cost
    # "svc" for the superior vena cava.
    return 6 if len(token) > 1 and token in "".join(word[0] for word in position) else None
