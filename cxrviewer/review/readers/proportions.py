"""Shares with their intervals, and the curves that judge a score."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

type Numbers = NDArray[np.float64]
type Truths = NDArray[np.bool_]

Z_95 = NormalDist().inv_cdf(0.975)
FEWEST_FOR_AN_INTERVAL = 10


@dataclass(frozen=True)
class Proportion:
    count: int
    total: int

    @classmethod
    def of(cls, hits: Truths) -> Proportion:
        return cls(int(hits.sum()), len(hits))

    @property
    def value(self) -> float:
        return self.count / self.total if self.total else math.nan

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%."""
        if not self.total:
            return 0.0, 1.0
        centre = self.count + Z_95**2 / 2
        half = Z_95 * math.sqrt(self.count * (1 - self.value) + Z_95**2 / 4)
        return max(0, (centre - half) / (self.total + Z_95**2)), min(1, (centre + half) / (self.total + Z_95**2))

    def __str__(self) -> str:
        low, high = self.interval
        return (
            f"{self.value:.0%} ({low * 100:.0f} to {high * 100:.0f}), {self.count}/{self.total}" if self.total else ""
        )


@dataclass(frozen=True, eq=False)
class RocCurve:
    """At each distinct score from the highest down, the cases that score at least so much."""

    thresholds: Numbers
    found: NDArray[np.int64]
    false_alarms: NDArray[np.int64]

    @classmethod
    def of(cls, truth: Truths, scores: Numbers) -> RocCurve | None:
        """None unless there are cases with the finding and without."""
        if truth.all() or not truth.any():
            return None
        levels, level_of = np.unique(-scores, return_inverse=True)
        found, false = (np.bincount(level_of[part], minlength=len(levels)).cumsum() for part in (truth, ~truth))
        return cls(-levels, found, false)

    @property
    def positives(self) -> int:
        return int(self.found[-1])

    @property
    def negatives(self) -> int:
        return int(self.false_alarms[-1])

    @property
    def points(self) -> tuple[Numbers, Numbers]:
        """1 - specificity and sensitivity, from the origin."""
        return np.r_[0, self.false_alarms] / self.negatives, np.r_[0, self.found] / self.positives

    @property
    def area(self) -> float:
        return float(np.trapezoid(*self.points[::-1]))

    @property
    def area_interval(self) -> tuple[float, float] | None:
        """DeLong's, at 95%. None where the cases are too few for it, or wholly apart."""
        if min(self.positives, self.negatives) < FEWEST_FOR_AN_INTERVAL:
            return None
        x, y = self.points
        of_positives = np.diff(y) @ (1 - (x[1:] + x[:-1]) / 2 - self.area) ** 2 / (self.positives - 1)
        of_negatives = np.diff(x) @ ((y[1:] + y[:-1]) / 2 - self.area) ** 2 / (self.negatives - 1)
        half = Z_95 * math.sqrt(of_positives + of_negatives)
        return (max(0, self.area - half), min(1, self.area + half)) if half > 1e-9 else None


def calibration_bins(truth: Truths, chances: Numbers, bins: int) -> list[tuple[float, Proportion]]:
    """For bins of about equally many cases: the mean chance, and how many had the finding."""
    bin_of = np.searchsorted(np.quantile(chances, np.linspace(0, 1, bins + 1))[1:-1], chances)
    return [(float(chances[bin_of == n].mean()), Proportion.of(truth[bin_of == n])) for n in np.unique(bin_of)]
