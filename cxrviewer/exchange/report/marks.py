"""What is drawn on an exported film, as labelled lines in the film's pixels."""

from dataclasses import dataclass

import numpy as np

from cxrviewer.analysis import overlay
from cxrviewer.analysis.geometry import Points
from cxrviewer.analysis.results import Finding
from cxrviewer.exchange.report import wording
from cxrviewer.exchange.report.content import Report, ReportImage
from cxrviewer.review.reads.measurements import Measurement

_ELLIPSE_CORNERS = 72
_BARB = 0.015  # of the film's width


@dataclass(frozen=True, eq=False)
class Mark:
    label: str
    lines: list[Points]
    anchor: Points


def regions(image: ReportImage, finding: Finding) -> list[Points]:
    """Closed outlines, that which comes nearest to holding the peak first."""

    def distance(outline: Points) -> float:
        return float(np.abs(np.clip(finding.peak, outline.min(0), outline.max(0)) - finding.peak).sum())

    return sorted((np.clip(line, 0, image.size) for line in overlay.contours(finding, *image.size)), key=distance)


def marks_on(report: Report, image: ReportImage) -> list[Mark]:
    """The reader's in their part of a report, and the model's in its own."""
    drawn = [reader_mark(report, image, measurement) for measurement in report.measurements_on(image)]
    return drawn + [_model_mark(report, image, finding) for finding in report.outlined]


def reader_mark(report: Report, image: ReportImage, measurement: Measurement) -> Mark:
    lines = [np.clip(line, 0, image.size) for line in _lines(image, measurement)]
    return Mark(wording.measured(report, measurement, brief=True), lines, lines[0][-1])


def _model_mark(report: Report, image: ReportImage, finding: Finding) -> Mark:
    lines = regions(image, finding)
    label = f"{'Model, forced' if report.forced else 'Model'}: {finding.name} {finding.percent}"
    return Mark(label, lines, lines[0][lines[0][:, 1].argmin()] if lines else np.array(finding.peak))


def _lines(image: ReportImage, measurement: Measurement) -> list[Points]:
    points = np.array(measurement.points, float)
    match measurement.kind:
        case "ellipse":
            turn = np.linspace(0, 2 * np.pi, _ELLIPSE_CORNERS, endpoint=False)
            ring = points.mean(0) + np.stack([np.sin(turn), -np.cos(turn)], axis=1) * np.ptp(points, axis=0) / 2
            return [np.concatenate([ring, ring[:1]])]
        case "arrow":
            tip, tail = points
            heading = np.arctan2(*(tail - tip)[::-1]) + np.array([0.45, -0.45])
            barbs = tip + _BARB * image.size[0] * np.stack([np.cos(heading), np.sin(heading)], axis=1)
            return [points, np.stack([barbs[0], tip, barbs[1]])]
        case "ctr":
            return [_width(ends, measurement.axis) for ends in points.reshape(2, 2, 2)]
    return [points]


def _width(ends: Points, axis: int) -> Points:
    """A width counts along one axis only, so it is drawn along that axis, with a leg to each end."""
    level = ends.copy()
    level[:, 1 - axis] = ends[:, 1 - axis].mean()
    return np.concatenate([ends[:1], level, ends[1:]])
