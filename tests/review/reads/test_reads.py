import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from cxrviewer.errors import UserError
from cxrviewer.review.readers.session_summary import summarise
from cxrviewer.review.reads.measurements import Measurement
from cxrviewer.review.reads.read import Read, StudySummary, UnansweredFlag
from cxrviewer.review.storage.store import StudyLabel
from tests import made_up
from tests.made_up import finds, writes

FLAGS_MASS = StudySummary.of(made_up.analysis(["Mass"]))
LABEL = StudyLabel("", "", "", "", {})
POINT = st.tuples(st.floats(0, 3000), st.floats(0, 3000))
MEASUREMENTS = st.builds(Measurement, st.text(), st.text(), st.just("arrow"), st.tuples(POINT, POINT), st.text())


def with_mass(present, read=None):
    read = read or Read()
    return finds("Mass")(read) if present else read.edit_report(lambda report: report.reject("Mass").call_rest_normal())


@given(st.text(min_size=1), st.text(), st.lists(MEASUREMENTS, max_size=2))
def test_a_read_survives_being_stored(label, text, measurements):
    read = writes(text)(finds(label)(Read(measurements=tuple(measurements))))
    read = read.record("blind", text, FLAGS_MASS, {}).record("signed", text, None, {"digest": True})
    assert Read.from_json(read.to_json()) == read


def test_a_flag_needs_an_answer_before_signing():
    with pytest.raises(UnansweredFlag, match="Mass is flagged"):
        writes("Clear.")(Read()).record("signed", "reader", FLAGS_MASS, {})
    assert with_mass(False).record("signed", "reader", FLAGS_MASS, {}).state == "signed"


def test_a_signed_read_changes_only_by_amendment_which_keeps_its_history():
    signed = with_mass(True).record("signed", "first", FLAGS_MASS, {"a": True})
    with pytest.raises(UserError, match="signed"):
        with_mass(False, signed)
    assert signed.amend().without_amendment() == signed and signed.amend().signature_for("a") is None
    amended = with_mass(False, signed.amend()).record("signed", "second", FLAGS_MASS, {"a": True})
    assert [(each.reader, each.present) for each in amended.signatures] == [("first", ["Mass"]), ("second", [])]
    assert amended.signature_for("a").report.section("addendum").startswith("Withdrawn: Mass.")
    assert amended.signature_for("b") is None


def test_an_arrow_bears_its_findings_name_for_as_long_as_that_stands():
    read = finds("Nodule", mark="m")(Read().draw("m", Measurement("m", "a", "arrow", ((0, 0), (9, 9)))))
    assert read.measurements[0].text == "nodule"
    assert read.edit_report(lambda report: report.clear("Nodule")).measurements[0].text == ""


def test_what_a_report_does_not_say_is_left_out_of_the_agreement():
    read = with_mass(True).record("signed", "", FLAGS_MASS, {})
    assert list(summarise({"study": (LABEL, read)}).final) == ["Mass"]


def test_a_studys_opinion_is_whatever_any_of_its_films_shows():
    joined = StudySummary("default").joined(FLAGS_MASS).joined(StudySummary.of(made_up.analysis(["Edema"])))
    assert joined.flagged == ("Mass", "Edema") and joined.probabilities["Mass"] == joined.probabilities["Edema"] == 0.8


@given(st.lists(st.tuples(st.booleans(), st.booleans()), max_size=12))
def test_agreement_is_cohens(pairs):
    pairs = [(True, True), (False, False), *pairs]
    opinions = {True: FLAGS_MASS, False: StudySummary.of(made_up.analysis())}
    reads = [with_mass(reader).record("signed", "", opinions[model], {}) for reader, model in pairs]
    summary = summarise({str(number): (LABEL, read) for number, read in enumerate([*reads, with_mass(True)])})
    assert summary.final["Mass"].kappa == pytest.approx(cohen_kappa_score(*zip(*pairs, strict=True)))
    assert summary.final["Hernia"].kappa is None
    assert (summary.signed, len(summary.cases)) == (len(pairs), sum(reader != model for reader, model in pairs))
