import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import calibration, metrics

from cxrviewer.review.readers.proportions import Z_95, Proportion, RocCurve, calibration_bins


def scored(seed, count=200):
    random = np.random.default_rng(seed)
    chances = random.beta(1, 2, count).round(2)  # with ties
    return random.random(count) < chances, chances


@pytest.mark.parametrize(("count", "total"), [(0, 1), (0, 30), (7, 30), (30, 30), (1999, 2000)])
def test_an_interval_is_wilsons(count, total):
    assert Proportion(count, total).interval == pytest.approx(binomtest(count, total).proportion_ci(method="wilson"))


@pytest.mark.parametrize("seed", range(4))
def test_the_curve_and_the_calibration_are_scikit_learns(seed):
    truth, chances = scored(seed)
    curve = RocCurve.of(truth, chances)
    assert np.allclose(curve.points, metrics.roc_curve(truth, chances, drop_intermediate=False)[:2])
    assert curve.area == pytest.approx(metrics.roc_auc_score(truth, chances))
    observed, expected = calibration.calibration_curve(truth, chances, n_bins=5, strategy="quantile")
    assert np.allclose(
        [(x, share.value) for x, share in calibration_bins(truth, chances, 5)], np.c_[expected, observed]
    )


def test_the_areas_interval_is_delongs():
    truth, chances = scored(9)
    wins = (1 + np.sign(chances[truth][:, None] - chances[~truth])) / 2
    half = Z_95 * np.sqrt(sum(part.var(ddof=1) / len(part) for part in (wins.mean(0), wins.mean(1))))
    assert RocCurve.of(truth, chances).area_interval == pytest.approx((wins.mean() - half, wins.mean() + half))


def test_too_few_cases_give_no_figure():
    assert RocCurve.of(np.array([False, False]), np.array([0.1, 0.2])) is None
    assert RocCurve.of(np.array([False, True]), np.array([0.1, 0.2])).area_interval is None
    assert str(Proportion(0, 0)) == ""
