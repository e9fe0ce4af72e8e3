"""Why a film is declined, and what qualifies the result for one that is not."""

from cxrviewer.analysis.gate import REASONS, GateVerdict
from cxrviewer.analysis.maps.anatomy import Anatomy
from cxrviewer.analysis.packs.card import FindingsCard
from cxrviewer.analysis.vocabulary import usual_labels
from cxrviewer.imaging import Metadata

ADULT_AGE = 16
SMALLEST_SIDE = 128
SMALL_CHEST = 0.55
OTHER_MODALITIES = {
    "CT": "a CT image",
    "MR": "an MR image",
    "US": "an ultrasound image",
    "NM": "a nuclear medicine image",
    "PT": "a PET image",
    "MG": "a mammogram",
}


def reason_to_decline(verdict: GateVerdict, metadata: Metadata, width: int, height: int) -> str | None:
    if metadata.modality in OTHER_MODALITIES:
        return f"The file says that this is {OTHER_MODALITIES[metadata.modality]}, not a chest radiograph."
    if metadata.for_processing:
        return "This is raw detector data (For Processing), not a finished film."
    if min(width, height) < SMALLEST_SIDE:
        return f"The image is under {SMALLEST_SIDE} pixels across: too small to read."
    if verdict.kind == "frontal" and verdict.chest.region[2] * width < SMALLEST_SIDE * 0.75:
        return "The chest fills too few pixels of this picture to be read."
    return REASONS.get(verdict.kind)


def tag_says_mirrored(verdict: GateVerdict, metadata: Metadata) -> bool:
    """Whether Patient Orientation puts the patient's right on the right of the upright image."""
    if metadata.orientation is None:
        return False
    turns = verdict.chest.turns
    return metadata.orientation[turns % 2].startswith("R" if turns in (0, 3) else "L")


def notices_for(
    verdict: GateVerdict, metadata: Metadata, anatomy: Anatomy | None, card: FindingsCard, is_dark: bool
) -> tuple[str, ...]:
    age, traits, terms = metadata.age_years, verdict.traits, card.findings
    notices = {
        f"This model looks only for: {', '.join(term.name for term in terms)}.": (
            not {term.label for term in terms} >= set(usual_labels())
        ),
        "This model reads the whole picture, of which the chest is a small part. Use a bundled model.": (
            card.preprocessing != "chest-square" and min(verdict.chest.region[2:]) < SMALL_CHEST
        ),
        "The film is rotated. It was analysed upright.": verdict.chest.turns != 0,
        "The film is a negative. It was analysed as a positive.": verdict.chest.negative,
        "The film is dark. It was analysed brightened, and faint lesions may have been lost.": is_dark,
        "The film looks mirrored, or shows dextrocardia. Sides are the image's: check the side marker.": (
            "mirrored" in traits
        ),
        "The file's orientation tag and the side of the heart disagree: check the side marker.": (
            tag_says_mirrored(verdict, metadata) and "mirrored" not in traits
        ),
        "An apex seems to be out of frame. A pneumothorax or a lesion there would be missed.": "apex_cut" in traits,
        "A costophrenic angle seems to be out of frame. A small effusion would be missed.": "angle_cut" in traits,
        "The lungs could not be outlined. One may be opaque or off the film, and the scores less sure.": (
            "mirrored" not in traits and not (anatomy and anatomy.lungs_are_plausible())
        ),
        "This is a child's film. The models learned almost wholly from adults.": age is not None and age < ADULT_AGE,
        "This may be a child's film. The models learned almost wholly from adults.": age is None and "child" in traits,
        "The file calls this a lateral view, but it looks frontal and was analysed as such.": metadata.is_lateral,
    }
    return tuple(text for text, applies in notices.items() if applies)
