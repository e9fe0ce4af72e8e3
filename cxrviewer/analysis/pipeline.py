"""One film through the gate, the anatomy model and a findings model."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cxrviewer.analysis.gate import REASONS, Gate, Look
from cxrviewer.analysis.maps import heatmaps
from cxrviewer.analysis.maps.anatomy import Anatomy, anatomy_of
from cxrviewer.analysis.maps.geometry import Points, turn_points
from cxrviewer.analysis.maps.methods import FURTHER_METHODS
from cxrviewer.analysis.maps.zones import zone_of
from cxrviewer.analysis.packs.card import AnatomyCard, GateCard
from cxrviewer.analysis.packs.loading import ModelError, Pack, find_pack
from cxrviewer.analysis.preprocess import to_square
from cxrviewer.analysis.probabilities import finding_probabilities, triage_probabilities
from cxrviewer.analysis.results import Analysis, Finding, Point
from cxrviewer.analysis.runtimes.devices import Device
from cxrviewer.analysis.runtimes.on_cpu import Floats
from cxrviewer.analysis.runtimes.torch_process import INSTALL, TorchFailed, has_torch
from cxrviewer.analysis.vocabulary import TRIAGE_CLASSES, Term, usual_labels
from cxrviewer.imaging import Metadata

ADULT_AGE = 16
FINE_METHOD_CELLS = 32
SMALLEST_SIDE = 128
OTHER_MODALITIES = {
    "CT": "a CT image",
    "MR": "an MR image",
    "US": "an ultrasound image",
    "NM": "a nuclear medicine image",
    "PT": "a PET image",
    "MG": "a mammogram",
}
LATERAL_VIEWS = frozenset({"LL", "RL", "LAT", "LATERAL"})


def supporting_packs() -> tuple[Pack[GateCard], Pack[AnatomyCard]]:
    """The gate and the anatomy model, which serve every findings pack."""
    return find_pack("gate", "gate"), find_pack("anatomy", "anatomy")


class Analyser:
    """Holds the loaded models. Any thread may call `analyse`."""

    def __init__(self, pack: Pack, device: Device | None = None, threads: int = 0) -> None:
        gate, anatomy = supporting_packs()
        self.pack, self.device = pack, device or Device()
        self._findings = self.device.runtime(pack, threads)
        self._gate = Gate(gate.input_size, gate.card.thresholds, self.device.runtime(gate, threads))
        self._anatomy = self.device.runtime(anatomy, threads)
        self._anatomy_size = anatomy.input_size

    def analyse(self, rendering: NDArray[np.uint8], metadata: Metadata, force: bool = False) -> Analysis:
        """Analyse a film's default rendering. `force` gives findings even for an image that is declined."""
        size = np.array(rendering.shape[::-1])
        square = to_square(rendering, self.pack.input_size)
        look = self._gate.look(square)
        declined = _reason_to_decline(look, metadata, int(size.min()))
        if declined and not force:
            return Analysis(self.pack.id, declined)

        upright = look.set_right(square)
        logits, maps, triage = self._findings(upright)
        if not all(np.isfinite(output).all() for output in (logits, maps, triage)):
            raise ModelError(f"The model {self.pack.id} gave no number for this image.")
        anatomy = None if declined else anatomy_of(self._anatomy(to_square(upright, self._anatomy_size))[0], upright)
        mirrored = "mirrored" in look.traits
        sides_known = not (mirrored or _tag_says_mirrored(look, metadata))
        findings = self._locate_findings(logits, maps, look.turns, anatomy, size, sides_known)
        if declined:
            findings = [replace(finding, zone=None) for finding in findings]
        analysis = Analysis(
            model=self.pack.id,
            declined=declined,
            findings=tuple(sorted(findings, key=lambda finding: finding.concern, reverse=True)),
            triage=dict(zip(TRIAGE_CLASSES, triage_probabilities(triage, self.pack.card).tolist(), strict=True)),
            turns=look.turns,
            ap=metadata.view == "AP" or (metadata.view != "PA" and "ap" in look.traits),
            notices=() if declined else _notices(look, metadata, anatomy, self.pack.card.findings),
        )
        # The anatomy model knows only hearts on the usual side.
        if anatomy is None or mirrored or (ratio := anatomy.ratio()) is None:
            return analysis

        def on_film(points: Points) -> tuple[Point, ...]:
            return tuple(map(tuple, (turn_points(points, look.turns) * size).round(1).tolist()))

        organs = tuple(on_film(outline[::2]) for outline in (anatomy.right_lung, anatomy.left_lung, anatomy.heart))
        return replace(analysis, ctr=ratio, ctr_points=on_film(anatomy.widths()), organs=organs)

    def explain(self, rendering: NDArray[np.uint8], finding: Finding, method: str) -> Finding:
        """The finding with the map of one of FURTHER_METHODS in place of its own. It needs torch, and takes seconds."""
        if not has_torch():
            raise ModelError(f"{method} needs torch. {INSTALL}")
        square = to_square(rendering, self.pack.input_size)
        look, index = self._gate.look(square), self.pack.card.labels.index(finding.label)
        request = self._findings.key, self.device.gpu or "cpu", look.set_right(square), index, FURTHER_METHODS[method]
        try:
            heat = self.device.torch.call("explain", *request)
        except TorchFailed as error:
            raise ModelError(f"{method} could not be computed: {error}.") from error
        evidence = heatmaps.evidence_of(to_square(255 * heat, FINE_METHOD_CELLS))
        return replace(finding, evidence=np.rot90(evidence, look.turns).copy())

    def _locate_findings(
        self, logits: Floats, maps: Floats, turns: int, anatomy: Anatomy | None, size: Points, sides_known: bool
    ) -> list[Finding]:
        card = self.pack.card
        probabilities = finding_probabilities(logits, card).tolist()
        findings = []
        for term, probability, evidence in zip(card.findings, probabilities, heatmaps.evidence_of(maps), strict=True):
            peak, corners = heatmaps.locate(evidence)
            zone = zone_of(peak, anatomy, sides_known, term.organ == "heart")
            peak_x, peak_y = (turn_points(peak, turns) * size).astype(int).tolist()
            first, last = np.sort(turn_points(corners, turns) * size, axis=0)
            (left, top), (right, bottom) = first.astype(int).tolist(), np.minimum(last + 1, size).astype(int).tolist()
            findings.append(
                Finding(
                    term=term,
                    probability=probability,
                    possible_from=card.thresholds[term.label].possible,
                    flagged_from=card.thresholds[term.label].flagged,
                    peak=(peak_x, peak_y),
                    box=(left, top, right - left, bottom - top),
                    zone=zone,
                    evidence=np.rot90(evidence, turns).copy(),
                )
            )
        return findings


def _tag_says_mirrored(look: Look, metadata: Metadata) -> bool:
    """Whether Patient Orientation puts the patient's right on the right of the upright image."""
    if metadata.orientation is None:
        return False
    return metadata.orientation[look.turns % 2].startswith("R" if look.turns in (0, 3) else "L")


def _reason_to_decline(look: Look, metadata: Metadata, shorter_side: int) -> str | None:
    if metadata.modality in OTHER_MODALITIES:
        return f"The file says that this is {OTHER_MODALITIES[metadata.modality]}, not a chest radiograph."
    if shorter_side < SMALLEST_SIDE:
        return f"The image is under {SMALLEST_SIDE} pixels across: too small to read."
    return REASONS.get(look.kind)


def _notices(look: Look, metadata: Metadata, anatomy: Anatomy | None, terms: list[Term]) -> tuple[str, ...]:
    age = metadata.age_years
    notices = {
        f"This model looks only for: {', '.join(term.name for term in terms)}.": not {term.label for term in terms}
        >= set(usual_labels()),
        "The film is rotated. It was analysed upright.": look.turns != 0,
        "The film is a negative. It was analysed as a positive.": "negative" in look.traits,
        "The film looks mirrored, or shows dextrocardia. It was analysed as it is: check the side marker.": (
            "mirrored" in look.traits
        ),
        "The file's orientation tag and the side of the heart disagree: check the side marker.": (
            _tag_says_mirrored(look, metadata) and "mirrored" not in look.traits
        ),
        "The lungs could not be outlined. One may be opaque or off the film, and the scores less sure.": (
            "mirrored" not in look.traits and not (anatomy and anatomy.lungs_are_plausible())
        ),
        "This is a child's film. The models learned almost wholly from adults.": age is not None and age < ADULT_AGE,
        "This may be a child's film. The models learned almost wholly from adults.": (
            age is None and "child" in look.traits
        ),
        "The file calls this a lateral view, but it looks frontal and was analysed as such.": (
            metadata.view in LATERAL_VIEWS
        ),
    }
    return tuple(text for text, applies in notices.items() if applies)
