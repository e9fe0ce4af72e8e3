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
HEART_FINDINGS = frozenset({"Cardiomegaly"})
TRIAGE_CLASSES = ("normal", "lung", "heart")


def plain_name(label: str) -> str:
    return label.replace("_", " ").capitalize()
