"""Analyses and clinics whose right answers are known, so that tests do not depend on what a model says."""

import time
from dataclasses import replace

import msgspec
import numpy as np

from cxrviewer.analysis.maps.zones import Zone
from cxrviewer.analysis.results import Analysis, Finding
from cxrviewer.analysis.vocabulary import term_for, usual_labels
from cxrviewer.review.reads.observation import Observation
from tests.imaging.builders import deepen, dicom, full_window, phantom, write

HOT_SPOT = (3.5 / 16, 11.5 / 16)


def finding(label, probability):
    evidence = np.zeros((16, 16), np.uint8)
    evidence[10:13, 2:5], evidence[11, 3] = 160, 255
    return Finding(
        term_for(label), probability, 0.05, 0.2, (50, 200), (30, 180, 45, 50), Zone("right", "lower"), evidence
    )


def analysis(flags=(), model="default", **fields):
    chances = dict.fromkeys(usual_labels(), 0.01) | {label: 0.8 - 0.1 * n for n, label in enumerate(flags)}
    findings = sorted((finding(*pair) for pair in chances.items()), key=lambda each: each.concern, reverse=True)
    triage = (
        {"normal": 0.3 / len(flags), "lung": 0.6, "heart": 0.1}
        if flags
        else {"normal": 0.9, "lung": 0.08, "heart": 0.02}
    )
    ratio = {"ctr": 0.5, "ctr_points": ((80.0, 200.0), (180.0, 200.0), (20.0, 220.0), (220.0, 220.0))}
    return Analysis(model, findings=tuple(findings), triage=triage, **ratio | fields)


class ScriptedAnalyser:
    """Flags what the study's description names, declines laterals, and signs each answer with the pixels' sum."""

    def __init__(self):
        self.calls, self.delay = 0, 0.0

    def explain(self, rendering, finding, method):
        time.sleep(self.delay)
        return replace(finding, evidence=finding.evidence.T)

    def analyse(self, rendering, metadata, force=False):
        self.calls += 1
        time.sleep(self.delay)
        flags = [word for word in metadata.description.split() if word in usual_labels()]
        declined = "This looks like a lateral view." if metadata.view == "LL" else None
        if declined and not force:
            return Analysis("default", declined)
        return analysis(flags, declined=declined, notices=(f"sum {rendering.sum()}",))


def finds(label, **fields):
    """The edit of a read that adds one finding."""
    observation = msgspec.structs.replace(Observation.of(label), **fields)
    return lambda read: read.edit_report(lambda report: report.put(observation))


def writes(text):
    """The edit of a read that replaces its impression."""
    return lambda read: read.edit_report(lambda report: report.write("impression", text))


def save_film(path, number, flags="", seed=None, **attributes):
    usual = {
        "PatientID": f"P{number}",
        "PatientName": f"Patient^Number{number}",
        "StudyInstanceUID": f"2.25.9{number}",
        "StudyDescription": flags,
        "ViewPosition": "PA",
        "PatientOrientation": ["L", "F"],
        "ImagerPixelSpacing": [0.5, 0.5],
    }
    pixels = deepen(phantom(288, 240, number if seed is None else seed), 12)
    write(path, dicom(pixels, 12, **full_window(12) | usual | attributes))
    return path


def lungs(shift=0):
    """The outlines of two lungs and a heart on a film of `save_film`."""
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    ring = np.stack([np.cos(angles) * (1 + 0.3 * np.sin(angles)), np.sin(angles)], axis=1)
    return [ring * size + (x + shift, y) for size, x, y in (((32, 85), 65, 130), ((28, 90), 165, 135), (30, 125, 190))]
