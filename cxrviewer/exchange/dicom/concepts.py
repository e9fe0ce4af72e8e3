"""The codes of the Structured Report: standard ones where they exist, and otherwise our own."""

import hashlib

import highdicom as hd
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from cxrviewer.analysis.findings import plain_name

OUR_SCHEME = "99CXRVIEWER"
_LONGEST_MEANING = 64

_FINDINGS = {
    "Atelectasis": Code("46621007", "SCT", "Atelectasis"),
    "Cardiomegaly": codes.SCT.Cardiomegaly,
    "Consolidation": Code("95436008", "SCT", "Lung consolidation"),
    "Edema": codes.SCT.PulmonaryEdema,
    "Effusion": codes.SCT.PleuralEffusion,
    "Emphysema": Code("87433001", "SCT", "Pulmonary emphysema"),
    "Fibrosis": Code("51615001", "SCT", "Fibrosis of lung"),
    "Hernia": Code("39839004", "SCT", "Diaphragmatic hernia"),
    "Infiltration": codes.DCM.Infiltrate,
    "Mass": codes.SCT.Mass,
    "Nodule": codes.SCT.Nodule,
    "Pneumonia": Code("233604007", "SCT", "Pneumonia"),
    "Pneumothorax": codes.SCT.Pneumothorax,
}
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


def finding_code(label: str) -> Code:
    """A pack may have labels of any length and spelling, and a code value has 16 characters."""
    value = hashlib.sha256(label.encode()).hexdigest()[:16].upper()
    return _FINDINGS.get(label) or Code(value, OUR_SCHEME, plain_name(label)[:_LONGEST_MEANING])


def band_code(band: str) -> Code:
    return Code(band.upper(), OUR_SCHEME, band.capitalize())


def sites(zone: str | None) -> list[hd.sr.FindingSite]:
    """Only a zone of one lung has a code. Where the patient's sides are in doubt, none is given."""
    side, _, level = (zone or "").partition(" ")
    return [hd.sr.FindingSite(_LEVELS[level], _SIDES[side])] if side in _SIDES and level in _LEVELS else []
