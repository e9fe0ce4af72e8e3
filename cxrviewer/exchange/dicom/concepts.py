"""The table of the codes in our objects: standard ones where they exist, and otherwise our own.

A finding's code comes with its pack, from `resources/findings.toml`. A test holds both against the standard's lists.
"""

import hashlib

from pydicom.sr.coding import Code

from cxrviewer.analysis.vocabulary import Term

OUR_SCHEME = "99CXRVIEWER"
_LONGEST_MEANING = 64

IMAGING_REPORT = Code("18748-4", "LN", "Diagnostic Imaging Report")
RADIOGRAPHY = Code("43468-8", "LN", "XR unspecified body region")
DEVICE = Code("121007", "DCM", "Device")
PERSON = Code("121006", "DCM", "Person")
COMMENT = Code("121106", "DCM", "Comment")
PROBABILITY = Code("122157", "DCM", "Probability")
ABSENT = Code("272519000", "SCT", "Absent")
LATERALITY = Code("272741003", "SCT", "Laterality")
RATIO = Code("CTR", OUR_SCHEME, "Cardiothoracic ratio")
BAND = Code("BAND", OUR_SCHEME, "Model's assessment")
CERTAINTY = Code("CERTAINTY", OUR_SCHEME, "Reader's certainty")
CHANGE = Code("CHANGE", OUR_SCHEME, "Change since the prior")
SECTIONS = {  # the heading, and the text under it
    "indication": (
        Code("18785-6", "LN", "Indications for Procedure"),
        Code("121109", "DCM", "Indications for Procedure"),
    ),
    "technique": (
        Code("55111-9", "LN", "Current Procedure Descriptions"),
        Code("121065", "DCM", "Procedure Description"),
    ),
    "comparison": (
        Code("55114-3", "LN", "Prior Procedure Descriptions"),
        Code("121065", "DCM", "Procedure Description"),
    ),
    "findings": (Code("59776-5", "LN", "Findings"), Code("121071", "DCM", "Finding")),
    "impression": (Code("19005-8", "LN", "Impressions"), Code("121073", "DCM", "Impression")),
    "addendum": (Code("55107-7", "LN", "Addendum"), Code("121078", "DCM", "Addendum")),
}
SIDES = {
    "right": Code("24028007", "SCT", "Right"),
    "left": Code("7771000", "SCT", "Left"),
    "bilateral": Code("51440002", "SCT", "Bilateral"),
}
SITES = {
    "upper zone": Code("281392002", "SCT", "Upper zone of lung"),
    "middle zone": Code("281393007", "SCT", "Middle zone of lung"),
    "lower zone": Code("281394001", "SCT", "Lower zone of lung"),
    "apical": Code("86598002", "SCT", "Apex of Lung"),
    "upper lobe": Code("45653009", "SCT", "Upper lobe of lung"),
    "lower lobe": Code("90572001", "SCT", "Lower lobe of lung"),
}
MEASURED = {
    "length": Code("410668003", "SCT", "Length"),
    "angle": Code("110859", "DCM", "Angle"),
    "ellipse": Code("42798000", "SCT", "Area"),
    "ctr": RATIO,
}
UNITS = {
    "%": Code("%", "UCUM", "Percent"),
    "ratio": Code("{ratio}", "UCUM", "ratio"),
    "°": Code("deg", "UCUM", "degrees"),
    "mm": Code("mm", "UCUM", "mm"),
    "mm²": Code("mm2", "UCUM", "square millimeter"),
    "px": Code("{pixels}", "UCUM", "pixels"),
    "px²": Code("{pixels}", "UCUM", "pixels"),
}
DEIDENTIFICATION = (
    Code("113100", "DCM", "Basic Application Confidentiality Profile"),
    Code("113101", "DCM", "Clean Pixel Data Option"),
    Code("113103", "DCM", "Clean Graphics Option"),
    Code("113104", "DCM", "Clean Structured Content Option"),
    Code("113108", "DCM", "Retain Patient Characteristics Option"),
)


def finding_code(term: Term) -> Code:
    """A pack may have labels of any length and spelling, and a code value has 16 characters."""
    if term.code:
        return Code(term.code.value, term.code.scheme, term.code.meaning)
    return Code(hashlib.sha256(term.label.encode()).hexdigest()[:16].upper(), OUR_SCHEME, term.name[:_LONGEST_MEANING])


def word_code(word: str) -> Code:
    """For a band, a certainty or a change."""
    return Code(word.upper(), OUR_SCHEME, word.capitalize())
