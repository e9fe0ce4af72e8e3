"""Values that are miswritten but have one meaning: decimal commas, and a VR that their tag cannot have."""

import re

from pydicom import Dataset
from pydicom.datadict import dictionary_has_tag, dictionary_VR
from pydicom.dataelem import RawDataElement
from pydicom.valuerep import STANDARD_VR

_COMMA_NUMBERS = re.compile(rb"(?: *[-+]?\d*(?:,\d*)?(?:[eE][-+]?\d+)?[ \0]*(?:\\|$))++")
_LONGEST_NUMBERS = 256
_READABLE_VRS = {None, *STANDARD_VR} - {"OB", "OW"}


def corrected(dataset: Dataset) -> Dataset:
    """A corrected copy of a data set that was just parsed, or the data set itself if nothing is wrong."""
    changes = {
        element.tag: change
        for element in dataset.values()
        if isinstance(element, RawDataElement) and (change := _corrected_element(element))
    }
    if not changes:
        return dataset
    result = Dataset({**dict(dataset.items()), **changes})
    is_implicit, is_little_endian = dataset.original_encoding
    result.set_original_encoding(is_implicit, is_little_endian, dataset.original_character_set)
    return result


def _corrected_element(element: RawDataElement) -> RawDataElement | None:
    value = element.value or b""
    has_comma = len(value) <= _LONGEST_NUMBERS and b"," in value
    if (element.VR in _READABLE_VRS and not has_comma) or not dictionary_has_tag(element.tag):
        return None
    proper_vr = dictionary_VR(element.tag)
    if has_comma and proper_vr in ("DS", "IS") and _COMMA_NUMBERS.fullmatch(value):
        return element._replace(VR=proper_vr, value=value.replace(b",", b"."))
    is_binary = element.VR in ("OB", "OW") and ("OB" in proper_vr or "OW" in proper_vr)
    return None if element.VR in _READABLE_VRS or is_binary else element._replace(VR=proper_vr)
