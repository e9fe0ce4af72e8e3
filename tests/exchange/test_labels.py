"""The label table says what the signed reports say, of the films that were read."""

import csv

import pytest

from cxrviewer.errors import UserError
from cxrviewer.exchange.labels import training_labels
from cxrviewer.review.listing import load_studies
from cxrviewer.review.reads.observation import Observation
from cxrviewer.review.reads.read import Read
from cxrviewer.review.rendered_film import open_picture
from tests import made_up


def signed(folder, number, edit):
    (study,), _ = load_studies([made_up.save_film(folder / f"{number}.dcm", number)])
    digest = open_picture(study.films[0]).digest
    return {study.key: (study.label, Read().edit_report(edit).record("signed", "Dr", None, {digest: True}))}


def rows_of(reads):
    return list(csv.DictReader(training_labels(reads).content.decode("utf-8-sig").splitlines()))


def test_only_a_report_that_calls_the_rest_normal_makes_a_finding_absent(tmp_path):
    reads = (
        signed(tmp_path, 1, lambda report: report.call_rest_normal())
        | signed(tmp_path, 2, lambda report: report.put(Observation.of("rib_fracture")).call_rest_normal())
        | signed(tmp_path, 3, lambda report: report.put(Observation.of("Effusion")).reject("Mass"))
    )
    assert [[row[name] for name in ("No Finding", "Effusion", "Mass", "Nodule")] for row in rows_of(reads)] == [
        ["1", "0", "0", "0"],
        ["0", "0", "0", "0"],
        ["0", "1", "0", ""],
    ]


def test_a_finding_that_no_report_rules_out_is_left_out_and_named(tmp_path):
    reads = signed(tmp_path, 1, lambda report: report.put(Observation.of("Effusion")))
    reads |= signed(tmp_path, 2, lambda report: report.put(Observation.of("rib_fracture")))
    assert "Effusion" not in rows_of(reads)[0] and "Left out Effusion" in training_labels(reads).account


def test_a_film_that_replaced_the_signed_one_gets_no_labels(tmp_path):
    reads = signed(tmp_path, 1, lambda report: report.call_rest_normal())
    made_up.save_film(tmp_path / "1.dcm", 1, seed=9)
    with pytest.raises(UserError, match="has changed"):
        training_labels(reads)
