from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, logit
from sklearn.metrics import log_loss

from cxrviewer.analysis.calibration_fitting import SLOPE_BOUNDS, SLOPE_SPREAD, fit_platt
from cxrviewer.analysis.packs.card_text import describe
from cxrviewer.analysis.packs.loading import find_pack
from cxrviewer.analysis.phrases import explanation, no_flag_warning
from cxrviewer.review.readers.site_calibration import SiteFilms, propose
from cxrviewer.review.readers.site_pack import save_site_pack, trial_row
from tests.made_up import finding


@pytest.fixture(scope="module")
def pack():
    return find_pack("default")


def site_films(card, shift, count=600):
    """The model is right about every finding but the first, whose logit is too low by `shift`."""
    random = np.random.default_rng(0)
    logits = random.normal(-2, 1.5, (count, len(card.labels)))
    labels = 1.0 * (random.random(logits.shape) < expit(logits))
    logits[:, 0] -= shift
    return SiteFilms(expit(logits), np.zeros(count), labels, ~labels.any(1), np.arange(count) // 2)


@pytest.mark.parametrize("slopes", [(0.5, 1, 2), (-1, -1, 0.1), (9, 12, 9)])
def test_the_fit_is_the_least_cost_that_scipy_finds(slopes):
    random = np.random.default_rng(1)
    logits = random.normal(0, 2, (400, 3))
    labels = 1.0 * (random.random(logits.shape) < expit(slopes * logits - 1))
    labels[:50, 0] = np.nan

    def cost(parameters):
        slope, offset = parameters.reshape(2, 3)
        scaled = slope * logits + offset
        pulls = 3 * slope.var() / SLOPE_SPREAD**2 / 2 + offset @ offset / 50
        return np.nansum(np.logaddexp(0, scaled) - labels * scaled) + pulls

    best = minimize(cost, np.repeat([1.0, 0.0], 3), bounds=[SLOPE_BOUNDS] * 3 + [(None, None)] * 3, tol=1e-12)
    assert fit_platt(logits, labels, np.ones(400)).T.ravel() == pytest.approx(best.x, abs=1e-3)


def test_only_what_is_better_is_saved_under_its_own_name(pack, tmp_path):
    card, first = pack.card, pack.card.labels[0]
    proposal = propose(films := site_films(card, shift=2), card)
    assert [trial.label for trial in proposal.trials if trial.is_better] == [first]
    assert proposal.trials[0].loss[0] == pytest.approx(log_loss(films.labels[:, 0], films.chances[:, 0]), abs=0.01)
    saved = save_site_pack(pack, proposal, tmp_path)
    saved.verify()
    assert (saved.id, save_site_pack(saved, proposal, tmp_path).id) == ("default-site1", "default-site2")
    (slope, offset), (old_slope, old_offset) = saved.card.calibration.findings[first], card.calibration.findings[first]
    chances = expit(slope * (logit(films.chances[:, 0]) - old_offset) / old_slope + offset)
    assert chances.mean() == pytest.approx(films.labels[:, 0].mean(), abs=0.01)
    for label in card.labels[1:]:
        assert saved.card.thresholds[label] == card.thresholds[label]
        assert saved.card.calibration.findings[label] == card.calibration.findings[label]
    assert f"of {int(films.labels[:, 0].sum())} cases" in explanation(finding(first, 0.5), saved)
    assert "calibrated at this site" in describe(saved)
    assert "In testing" not in no_flag_warning(saved)


def test_a_model_that_is_right_here_is_left_alone(pack):
    assert propose(site_films(pack.card, shift=0), pack.card).card is None


def test_with_too_few_patients_it_says_how_many_more(pack):
    films = site_films(pack.card, shift=2, count=60)
    films.labels[:] = np.arange(60)[:, None] < 30
    proposal = propose(replace(films, patients=np.maximum(np.arange(60), 26)), pack.card)
    assert (proposal.card, trial_row(proposal.trials[0])[-1]) == (None, "Needs 6 more with it")
