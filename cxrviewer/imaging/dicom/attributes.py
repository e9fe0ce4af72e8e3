"""Reading attributes so that an empty or malformed one counts as absent."""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, Sequence
from pydicom.multival import MultiValue
from pydicom.tag import Tag

type Key = str | tuple[int, int]

_tag = cache(Tag)  # looking a keyword up costs more than reading its value


def values(dataset: Dataset, key: Key) -> list[Any]:
    """An attribute's values, as a list however many there are."""
    if (tag := _tag(key)) not in dataset.keys():  # noqa: SIM118 (far quicker, and most are absent)
        return []
    try:
        element = dataset[tag]
    except Exception:  # pydicom converts a value on first use, and raises whatever the conversion does
        return []
    if element.value is None:
        return []
    return list(element.value) if isinstance(element.value, MultiValue | Sequence | list) else [element.value]


def items(dataset: Dataset, key: Key) -> list[Dataset]:
    return [item for item in values(dataset, key) if isinstance(item, Dataset)]


def printable(value: object) -> str:
    """One line, without control characters."""
    line = str(value)
    if not line.isprintable():
        line = "".join(character if character.isprintable() else " " for character in line)
    return " ".join(line.split())


def texts(dataset: Dataset, key: Key) -> list[str]:
    return [printable(value) for value in values(dataset, key) if not isinstance(value, bytes | Dataset)]


def text(dataset: Dataset, key: Key) -> str:
    return "\\".join(texts(dataset, key))


def code(dataset: Dataset, key: Key) -> str:
    """A code string, in upper case."""
    return text(dataset, key).upper()


def numbers(dataset: Dataset, key: Key) -> list[float]:
    """Each value in its place: NaN stands for one that is no number, or too large to be meant."""
    return [_number(value) for value in values(dataset, key)]


def number(dataset: Dataset, key: Key) -> float | None:
    return next((value for value in numbers(dataset, key)[:1] if not math.isnan(value)), None)


def integers(dataset: Dataset, key: Key) -> list[int]:
    found = numbers(dataset, key)
    return [] if any(map(math.isnan, found)) else [int(value) for value in found]


def integer(dataset: Dataset, key: Key) -> int | None:
    return next(iter(integers(dataset, key)), None)


def words(dataset: Dataset, key: Key) -> NDArray[np.uint16]:
    """Binary data as little-endian 16-bit words, whether it was written as OW, OB or US (PS3.5 7.3)."""
    found = values(dataset, key)
    if not found or not isinstance(found[0], bytes):
        return np.array([value & 0xFFFF for value in found if isinstance(value, int)], "<u2")
    swapped = dataset.original_encoding[1] is False and dataset[key].VR != "OB"
    return np.frombuffer(found[0] + bytes(len(found[0]) % 2), ">u2" if swapped else "<u2").astype("<u2")


def as_16_bit(value: int, signed: bool) -> int:
    """Writers confuse US and SS, so the 16 bits are read in the way that their context demands."""
    value &= 0xFFFF
    return value - 0x10000 if signed and value >= 0x8000 else value


def _number(value: Any) -> float:
    try:
        result = float(value)
    except TypeError, ValueError:
        return math.nan
    return result if abs(result) < 1e15 else math.nan
