"""One film through the gate, the anatomy model and a findings model."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cxrviewer.analysis.cautions import notices_for, reason_to_decline, tag_says_mirrored
from cxrviewer.analysis.gate import Gate, crop_for
from cxrviewer.analysis.geometry import Points
from cxrviewer.analysis.maps import heatmaps
from cxrviewer.analysis.maps.anatomy import Anatomy, anatomy_of
from cxrviewer.analysis.maps.methods import FURTHER_METHODS
from cxrviewer.analysis.maps.zones import zone_of
from cxrviewer.analysis.packs.card import AnatomyCard, GateCard
from cxrviewer.analysis.packs.loading import ModelError, Pack, find_pack
from cxrviewer.analysis.preprocess import Crop, Greys, brightened_and_shrunk, brightening_of, to_square
from cxrviewer.analysis.probabilities import finding_probabilities, flags_of, triage_probabilities
from cxrviewer.analysis.results import Analysis, Finding, Point
from cxrviewer.analysis.runtimes.devices import Device
from cxrviewer.analysis.runtimes.on_cpu import Floats
from cxrviewer.analysis.runtimes.torch_process import INSTALL, TorchFailed, has_torch
from cxrviewer.analysis.vocabulary import TRIAGE_CLASSES
from cxrviewer.imaging import Metadata

RULES_REVISION = 2
"""Raise it when the same packs come to give another answer, so that kept results are made again."""
FINE_METHOD_CELLS = 32
EDGE = 0.01
"""A lung that ends nearer than this share to the film's edge may go on past it."""


def supporting_packs() -> tuple[Pack[GateCard], Pack[AnatomyCard]]:
    """The gate and the anatomy model, which serve every findings pack."""
    return find_pack("gate", "gate"), find_pack("anatomy", "anatomy")


class Analyser:
    """Holds the loaded models. Any thread may call `analyse`."""

    def __init__(self, pack: Pack, device: Device | None = None, threads: int = 0) -> None:
        gate, anatomy = supporting_packs()
        self.pack, self.device = pack, device or Device()
        with ThreadPoolExecutor(2) as pool:
            loaded = pool.map(lambda each: self.device.runtime(each, threads), (pack, gate, anatomy))
        self._findings, gate_runtime, self._anatomy = loaded
        self._gate = Gate(gate.input_size, gate.card.thresholds, gate_runtime)
        self._anatomy_size = anatomy.input_size

    def analyse(self, rendering: NDArray[np.uint8], metadata: Metadata, force: bool = False) -> Analysis:
        """Analyse a film's default rendering. `force` gives findings even for an image that is declined."""
        card, size = self.pack.card, np.array(rendering.shape[::-1])
        film = brightened_and_shrunk(rendering, self.pack.input_size)
        verdict = self._gate.judge(film)
        declined = reason_to_decline(verdict, metadata, *size.tolist())
        if declined and not force:
            return Analysis(self.pack.id, declined)

        crop, context = crop_for(card.preprocessing, film, verdict), verdict.chest.with_context()
        logits, maps, triage = self._findings(crop.cut(film, card.input_size))
        if not all(np.isfinite(output).all() for output in (logits, maps, triage)):
            raise ModelError(f"The model {self.pack.id} gave no number for this image.")
        triage = triage_probabilities(triage, card.calibration)
        findings = self._findings_from(logits, maps, triage, crop, size)
        anatomy = None if declined else self._outline(context.cut(film, self._anatomy_size))
        mirrored = "mirrored" in verdict.traits
        if not declined:
            sides_known = not (mirrored or tag_says_mirrored(verdict, metadata))
            peaks = context.from_film((np.array([finding.peak for finding in findings]) + 0.5) / size)
            findings = [
                replace(finding, zone=zone_of(peak, anatomy, sides_known, finding.term.organ == "heart"))
                for finding, peak in zip(findings, peaks, strict=True)
            ]
        analysis = Analysis(
            model=self.pack.id,
            declined=declined,
            findings=tuple(sorted(findings, key=lambda finding: finding.concern, reverse=True)),
            triage=dict(zip(TRIAGE_CLASSES, triage.tolist(), strict=True)),
            turns=crop.turns,
            ap=metadata.view == "AP" or (metadata.view != "PA" and "ap" in verdict.traits),
            notices=() if declined else notices_for(verdict, metadata, anatomy, card, brightening_of(rendering) > 1),
        )
        # The anatomy model knows only hearts on the usual side.
        return analysis if anatomy is None or mirrored else _with_ratio(analysis, anatomy, context, size)

    def explain(self, rendering: NDArray[np.uint8], finding: Finding, method: str) -> Finding:
        """The finding with the map of one of FURTHER_METHODS in place of its own. It needs torch, and takes seconds."""
        if not has_torch():
            raise ModelError(f"{method} needs torch. {INSTALL}")
        card, film = self.pack.card, brightened_and_shrunk(rendering, self.pack.input_size)
        crop = crop_for(card.preprocessing, film, self._gate.judge(film))
        request = crop.cut(film, card.input_size), card.labels.index(finding.label), FURTHER_METHODS[method]
        try:
            heat = self.device.torch.call("explain", self._findings.key, self.device.gpu or "cpu", *request)
        except TorchFailed as error:
            raise ModelError(f"{method} could not be computed: {error}.") from error
        evidence = heatmaps.evidence_of(to_square(255 * heat, FINE_METHOD_CELLS))
        return replace(finding, evidence=crop.as_on_film(evidence))

    def _outline(self, square: Greys) -> Anatomy | None:
        return anatomy_of(self._anatomy(square)[0], square)

    def _findings_from(self, logits: Floats, maps: Floats, triage: Floats, crop: Crop, size: Points) -> list[Finding]:
        card = self.pack.card
        probabilities = finding_probabilities(logits, card.labels, card.calibration)
        flags = flags_of(probabilities, triage, card.flag_levels, card.abnormal_from)
        findings = []
        for term, probability, flagged, evidence in zip(
            card.findings, probabilities.tolist(), flags, heatmaps.evidence_of(maps), strict=True
        ):
            peak, corners = heatmaps.locate(evidence)
            peak_x, peak_y = (crop.to_film(peak) * size).clip(0, size - 1).astype(int).tolist()
            first, last = (np.sort(crop.to_film(corners), axis=0) * size).clip(0, size - 1).astype(int)
            (left, top), (width, height) = first.tolist(), (last + 1 - first).tolist()
            levels = card.thresholds[term.label]
            flagged_from = min(levels.flagged, probability) if flagged else levels.flagged
            findings.append(
                Finding(
                    term=term,
                    probability=probability,
                    possible_from=min(levels.possible, flagged_from),
                    flagged_from=flagged_from,
                    peak=(peak_x, peak_y),
                    box=(left, top, width, height),
                    zone=None,
                    evidence=crop.as_on_film(evidence),
                    region=crop.region,
                )
            )
        return findings


def _with_ratio(analysis: Analysis, anatomy: Anatomy, crop: Crop, size: Points) -> Analysis:
    """The analysis with the cardiothoracic ratio and its outlines, where they can be trusted."""
    widths = crop.to_film(anatomy.widths())
    if (ratio := anatomy.ratio()) is None or widths.min() < EDGE or widths.max() > 1 - EDGE:
        return analysis

    def in_pixels(points: Points) -> tuple[Point, ...]:
        return tuple(map(tuple, (points.clip(0, 1) * size).round(1).tolist()))

    outlines = anatomy.right_lung, anatomy.left_lung, anatomy.heart
    organs = tuple(in_pixels(crop.to_film(outline[::2])) for outline in outlines)
    return replace(analysis, ctr=ratio, ctr_points=in_pixels(widths), organs=organs)
