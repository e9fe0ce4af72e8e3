"""The codes of the Structured Report: standard ones where they exist, and otherwise our own."""

import hashlib

import highdicom as hd
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from cxrviewer.analysis.maps.zones import Zone
from cxrviewer.analysis.vocabulary import Term

OUR_SCHEME = "99CXRVIEWER"
_LONGEST_MEANING = 64

_SIDES = {"right": codes.SCT.Right, "left": codes.SCT.Left}
_LEVELS = {"upper": codes.SCT.UpperZoneOfLung, "middle": codes.SCT.MiddleZoneOfLung, "lower": codes.SCT.LowerZoneOfLung}

RATIO = Code("CTR", OUR_SCHEME, "Cardiothoracic ratio")
BAND = Code("BAND", OUR_SCHEME, "Model's assessment")
UNITS = {
    "%": codes.UCUM.Percent,
    "ratio": Code("{ratio}", "UCUM", "ratio"),
    "°": Code("deg", "UCUM", "degrees"),
    "mm": Code("mm", "UCUM", "mm"),
    "mm²": Code("mm2", "UCUM", "square millimeter"),
    "px": Code("{pixels}", "UCUM", "pixels"),
    "px²": Code("{pixels}", "UCUM", "pixels"),
}


def finding_code(term: Term) -> Code:
    """A pack may have labels of any length and spelling, and a code value has 16 characters."""
    if term.code:
        return Code(term.code.value, term.code.scheme, term.code.meaning)
    return Code(hashlib.sha256(term.label.encode()).hexdigest()[:16].upper(), OUR_SCHEME, term.name[:_LONGEST_MEANING])


def band_code(band: str) -> Code:
    return Code(band.upper(), OUR_SCHEME, band.capitalize())


def sites(zone: Zone | None) -> list[hd.sr.FindingSite]:
    """Only a zone of one lung has a code. Where the patient's sides are in doubt, none is given."""
    if zone is None or zone.of_image or zone.level is None or zone.side not in _SIDES:
        return []
    return [hd.sr.FindingSite(_LEVELS[zone.level], _SIDES[zone.side])]
