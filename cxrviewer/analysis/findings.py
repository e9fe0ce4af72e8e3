"""The names of what the models look for."""

NIH_FINDINGS = (
    "Atelectasis",
    "Cardiomegaly",
    "Consolidation",
    "Edema",
    "Effusion",
    "Emphysema",
    "Fibrosis",
    "Hernia",
    "Infiltration",
    "Mass",
    "Nodule",
    "Pleural_Thickening",
    "Pneumonia",
    "Pneumothorax",
)
FINDINGS = (*NIH_FINDINGS, "Aortic_Enlargement", "Enlarged_Cardiomediastinum")
"""All that a pack may be trained for. The last two come from VinDr-CXR and CheXpert."""
HEART_FINDINGS = frozenset({"Cardiomegaly", "Aortic_Enlargement", "Enlarged_Cardiomediastinum"})
TRIAGE_CLASSES = ("normal", "lung", "heart")


def plain_name(label: str) -> str:
    return label.replace("_", " ").capitalize()
