"""What is drawn on an exported film, as labelled lines in the film's pixels."""

from dataclasses import dataclass, replace

import numpy as np

from cxrviewer.analysis.maps import overlay
from cxrviewer.analysis.maps.geometry import Points
from cxrviewer.analysis.results import Finding
from cxrviewer.exchange.report import wording
from cxrviewer.exchange.report.content import Report
from cxrviewer.review.reads.measurements import Measurement

_ELLIPSE_CORNERS = 72
_BARB = 0.015  # of the film's width


@dataclass(frozen=True, eq=False)
class Mark:
    label: str
    lines: list[Points]
    anchor: Points


def regions(report: Report, finding: Finding) -> list[Points]:
    """Closed outlines, that which comes nearest to holding the peak first."""

    def distance(outline: Points) -> float:
        return float(np.abs(np.clip(finding.peak, outline.min(0), outline.max(0)) - finding.peak).sum())

    return sorted((_on_film(report, outline) for outline in overlay.contours(finding, *report.size)), key=distance)


def model_marks(report: Report) -> list[Mark]:
    """Flags, and possible findings that the reader saw too. Every possible one would bury the film in lines."""
    marks = []
    for finding in report.raised:
        if finding.band == "flagged" or report.read.verdicts.get(finding.label):
            lines = regions(report, finding)
            author = "Model, forced" if report.forced else "Model"
            label = f"{author}: {finding.name} {finding.percent} ({wording.verdict(report, finding)})"
            marks.append(Mark(label, lines, lines[0][lines[0][:, 1].argmin()] if lines else np.array(finding.peak)))
    return marks


def reader_marks(report: Report) -> list[Mark]:
    return [reader_mark(report, measurement) for measurement in report.measurements]


def reader_mark(report: Report, measurement: Measurement) -> Mark:
    lines = [_on_film(report, line) for line in _lines(report, measurement)]
    if measurement.kind == "ellipse":  # its statistics would hide too much of the film
        measurement = replace(measurement, text=measurement.text.partition("\n")[0])
    return Mark(wording.measured(report, measurement), lines, lines[0][-1])


def _lines(report: Report, measurement: Measurement) -> list[Points]:
    points = np.array(measurement.points, float)
    match measurement.kind:
        case "ellipse":
            turn = np.linspace(0, 2 * np.pi, _ELLIPSE_CORNERS, endpoint=False)
            ring = points.mean(0) + np.stack([np.sin(turn), -np.cos(turn)], axis=1) * np.ptp(points, axis=0) / 2
            return [np.concatenate([ring, ring[:1]])]
        case "arrow":
            tip, tail = points
            heading = np.arctan2(*(tail - tip)[::-1]) + np.array([0.45, -0.45])
            barbs = tip + _BARB * report.size[0] * np.stack([np.cos(heading), np.sin(heading)], axis=1)
            return [points, np.stack([barbs[0], tip, barbs[1]])]
        case "ctr":
            return [_width(ends, measurement.axis) for ends in points.reshape(2, 2, 2)]
    return [points]


def _width(ends: Points, axis: int) -> Points:
    """A width counts along one axis only, so it is drawn along that axis, with a leg to each end."""
    level = ends.copy()
    level[:, 1 - axis] = ends[:, 1 - axis].mean()
    return np.concatenate([ends[:1], level, ends[1:]])


def _on_film(report: Report, points: Points) -> Points:
    return np.clip(points, 0, report.size)
