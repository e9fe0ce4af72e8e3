"""Names, IDs and dates leave free text, and the medicine stays."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cxrviewer.imaging import Metadata
from cxrviewer.review.redaction import Redactor

REDACT = Redactor(["Müller-O'Neil, Zoë (山田, 太郎)"], ["ZQ-4471", "ACC90210", "12"])
MEDICINE = (
    "No pneumothorax. Small right effusion. A 12 mm nodule, 12.5 x 2.0 cm, at T4/5; area 2010 mm², CTR 0.48. "
    "Ribs 3-5 may be broken. Repeat in 6/52. Mass 2 marks decreased. A 67-year-old with MS. "
    "Mild MR. No edema. Minor, easy to miss. Healing."
)


@pytest.mark.parametrize(
    ("typed", "left"),
    [
        ("Zoe MUELLER-o'neil's film", "[name]'s film"),
        ("山田さんの胸水", "[name]さんの胸水"),
        ("Told Dr Ann Smith and Mrs. Jones.", "Told Dr [name] and Mrs. [name]."),
        ("zq 4471, MRN:ZQ4471, acc90210, ID 12, AB1234567", "[ID], MRN:[ID], [ID], ID [ID], [ID]"),
        ("Ring 555-123-4567 or a.b@example.org", "Ring [ID] or [ID]"),
        ("Born 1957, a 93-year-old", "Born [date], a [over 89]-year-old"),
        ("Since 12/03/2024 and 2023-12-12.", "Since [date] and [date]."),
        ("2024年3月5日より", "[date]より"),
        ("Told the Dr. No change.", "Told the Dr. No change."),
        (MEDICINE, MEDICINE),
    ],
)
def test_what_is_taken_out(typed, left):
    assert REDACT(typed) == left


@given(
    day=st.dates(date(1900, 1, 1), date(2099, 1, 1)),
    form=st.sampled_from(
        ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %B %Y", "%B %d, %Y", "%d-%b-%y", "%b %Y", "%d%b%Y"]
    ),
)
def test_a_date_goes_in_any_form(day, form):
    assert REDACT(f"Unchanged since {day:{form}}.") == "Unchanged since [date]."


def test_a_name_that_is_a_word_of_the_report_does_not_change_its_meaning():
    redact = Redactor(["No, Minjun", "Small"], [])
    assert redact(MEDICINE) == MEDICINE
    assert redact("Mr No, that is Minjun No, came with Small.") == "Mr [name], that is [name], came with [name]."


def test_a_file_that_names_nobody_is_taken_to_be_named_after_its_patient():
    redact = Redactor.of([(Metadata(), "quilla_right_effusion.png")])
    assert redact("Quilla has a right effusion.") == "[name] has a right effusion."
