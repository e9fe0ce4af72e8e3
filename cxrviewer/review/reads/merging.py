"""Bringing a text up to date with its composed sentences, without losing a word of the reader's."""

import re
from collections.abc import Mapping
from difflib import SequenceMatcher, get_close_matches

_WORDS = re.compile(r"\w+|\W")


def find_sentence(text: str, sentence: str) -> re.Match[str] | None:
    """Only a whole sentence counts: "Nodule." is not found in "No Nodule."."""
    return re.search(rf"(?:^|(?<=[.!?)-] )){re.escape(sentence)}(?=\s|$)", text, re.MULTILINE)


def own_words(text: str, composed: Mapping[str, str]) -> str:
    """What is left of the text without the composed sentences."""
    for sentence in composed.values():
        if found := find_sentence(text, sentence):
            text = _without(text, found)
    return text.strip()


def merge(text: str, before: Mapping[str, str], after: Mapping[str, str]) -> tuple[str, list[str]]:
    """The text with `after` in place of `before`, and the reader's lines that may now be out of date.

    Both map what a sentence is about to the sentence, in the order of the report.
    """
    if before == after:
        return text, []
    if text.strip() == "\n".join(before.values()):
        return "\n".join(after.values()), []
    doubtful = []
    missing = [source for source in after if source not in before]
    for source, old in before.items():
        new = after.get(source)
        if new == old:
            continue
        if found := find_sentence(text, old):
            text = text[: found.start()] + new + text[found.end() :] if new else _without(text, found)
            continue
        lines = list(
            filter(str.strip, own_words(text, {**before, **{f"+{k}": v for k, v in after.items()}}).split("\n"))
        )
        closest = get_close_matches(old, lines, 1, 0.5)
        if new and closest and (patched := _patched(closest[0], old, new)):
            text = text.replace(closest[0], patched, 1)
        else:
            doubtful += closest or lines
            missing += [source] if new else []
    order = list(after)
    for source in sorted(missing, key=order.index):
        following = (after[each] for each in order[order.index(source) + 1 :] if each not in missing)
        if found := next(filter(None, (find_sentence(text, sentence) for sentence in following)), None):
            text = f"{text[: found.start()]}{after[source]}\n{text[found.start() :]}"
        else:
            text = f"{text.rstrip()}\n{after[source]}".lstrip()
    return text, doubtful


def _without(text: str, found: re.Match[str]) -> str:
    head, tail = text[: found.start()], text[found.end() :]
    if not tail:
        return head.rstrip()
    return head + tail[1:] if tail[0] == " " or head[-1:] in ("", "\n") else head.rstrip(" ") + tail


def _patched(line: str, old: str, new: str) -> str | None:
    """The reader's rewording with words swapped as they were in the composed sentence, if that is all it takes."""
    olds, news, words = (_WORDS.findall(text) for text in (old, new, line))
    for change, start, end, new_start, new_end in SequenceMatcher(None, olds, news, autojunk=False).get_opcodes():
        if change == "equal":
            continue
        if (end - start, new_end - new_start) != (1, 1) or words.count(olds[start]) != 1:
            return None
        words[words.index(olds[start])] = news[new_start]
    return "".join(words)
