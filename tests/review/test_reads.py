import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from cxrviewer.review.reads.agreement import summarise
from cxrviewer.review.reads.measurements import Measurement
from cxrviewer.review.reads.read import Read, ReviewError, StudySummary, Undecided
from cxrviewer.review.storage.store import StudyLabel
from tests import made_up

FLAGS_MASS = StudySummary.of(made_up.analysis(["Mass"]))
LABEL = StudyLabel("", "", "", "", {})
POINT = st.tuples(st.floats(0, 3000), st.floats(0, 3000))
MEASUREMENTS = st.builds(Measurement, st.text(), st.text(), st.just("arrow"), st.tuples(POINT, POINT), st.text())


@given(st.dictionaries(st.text(), st.booleans()), st.text(), st.lists(MEASUREMENTS, max_size=2))
def test_a_read_survives_being_stored(verdicts, note, measurements):
    read = Read(verdicts, note, tuple(measurements)).record("blind", note, FLAGS_MASS).record("signed", note, None)
    assert Read.from_json(read.to_json()) == read


def test_a_flag_needs_a_verdict_before_signing():
    with pytest.raises(Undecided, match="Mass is flagged"):
        Read().record("signed", "reader", FLAGS_MASS)
    assert Read().mark("Mass", False).record("signed", "reader", FLAGS_MASS).state == "signed"


def test_a_signed_read_changes_only_by_amendment_which_keeps_its_history():
    signed = Read().mark("Mass", True).record("signed", "first", FLAGS_MASS)
    with pytest.raises(ReviewError, match="signed"):
        signed.mark("Mass", False)
    amended = signed.amend().mark("Mass", False).record("signed", "second", FLAGS_MASS)
    assert [(revision.reader, revision.present) for revision in amended.history] == [
        ("first", ["Mass"]),
        ("second", []),
    ]


def test_a_studys_opinion_is_whatever_any_of_its_films_shows():
    joined = StudySummary("default").joined(FLAGS_MASS).joined(StudySummary.of(made_up.analysis(["Edema"])))
    assert joined.flagged == ("Mass", "Edema") and joined.probabilities["Mass"] == joined.probabilities["Edema"] == 0.8


@given(st.lists(st.tuples(st.booleans(), st.booleans()), max_size=12))
def test_agreement_is_cohens(pairs):
    pairs = [(True, True), (False, False), *pairs]
    opinions = {True: FLAGS_MASS, False: StudySummary.of(made_up.analysis())}
    reads = [Read().mark("Mass", reader).record("signed", "", opinions[model]) for reader, model in pairs]
    summary = summarise({str(number): (LABEL, read) for number, read in enumerate([*reads, Read(note="unsigned")])})
    assert summary.final["Mass"].kappa == pytest.approx(cohen_kappa_score(*zip(*pairs, strict=True)))
    assert summary.final["Hernia"].kappa is None
    assert (summary.signed, len(summary.cases)) == (len(pairs), sum(reader != model for reader, model in pairs))
