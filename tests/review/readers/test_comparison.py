import csv

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, confusion_matrix, recall_score

from cxrviewer.exchange.imrmc import imrmc_table
from cxrviewer.review.readers.comparison import NOT_STATED, Comparison
from cxrviewer.review.readers.comparison_tables import threshold_rows
from cxrviewer.review.readers.meeting import discrepancies, speakers
from cxrviewer.review.readers.reader_panel import CONSENSUS, MODEL
from cxrviewer.review.readers.session_records import Decision
from cxrviewer.review.reads.compared_findings import ABNORMAL, corrected, with_groups
from tests.review.readers.panels import panel_of


@pytest.mark.parametrize("seed", range(3))
def test_accuracy_agreement_and_thresholds_are_scikit_learns(seed):
    random = np.random.default_rng(seed)
    chances, (ann, truth) = random.random(80), random.random((2, 80)) < 0.4
    comparison = Comparison(panel_of(chances, ann=ann, truth=truth))
    accuracies, agreements = comparison.accuracies("truth", "Effusion"), comparison.agreements("Effusion")
    for name, calls in {"ann": ann, MODEL: chances >= 0.5}.items():
        assert accuracies[name].sensitivity.value == pytest.approx(recall_score(truth, calls))
        assert accuracies[name].specificity.value == pytest.approx(recall_score(~truth, ~calls))
    assert agreements["ann", "truth"].kappa == pytest.approx(cohen_kappa_score(ann, truth))
    assert agreements["ann", MODEL].reader_only == (ann & (chances < 0.5)).sum()
    (_, false), (missed, found) = confusion_matrix(truth, chances >= 0.3)
    assert ["30%", found, missed, false] in [row[:4] for row in threshold_rows(comparison, "truth", "Effusion")]


def test_what_is_not_stated_is_counted_apart_and_the_model_is_not_judged_on_what_it_lacks():
    comparison = Comparison(panel_of([0.9, 0.1, 0.1], ann=[1, None, None], truth=[1, 1, 0]))
    ann = comparison.accuracies("truth", "Effusion")["ann"]
    assert (ann.sensitivity.total, ann.unstated.count, ann.unstated.total) == (1, 1, 2)
    assert (comparison.calls(MODEL, "Fracture") < 0).all()


def test_the_consensus_is_the_meetings_and_else_the_majoritys():
    panel = panel_of([0.1] * 4, ann=[1, 1, 1, 1], bob=[1, 0, None, 1], cy=[0, None, None, 1])
    panel.cases[3].decision = Decision({"Effusion": False})
    assert Comparison(panel).calls(CONSENSUS, "Effusion").tolist() == [1, NOT_STATED, NOT_STATED, 0]


def test_a_reader_is_talked_into_and_out_of_the_right_answer():
    # Follows a right flag, a wrong flag and a wrong silence; changes against the model; stands firm.
    panel = panel_of([0.9, 0.9, 0.1, 0.1, 0.9], [0, 0, 1, 0, 0], ann=[1, 1, 0, 1, 0], truth=[1, 0, 1, 1, 0])
    effect = Comparison(panel).model_effects("truth", "Effusion")["ann"]
    assert (effect.talked_into, effect.talked_out_of) == (1, 2)
    assert (effect.unaided.correct.count, effect.aided.correct.count) == (3, 3)
    rows = list(csv.reader(imrmc_table(Comparison(panel), "truth").decode().splitlines()))
    assert rows[0][:4] == ["readerID", "caseID", "modalityID", "score"]
    assert [(x[0], x[2], x[3]) for x in rows[1:4]] == [
        ("truth", "truth", "1"),
        ("ann", "unaided", "0"),
        ("ann", "aided", "1"),
    ]
    assert len(rows) == 1 + 5 * 3


def test_a_meeting_takes_what_one_reports_and_another_does_not():
    panel = panel_of([0.9] * 4, ann=[1, 1, 0, 1], bob=[1, 0, None, None])
    assert [panel.cases.index(each.case) for each in discrepancies(panel)] == [1, 3]
    assert list(speakers(panel, panel.cases[1], hide_names=True)) == ["Reader 1", "Reader 2"]


def test_a_verdict_takes_with_it_what_rested_on_it():
    labels = with_groups({"Nodule": True, "Mass": False, ABNORMAL: True})
    assert corrected(labels, {"Nodule": False}) == {"Nodule": False, "Mass": False, "Nodule_or_mass": False}
    assert corrected({ABNORMAL: False}, {"Mass": True}) == {"Mass": True, "Nodule_or_mass": True, ABNORMAL: True}


def test_a_group_is_absent_only_if_all_of_it_is():
    assert "Nodule_or_mass" not in with_groups({"Nodule": False, "Mass": None})
    assert with_groups({"Nodule": False, "Mass": False})["Nodule_or_mass"] is False
    assert with_groups({"Mass": True})["Nodule_or_mass"] is True
