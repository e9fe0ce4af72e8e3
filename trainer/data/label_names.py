"""The findings that data sets label."""

from cxrviewer.analysis.vocabulary import known_terms

FINDINGS = tuple(known_terms())
"""All that a pack may be trained for."""
OPACITY = "Lung_Opacity"
NIH_FINDINGS = (
    "Atelectasis", "Cardiomegaly", "Consolidation", "Edema", "Effusion", "Emphysema", "Fibrosis", "Hernia",
    "Infiltration", "Mass", "Nodule", "Pleural_Thickening", "Pneumonia", "Pneumothorax",
)  # fmt: skip
"""The labels of NIH ChestX-ray14, in which a finding that is not named is absent."""
