"""Every code is held against a source other than our own tables."""

import pytest
from pydicom.sr._concepts_dict import concepts as standard
from pydicom.sr.coding import Code

from cxrviewer.analysis.vocabulary import known_terms
from cxrviewer.exchange.dicom import concepts

# SNOMED CT concepts that DICOM's lists lack, or give another code for.
CHECKED_ELSEWHERE = {
    # The Human Phenotype Ontology's cross-references, release 2025-01-16.
    "46621007": "Atelectasis",
    "8186001": "Cardiomegaly",
    "87433001": "Pulmonary emphysema",
    "51615001": "Fibrosis of lung",
    "233604007": "Pneumonia",
    # A published FHIR value set of incidental findings on chest CT.
    "95436008": "Lung consolidation",
    "39839004": "Diaphragmatic hernia",
}


def all_codes():
    codes = [concepts.finding_code(term) for term in known_terms().values()]
    waiting = list(vars(concepts).values())
    for each in waiting:
        if isinstance(each, Code):
            codes.append(each)
        elif isinstance(each, tuple | dict) and each is not vars(concepts)["__builtins__"]:
            waiting += each.values() if isinstance(each, dict) else each
    return {code for code in codes if code.scheme_designator not in (concepts.OUR_SCHEME, "UCUM")}


@pytest.mark.parametrize("code", sorted(all_codes()), ids=lambda code: code.value)
def test_a_code_means_what_we_say(code):
    """pydicom's dictionary is generated from DICOM PS3.16."""
    entries = standard[code.scheme_designator].values()
    meanings = [entry[code.value][0] for entry in entries if code.value in entry]
    assert code.meaning in (meanings or [CHECKED_ELSEWHERE[code.value]])


def test_cardiomegaly_is_not_the_septal_foramen_that_dicoms_lists_give():
    assert concepts.finding_code(known_terms()["Cardiomegaly"]).value == "8186001"
