"""Taking a patient's names, IDs and dates out of free text."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from pathlib import PurePath

from cxrviewer.imaging import Metadata
from cxrviewer.review.reads.checklist import checklist

OLDEST_STATED_AGE = 89  # an age above this can single a patient out

_SHORT_ID = 5  # signs
_WORD = r"[^\W\d_]+"
_TITLE = r"\b(?:(?i:mrs|dr|prof)|[Mm]r|M[sx])\b\.?|\b(?:Miss|Sir|Herr|Frau|Mme)\b"
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|(?-i:May|MAY)|may(?=\W+\d{4})|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])"
)
_DAY, _YEAR = r"\d\d?(?:st|nd|rd|th)?", r"(?:19|20)\d\d"
_NO_UNIT = r"(?![.,]?\d| ?(?:[mc]m|px|m[lg]|[°%]))"
_DATE = re.compile(
    rf"(?<![\d.])(?:{_YEAR}[-/. ]\d\d?[-/. ]\d\d?|\d\d?[-/.] ?\d\d?[-/.] ?(?:{_YEAR}|\d\d)|\d\d?[-/.]{_YEAR})(?!\d)"
    rf"|(?<!\d){_DAY}(?: of |[-/. ]*){_MONTH}(?:[-/., ]*{_YEAR}|[-/]?\d\d(?!\d))?"
    rf"|\b{_MONTH}[-/. ]*(?:{_YEAR}|{_DAY}{_NO_UNIT}(?:,? {_YEAR})?)"
    rf"|(?:\d+年)?\d+月(?:\d+日)?|(?<![\d.]){_YEAR}(?:-\d\d)?{_NO_UNIT}",
    re.IGNORECASE,
)
_ANY_ID = re.compile(
    rf"[\w.+-]{{1,64}}@[\w-]+(?:\.[\w-]+)+|(?<![\d.])(?:\b[A-Za-z]{{1,4}}-?)?\d{{6,}}{_NO_UNIT}"
    r"|\d{3}[- ]\d{2,3}[- ]\d{4}"
)
_GREAT_AGE = re.compile(r"\b(?:9\d|1[01]\d)(?=[- ]?(?:y(?:ears?|rs?|/?o)?|[MF])\b)|(?<=aged )(?:9\d|1[01]\d)\b", re.I)
_REPORT_WORDS = (
    "no not non do so to of or in on at an as is be he are and the with without new other otherwise normal clear right "
    "left bilateral upper middle lower zone lobe tiny small moderate large mild severe long short high low possible "
    "probable chest radiograph film lateral pa ap heart lung lungs base apex soft bones tip test patient study mm cm"
)


class Redactor:
    """Replaces what names one patient by [name], [ID] or [date], and so any date, long number or titled name."""

    def __init__(self, names: Iterable[str], ids: Iterable[str]) -> None:
        words = {word for name in names for word in re.findall(_WORD, unicodedata.normalize("NFC", name))}
        self._names = {form for word in words if len(word) > 1 for form in _spellings(word)}
        # Scripts without spaces between words, in which one sign can be a name.
        self._unspaced = sorted(word for word in words if word[0] >= "\u0e00" and word.upper() == word.lower())
        signs = sorted((re.findall(r"[^\W_]", each) for each in ids), key=len, reverse=True)
        self._patterns = [
            *((_id_pattern(each), "[ID]") for each in signs if len(each) >= _SHORT_ID),
            (_ANY_ID, "[ID]"),
            (_DATE, "[date]"),
            *((_id_pattern(each), "[ID]") for each in signs if 0 < len(each) < _SHORT_ID),
            (_GREAT_AGE, f"[over {OLDEST_STATED_AGE}]"),
        ]

    @classmethod
    def of(cls, films: Iterable[tuple[Metadata, str]]) -> Redactor:
        """For the patient of these headers and file names. A file that names nobody is often named after them."""
        names, ids = [], []
        for metadata, file_name in films:
            names += [metadata.patient_name or PurePath(file_name).stem]
            ids += [metadata.patient_id, metadata.accession]
        return cls(names, ids)

    def __call__(self, text: str) -> str:
        text = unicodedata.normalize("NFC", text)
        for pattern, replacement in self._patterns:
            text = pattern.sub(replacement, text)
        for name in self._unspaced[::-1]:
            text = text.replace(name, "[name]")
        # A patient may be called No or Small, and "[name] pneumothorax" would say the opposite of what was signed.
        text = re.sub(rf"(?<!\[){_WORD}", lambda word: "[name]" if self._is_name(word) else word[0], text)
        return re.sub(r"(?:\b\w['\u2019])?\[name\](?:[ ,^'\u2019-]*(?:\w['\u2019])?\[name\])*", "[name]", text)

    def _is_name(self, word: re.Match[str]) -> bool:
        before, after = word.string[max(0, word.start() - 40) : word.start()], word.string[word.end() :][:40]
        known, capital = _folded(word[0]) in self._names, word[0][0].isupper()
        if re.search(rf"(?:{_TITLE}) *$", before):
            return known or (capital and _folded(word[0]) not in _report_words())
        if _folded(word[0]) not in _report_words():
            return known or (capital and bool(re.search(rf"(?:{_TITLE}) *[A-Z](?:{_WORD}|\.)?[ '-]$", before)))
        neighbours = [*re.findall(rf"({_WORD})[ ,^-]+$", before), *re.findall(rf"^[ ,^-]+({_WORD})", after)]
        beside_a_name = any(_folded(each) in self._names - _report_words() for each in neighbours)
        return known and capital and (beside_a_name or (word[0].istitle() and bool(re.search(r"\w $", before))))


def _id_pattern(signs: list[str]) -> re.Pattern[str]:
    """With any separators. A short number is an ID only where it stands alone, and is no measurement."""
    whole, spaced = "".join(signs), r"[\W_]?".join(signs)
    if len(signs) < _SHORT_ID:
        return re.compile(rf"(?<![\w./\[-]){whole if whole.isdigit() else spaced}(?![\w/-]){_NO_UNIT}", re.IGNORECASE)
    return re.compile(rf"\b{spaced}\b" if whole.isalpha() else rf"(?<!\d){spaced}(?!\d)", re.IGNORECASE)


def _folded(word: str) -> str:
    return "".join(sign for sign in unicodedata.normalize("NFKD", word.casefold()) if not unicodedata.combining(sign))


def _spellings(word: str) -> set[str]:
    written_out = word.casefold().translate(str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "o", "ł": "l"}))
    return {_folded(word), _folded(written_out)}


@cache
def _report_words() -> frozenset[str]:
    listed = (words for item in checklist().values() for words in (item.name, item.words, *item.positions))
    return frozenset(re.findall(_WORD, " ".join([_REPORT_WORDS, *listed]).casefold()))
