"""What the reader draws on a film, and what it measures. Points are in the film's pixels."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cxrviewer.analysis.results import Point
from cxrviewer.imaging import Metadata, Radiograph

Kind = Literal["length", "angle", "ellipse", "arrow", "ctr"]
POINT_COUNTS: dict[Kind, int] = {"length": 2, "angle": 3, "ellipse": 2, "arrow": 2, "ctr": 4}


@dataclass(frozen=True)
class Measurement:
    id: str
    film: str
    """The digest of the pixels that it was drawn on."""
    kind: Kind
    points: tuple[Point, ...]
    """Length: its ends. Angle: the vertex is second. Ellipse: opposite corners of its box. Arrow: tip, then tail.
    CTR: the ends of the heart's width, then of the thorax's."""
    text: str = ""
    """An arrow's words; for the others, the reading, kept so that a signed read holds the numbers that were seen."""
    axis: int = 0
    """The axis (0 for x) along which a CTR's widths run: a film may be stored on its side."""


def quantity(measurement: Measurement, metadata: Metadata) -> tuple[float, str] | None:
    """Its value and unit: mm, px, mm², px², ° or ratio. None for an arrow, and for a ratio that cannot be one."""
    scale, unit, _ = length_scale(metadata)
    points = np.array(measurement.points) * scale
    match measurement.kind:
        case "length":
            return math.dist(*points), unit
        case "angle":
            first, second = (complex(*(end - points[1])) for end in points[::2])
            return float(abs(np.angle(first * second.conjugate(), deg=True))), "°"
        case "ellipse":
            return float(math.pi * np.ptp(points, axis=0).prod() / 4), f"{unit}²"
        case "ctr":
            heart, thorax = (abs(end - start)[measurement.axis] for start, end in points.reshape(2, 2, 2))
            return (float(heart / thorax), "ratio") if 0 < heart < thorax else None
    return None


def reading(measurement: Measurement, radiograph: Radiograph) -> str:
    """What is written beside it on the film."""
    if (measured := quantity(measurement, radiograph.metadata)) is None:
        return "CTR: the thorax must be the wider" if measurement.kind == "ctr" else measurement.text
    (value, unit), caveat = measured, length_scale(radiograph.metadata)[2]
    match measurement.kind:
        case "length":
            return f"{value:.1f} {unit}{caveat}"
        case "angle":
            return f"{value:.1f}°"
        case "ellipse":
            return f"{value:.0f} {unit}{caveat}{_statistics(measurement, radiograph)}"
    return f"CTR {value:.2f}"


def length_scale(metadata: Metadata) -> tuple[Point, str, str]:
    """A pixel's width and height, their unit, and a caveat. Millimetres only where the file gives them."""
    if spacing := metadata.spacing:
        return (spacing.column_mm, spacing.row_mm), "mm", " at detector" if spacing.at_detector else ""
    return (1.0, metadata.pixel_aspect), "px", ""


def _statistics(ellipse: Measurement, radiograph: Radiograph) -> str:
    first, last = np.sort(ellipse.points, axis=0)
    centre, radii = (first + last) / 2, np.maximum((last - first) / 2, 0.5)
    (left, top), (right, bottom) = np.maximum(first, 0).astype(int), np.maximum(last + 1, 0).astype(int)
    codes = radiograph.pixels[top:bottom, left:right]
    x = (left + np.arange(codes.shape[1]) + 0.5 - centre[0]) / radii[0]
    y = (top + np.arange(codes.shape[0]) + 0.5 - centre[1]) / radii[1]
    counts = np.bincount(codes[x**2 <= 1 - y[:, None] ** 2], minlength=len(radiograph.code_values))
    used = (counts > 0) & ~np.isnan(radiograph.code_values)
    if not used.any():
        return ""
    values, weights = radiograph.code_values[used], counts[used]
    mean = np.average(values, weights=weights)
    deviation = math.sqrt(np.average((values - mean) ** 2, weights=weights))
    return f"\nmean {mean:.5g}, SD {deviation:.4g}, {values.min():.5g} to {values.max():.5g}"
