from datetime import date
from pathlib import Path

import numpy as np
import pytest

from cxrviewer import SAMPLE_FILM
from cxrviewer.imaging import Location, Metadata
from cxrviewer.review.listing import list_films
from cxrviewer.review.old_reads import old_key
from cxrviewer.review.patient_matching import match_patient, priors_of
from cxrviewer.review.reads.read import StudySummary
from cxrviewer.review.rendered_film import ChangedOnDisk, open_picture
from cxrviewer.review.storage.result_cache import FilmSummary
from cxrviewer.review.urgency import UrgencyTable, table_text
from cxrviewer.review.worklist import Film, Study, WorklistFilter
from tests import made_up
from tests.imaging.builders import picture, write


def study(key, flags=None, blind=False, **facts):
    summary = None if flags is None else FilmSummary("", b"", StudySummary.of(made_up.analysis(flags)))
    return Study(key, [Film(Location(Path(key)), Metadata(**facts), summary=summary)], blind)


def keys(studies):
    return [each.key for each in studies]


def test_the_study_on_screen_is_never_filtered_out():
    studies = [study("clear", []), study("waiting"), study("one", ["Mass"]), study("two", ["Mass", "Edema"])]
    assert keys(WorklistFilter().arrange(studies)) == keys(studies)
    assert keys(WorklistFilter(finding="Edema").arrange(studies, keep=studies[0])) == ["clear", "two"]


def test_order_and_filter_tell_nothing_in_a_blind_session():
    studies = [study("clear", [], blind=True), study("flagged", ["Mass"], blind=True)]
    by_urgency = WorklistFilter(order="Most urgent first", urgency=UrgencyTable.parse(table_text(None)))
    assert keys(by_urgency.arrange(studies)) == ["clear", "flagged"]
    assert WorklistFilter(finding="Mass").arrange(studies) == WorklistFilter(finding="any flag").arrange(studies) == []


def test_dates_sort_either_way_with_the_undated_last():
    studies = [study("none"), study("old", study_date=date(2020, 1, 1)), study("new", study_date=date(2024, 1, 1))]
    assert keys(WorklistFilter(order="Newest first").arrange(studies)) == ["new", "old", "none"]
    assert keys(WorklistFilter(order="Oldest first").arrange(studies)) == ["old", "new", "none"]


def test_a_prior_is_earlier_and_certainly_the_same_patients():
    def visit(key, year, id="A77", name="Ito"):
        return study(key, patient_id=id, patient_name=name, study_date=year and date(year, 1, 1))

    now, nameless = visit("now", 2023), visit("no id", 2023, id="")
    others = [visit("old", 2019), visit("last", 2022), visit("later", 2024), visit("undated", None)]
    strangers = [visit("shared id", 2020, name="Abe"), visit("no id either", 2020, id="")]
    assert keys(priors_of(now, [now, *others, *strangers])) == ["last", "old"]
    assert priors_of(nameless, strangers) == []


@pytest.mark.parametrize(
    ("who", "ages", "match"),
    [
        ({"patient_id": "Anonymous1"}, (70, 25), None),
        ({"patient_id": "12345", "patient_name": "Ito"}, (40, 40), None),
        ({"patient_id": "SUBJECT"}, (None, None), "unconfirmed"),
        ({"patient_id": "ID0001"}, (40, 43), "unconfirmed"),
        ({"patient_id": "A77", "patient_name": "Ito", "birth_date": date(1980, 1, 1)}, (40, 43), "unconfirmed"),
        ({"patient_id": "A77", "patient_name": "Ito", "birth_date": date(1980, 2, 7)}, (40, 43), "confirmed"),
    ],
)
def test_a_shared_id_confirms_no_prior(who, ages, match):
    visits = (
        Metadata(study_date=date(y, 6, 1), age_years=age, **who) for y, age in zip((2020, 2023), ages, strict=True)
    )
    assert match_patient(*visits) == match


def test_the_digests_that_stored_reads_rely_on_never_change(tmp_path):
    key = old_key(*list_films([SAMPLE_FILM]))
    location = write(tmp_path / "ramp.png", picture(np.array([[0, 9], [99, 255]], np.uint8), "PNG"))
    (film,) = list_films([location.path])
    assert (key, open_picture(film).digest) == ("75ae11ee592673cb56e3473bac7b48e8", "2bfec53bc109aac550848d3f8f42c4ef")


def test_a_file_that_changed_after_listing_is_not_shown_under_its_old_row(tmp_path):
    (film,) = list_films([made_up.save_film(tmp_path / "a.dcm", 1)])
    made_up.save_film(tmp_path / "a.dcm", 22)
    with pytest.raises(ChangedOnDisk):
        open_picture(film)
