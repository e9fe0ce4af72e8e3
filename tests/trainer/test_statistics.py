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

from cxrviewer.analysis.probabilities import flags_of
from trainer.data.films import LabelledFilm
from trainer.data.triage import triage_targets
from trainer.evaluation import calibration, metrics
from trainer.recipe import Augmentation, load_recipe
from trainer.tasks import augment, sampling, scenes
from trainer.tasks.lesions import paint_lesions
from trainer.tasks.losses import box_loss, finding_loss
from trainer.tasks.spoiling import Spoiled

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
def test_thresholds_are_ordered_and_keep_normal_films_quiet(random):
    chances = expit(random.normal(-3.5, 1.5, (4000, 14)))
    labels, abnormal = random.random(chances.shape) < chances, random.random(4000)
    normal = ~labels.any(1)
    thresholds = calibration.fit_thresholds(chances, labels, normal, labels.mean(0), 0.06)
    possible, flagged = np.array([(each.possible, each.flagged) for each in thresholds]).T
    assert (possible <= flagged).all() and (chances >= possible).sum(1)[normal].mean() == pytest.approx(0.8, abs=0.01)
    by_findings = (chances >= flagged).any(1)
    assert by_findings[normal].mean() == pytest.approx(0.06, abs=0.005)
    level = calibration.fit_abnormal_level(abnormal[normal], by_findings[normal], 0.09)
    flags = flags_of(chances, 1 - abnormal[:, None], flagged, level)
    assert flags.any(1)[normal].mean() == pytest.approx(0.09, abs=0.005) and flags.any(1)[abnormal >= level].all()
    assert (flags.sum(1)[~by_findings] <= 1).all()


@given(st.integers(0, 10_000))
def test_a_painted_lesion_is_in_its_box_and_on_chosen_films_only(seed):
    torch.manual_seed(seed)
    films, labels, triage = torch.full((4, 1, 96, 96), 60.0), torch.zeros(4, 3), torch.eye(3)[[0] * 4]
    boxes, chosen = torch.zeros(4, 3, 2, 4), torch.tensor([True, False, True, False])
    paint_lesions(films, chosen, 0.8, ["Nodule", "Mass", "Lung_Opacity"], labels, triage, boxes)
    assert (films[~chosen] == 60).all() and torch.equal(labels.nansum(1), chosen.float())
    assert torch.equal(triage[:, 1], chosen.float())
    for film, box in zip(films[chosen, 0] - 60, 96 * boxes[chosen].sum((1, 2)), strict=True):
        centre = torch.stack([film.sum(axis) @ (torch.arange(96) + 0.5) for axis in (0, 1)]) / film.sum()
        assert ((box[:2] <= centre) & (centre <= box[:2] + box[2:])).all()


def test_a_first_pneumothorax_and_one_that_has_gone_count_most():
    def film(now, before, ever):
        return LabelledFilm(Path(), "", {"P": now}, before={"P": before}, ever_before=frozenset("P" * ever))

    films = [film(True, False, False), film(False, True, True), film(True, True, True), film(False, False, True)]
    assert sampling.label_weights(films, ["P", "Q"], {"P": 4}).T.tolist() == [[4, 4, 0.5, 1], [1, 1, 1, 1]]


def test_beside_radiologists_classes_a_report_never_makes_a_film_normal():
    classed = [LabelledFilm(Path(), "", {}, radiologists_class=name) for name in ("normal", "other abnormal")] * 20
    reported = [LabelledFilm(Path(), "", {name: True}) for name in ("No_Finding", "Cardiomegaly")]
    assert triage_targets(reported).tolist() == [[1, 0, 0], [0, 0, 1]]
    assert triage_targets(classed + reported)[-4:].tolist() == [[1, 0, 0], [0, 1, 0], [0, 0, 0], [0, 0, 0]]
    assert triage_targets(classed + reported, teaching=True)[-2:].tolist() == [[0, 0, 0], [0, 0, 0.5]]


@given(st.integers(0, 10_000))
@settings(max_examples=10)
def test_the_gates_target_is_where_the_chest_was_pasted(seed):
    torch.manual_seed(seed)
    lungs = [torch.full((8, 1, 1, 1), edge) for edge in (-0.5, 0.7, -0.7, 0.5)]
    (x, y, _), (across, down) = scenes.chest_square(lungs), augment.pixel_places(64)
    films = 255.0 * (((across - x) ** 2 + (down - y) ** 2) < 0.3**2)
    spoiled = Spoiled(films, [torch.full_like(x, edge) for edge in (-1, 1, -1, 1)], torch.zeros(8), torch.zeros(8, 2))
    shown, place = scenes.compose(spoiled, lungs, films, films, x < -9, 64, Augmentation(look=0))
    at_centre, beside = (
        torch.nn.functional.grid_sample(
            shown, (place[:, :2] + step * place[:, 2:].exp())[:, None, None], align_corners=False
        )
        for step in (0, -0.4)
    )
    assert (at_centre > beside + 40).all()


@given(st.integers(0, 10_000))
def test_a_box_follows_its_film_through_augmentation(seed):
    torch.manual_seed(seed)
    film = torch.zeros(1, 1, 64, 64)
    film[..., 36:48, 16:28] = 30
    poses, box = augment.random_poses(1, Augmentation()), torch.tensor([[[[16, 36, 12, 12], [0, 0, 0, 0]]]]) / 64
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
        LabelledFilm(Path(), "", {}, (), age, "MF"[int(f)], ("AP", "PA")[int(p)])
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
