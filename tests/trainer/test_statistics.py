from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from torchvision.ops import sigmoid_focal_loss

from trainer import augment, calibration, metrics, sampling
from trainer.data.films import Film
from trainer.losses import box_loss, finding_loss
from trainer.recipe import Augmentation, load_recipe

SEEDS = st.integers(0, 10_000).map(np.random.default_rng)


@given(SEEDS)
def test_auc_is_scikit_learns_with_ties_and_unknown_without_positives(random):
    labels, scores = random.random((60, 3)) < [0.3, 0.5, 0], random.integers(0, 6, (60, 3))
    ours = metrics.aucs(labels, scores)
    assert ours[:2] == pytest.approx(roc_auc_score(labels[:, :2], scores[:, :2], average=None)) and np.isnan(ours[2])


def test_copies_of_one_patients_film_do_not_narrow_the_interval():
    random = np.random.default_rng(0)
    labels, scores, patients = random.random((50, 1)) < 0.5, random.random((50, 1)), np.arange(50)
    once = metrics.interval(metrics.bootstrap_aucs(labels, scores, patients))
    copies = (np.repeat(part, 4, axis=0) for part in (labels, scores, patients))
    assert metrics.interval(metrics.bootstrap_aucs(*copies)) == pytest.approx(once)


@settings(max_examples=8)
@given(SEEDS)
def test_calibration_on_an_enriched_sample_is_right_for_the_population(random):
    truth = random.normal([-3, -4], 1.2, (60_000, 2))
    population, logits = random.random(truth.shape) < expit(truth), 1.5 * truth + 3
    sample = population.any(1) | (random.random(len(truth)) < 0.15)
    members = np.column_stack([population, ~population.any(1)])
    weights = metrics.rake(members[sample], members.mean(0))
    slope, offset = calibration.fit_platt(logits[sample], population[sample], weights).T
    calibrated = expit(slope * logits + offset)
    assert calibrated.mean(0) == pytest.approx(population.mean(0), rel=0.08)
    assert metrics.calibration_error(population, calibrated, np.ones(len(truth))) < 0.005
    assert metrics.calibration_error(population, expit(logits), np.ones(len(truth))) > 0.05


@given(SEEDS)
def test_thresholds_are_ordered_sensitive_and_flag_few_normal_films(random):
    chances = expit(random.normal(-3.5, 1.5, (4000, 14)))
    labels = random.random(chances.shape) < chances
    thresholds = calibration.fit_thresholds(chances, labels, ~labels.any(1), labels.mean(0))
    possible, flagged = (np.array([each[band] for each in thresholds]) for band in ("possible", "flagged"))
    assert (possible <= flagged).all() and (((chances >= possible) & labels).sum(0) >= 0.88 * labels.sum(0)).all()
    assert (chances >= flagged).any(1)[~labels.any(1)].mean() == pytest.approx(0.18, abs=0.005)


@given(st.integers(0, 10_000))
def test_a_box_follows_its_film_through_augmentation(seed):
    torch.manual_seed(seed)
    film = torch.zeros(1, 1, 64, 64)
    film[..., 36:48, 16:28] = 30
    poses, box = augment.random_poses(1, Augmentation()), torch.tensor([[[16, 36, 12, 12]]]) / 64
    heat = torch.nn.functional.grid_sample(film, augment.sampling_grid(poses, 16), align_corners=False)
    assert box_loss(heat, box, poses) < 1 < box_loss(heat.flip(-1), box, poses)
    assert torch.linalg.det(poses[0, :, :2]) > 0


@given(SEEDS)
def test_a_masked_label_counts_for_nothing(random):
    labels, logits = 1.0 * (random.random((80, 1)) < 0.5), random.normal(size=(80, 1))
    masked, recipe = np.where(np.arange(80)[:, None] < 30, np.nan, labels), load_recipe("fast")
    measures = (
        metrics.aucs,
        lambda y, x: calibration.fit_platt(x, y, np.ones(len(y))),
        lambda y, x: metrics.calibration_error(y, expit(x), np.ones(len(y))),
        lambda y, x: finding_loss(torch.tensor(x), torch.tensor(y), recipe, None).item(),
    )
    for measure in measures:
        assert measure(masked, logits) == pytest.approx(measure(labels[30:], logits[30:]), abs=1e-4)


@given(SEEDS)
def test_the_losses_are_the_papers(random):
    logits, labels = torch.tensor(random.normal(0, 4, (8, 3))), torch.tensor(1.0 * (random.random((8, 3)) < 0.3))
    rates, cross_entropy = torch.tensor([0.1, 0.3, 0.5]), torch.nn.functional.binary_cross_entropy_with_logits
    expected = {
        "mobilenet": cross_entropy(logits, labels),
        "densenet-weighted": cross_entropy(logits, labels, torch.where(labels == 1, 1 - rates, rates)),
        "densenet-focal": sigmoid_focal_loss(logits, labels, alpha=0.173, gamma=2.89, reduction="mean"),
    }
    for name, loss in expected.items():
        assert finding_loss(logits, labels, load_recipe(name), rates).item() == pytest.approx(loss.item(), rel=1e-5)


@settings(max_examples=10)
@given(SEEDS)
def test_rebalancing_evens_out_age_sex_and_view(random):
    ages, female, pa = random.triangular(20, 50, 80, 900), random.random(900) < 0.35, random.random(900) < 0.65
    films = [
        Film(Path(), "", {}, (), age, "MF"[int(f)], ("AP", "PA")[int(p)])
        for age, f, p in zip(ages, female, pa, strict=True)
    ]
    chances = sampling.balancing_chances(films, ["age", "sex", "view", "findings"])
    assert [chances[group].sum() for group in (ages < 40, female, pa)] == pytest.approx([1 / 3, 0.5, 0.5], abs=0.02)


@given(SEEDS, st.integers(0, 4))
def test_an_epoch_takes_as_many_of_each_patients_films_as_it_may(random, most):
    patients = [str(patient) for patient in random.geometric(0.2, 60)]
    offered = np.flatnonzero(random.random(60) < 0.7)
    chosen = sampling.few_per_patient(offered, patients, most, random)
    assert len(set(chosen)) == len(chosen) and set(chosen) <= set(offered)
    had = Counter(patients[film] for film in offered)
    assert Counter(patients[film] for film in chosen) == {who: min(count, most or count) for who, count in had.items()}


def test_every_film_of_a_long_stay_gets_its_turn():
    epochs = (sampling.few_per_patient(np.arange(9), ["1"] * 9, 3, np.random.default_rng(seed)) for seed in range(20))
    assert set(np.concatenate(list(epochs))) == set(range(9))
