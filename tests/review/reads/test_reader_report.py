import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from cxrviewer.analysis.maps.zones import Zone
from cxrviewer.analysis.vocabulary import known_terms
from cxrviewer.errors import UserError
from cxrviewer.review.reads.checklist import checklist
from cxrviewer.review.reads.labelling import is_normal, labels_of
from cxrviewer.review.reads.observation import Certainty, Change, Laterality, Observation, choices, zone_at
from cxrviewer.review.reads.reader_report import ReaderReport
from cxrviewer.review.reads.sentences import SECTIONS, StudyFacts
from cxrviewer.review.reads.suggestions import suggest
from cxrviewer.review.reads.templates import Phrasebook, ReportingSettings, ReportTemplate
from tests import made_up

BLANK = ReaderReport().within(StudyFacts(("PA", "LL")))
LABELS = list(known_terms())


def typed(words):
    return suggest(words)[0]


def known(report):
    return {label: value for label, value in labels_of(report, LABELS).items() if value is not None}


@pytest.mark.parametrize(
    ("words", "sentence"),
    [
        ("sm r eff", "Small right pleural effusion."),
        ("rll cons new", "Right lower lobe consolidation, new since the prior."),
        ("? 12mm luz nod", "Possible 12 mm left upper zone nodule."),
        ("Left lower zone atel", "Left lower zone atelectasis."),
        ("no ptx", "No pneumothorax."),
        ("r thi", "Right pleural thickening."),
        ("mass", "Mass."),
        ("nodule", "Nodule."),
        ("mild cardio", "Mild cardiomegaly."),
        ("ett right", "Endotracheal tube in the right main bronchus."),
        ("r cvc svc", "Right central venous catheter with its tip in the superior vena cava."),
        ("ng stom", "Nasogastric tube with its tip in the stomach."),
        ("free air", "Free gas under the diaphragm."),
        ("l rib #", "Left rib fracture."),
        ("azygos fissure, a variant.", "Azygos fissure, a variant."),
    ],
)
def test_a_few_letters_find_a_finding(words, sentence):
    assert typed(words).sentence() == sentence


def test_every_finding_is_found_by_its_name_and_every_label_has_an_entry():
    for item in checklist().values():
        assert typed(item.name).key == item.key
        assert set(item.may_be) <= set(LABELS)
    assert set(LABELS) <= set(checklist())


def test_the_normal_report():
    report = BLANK.call_rest_normal(flagged=["Mass"])
    assert [report.section(name) for name in ("technique", "comparison", "impression")] == [
        "PA and lateral chest radiographs.",
        "None.",
        "Normal chest radiograph.",
    ]
    assert known(report) == dict.fromkeys(LABELS, False) and is_normal(report)
    assert not report.unanswered(["Mass"])
    assert report.call_rest_normal(False) == BLANK


def test_a_finding_may_occur_twice_and_takes_its_marks_reading():
    first, second = typed("r nod").tied_to("m", Zone("right", "upper")), typed("l nod")
    report = BLANK.within(StudyFacts(readings={"m": "14.2 mm"})).put(first).put(second).call_rest_normal()
    assert report.section("impression") == "Right upper zone nodule (14.2 mm).\nLeft-sided nodule."
    assert "The lungs are otherwise clear." in report.section("findings")
    assert report.remove(first.id).verdict("Nodule") is True


def test_a_flag_brings_its_side_unless_the_sides_are_in_doubt():
    assert Observation.from_flag(made_up.finding("Mass", 0.9)).sentence() == "Right lower zone mass."
    assert Observation.from_flag(made_up.finding("Cardiomegaly", 0.9)).sentence() == "Cardiomegaly."
    assert Observation.of("Mass").placed(Zone("left", "upper", of_image=True)).sentence() == "Mass."


def test_a_mark_is_placed_on_an_upright_or_turned_film():
    def box(left, right, top=20, bottom=80):
        return ((left, top), (right, top), (right, bottom), (left, bottom), (left, top))

    organs = box(10, 45), box(55, 90), box(40, 70, 50)
    assert zone_at((20, 25), (100, 100), made_up.analysis(organs=organs)) == Zone("right", "upper")
    turned = tuple(tuple((y, 100 - x) for x, y in outline) for outline in organs)
    assert zone_at((75, 20), (100, 100), made_up.analysis(organs=turned, turns=1)) == Zone("left", "lower")
    assert zone_at((20, 25), (100, 100), made_up.analysis(declined="Lateral.")) is None


def test_a_reworded_sentence_follows_a_change_of_side():
    effusion = typed("r eff")
    report = BLANK.put(effusion).write("findings", "Right pleural effusion, loculated laterally.\nRotated.")
    report = report.put(replace(effusion, side="left"))
    assert report.section("findings") == "Left pleural effusion, loculated laterally.\nRotated."
    report.check_complete()


def test_a_reworded_sentence_whose_finding_has_gone_is_kept_but_stops_the_signing():
    report = BLANK.call_rest_normal()
    report = report.write("findings", report.section("findings").replace("are clear", "are well expanded and clear"))
    report = report.put(typed("r mass"))
    assert report.doubts == ["The lungs are well expanded and clear."]
    with pytest.raises(UserError, match="well expanded"):
        report.check_complete()
    report.keep_wording().check_complete()
    report.write("findings", "Right-sided mass.").check_complete()


def test_an_empty_report_is_not_signed():
    with pytest.raises(UserError, match="empty"):
        BLANK.reject("Mass").check_complete()


def test_an_amendment_is_an_addendum():
    effusion = typed("r eff")
    signed = BLANK.put(effusion).call_rest_normal()
    with pytest.raises(UserError, match="addendum is empty"):
        signed.amending().within(signed.facts).check_complete()
    amended = signed.amending().put(replace(effusion, side="left")).put(typed("l ptx"))
    assert [amended.section(name) for name in SECTIONS] == [signed.section(name) for name in SECTIONS]
    assert amended.section("addendum").splitlines() == [
        'Corrected: Left pleural effusion. It was reported as "Right pleural effusion".',
        "Added: Left pneumothorax.",
    ]
    assert (known(amended)["Pneumothorax"], known(amended)["Mass"]) == (True, False)
    assert amended.amending().remove(effusion.id).section("addendum") == "Withdrawn: Left pleural effusion."
    with pytest.raises(UserError, match="addendum"):
        amended.write("findings", "Nothing.")


def test_only_what_the_report_says_becomes_a_label():
    report = BLANK.put(typed("r eff")).put(typed("poss nod")).put(typed("no l ptx")).reject("Mass").dismiss(["Edema"])
    assert known(report) == {"Effusion": True, "Mass": False}
    rest = known(report.put(typed("cons")).call_rest_normal())
    assert rest["Pneumothorax"] is False and not {"Nodule", "Pneumonia", "Lung_Opacity"} & rest.keys()


def test_the_readers_own_words_keep_a_label_from_being_absent():
    normal = BLANK.call_rest_normal()
    added = normal.write("impression", "Faint nodules on the left.")
    assert "Nodule" not in known(added) and known(added)["Effusion"] is False and is_normal(added) is None
    cut = normal.write("findings", normal.section("findings").replace("The lungs are clear.", ""))
    assert "Mass" not in known(cut) and is_normal(cut) is None
    assert is_normal(normal.put(typed("rib fr"))) is False


def test_verdicts_of_the_first_release_mean_what_they_did():
    report = ReaderReport.from_verdicts({"Effusion": True, "Mass": False}, "Nodule? See CT.", recorded=True)
    assert report.section("findings") == "No mass.\nPleural effusion.\nNodule? See CT."
    assert len(known(report)) == 14 and [label for label, value in known(report).items() if value] == ["Effusion"]
    assert report.amending().within(StudyFacts(("PA",), readings={"m": "3 mm"})).section("addendum") == ""
    assert known(ReaderReport.from_verdicts({"Mass": False}, "", recorded=False)) == {"Mass": False}
    assert is_normal(ReaderReport.from_verdicts({"Lung_Opacity": True}, "", recorded=True)) is False


def test_templates_and_macros():
    own = ReportTemplate("Mine", {"findings": "Clear lungs.\nNormal heart.", "impression": "NAD."}, normal=True)
    book = Phrasebook((ReportTemplate("ICU", {"technique": "Supine, portable."}), own), {"ct": "CT is advised."})
    stored = msgspec.json.decode(msgspec.json.encode(ReportingSettings().with_phrasebook("A", book).as_preference()))
    assert ReportingSettings.among(stored).phrasebook("A") == book
    normal = BLANK.call_rest_normal(wording=book.normal)
    assert normal.section("impression") == "NAD." and is_normal(normal)
    assert "Clear lungs" not in normal.put(typed("mass")).section("findings")
    assert BLANK.use_template(book.templates[0]).section("technique").endswith("\nSupine, portable.")
    assert [book.expansion(text) for text in ("Mass. .ct", "ct", "a.ct", "")] == [(3, "CT is advised."), *[None] * 3]


observations = st.builds(
    lambda key, **fields: replace(Observation.of(key), **fields),
    st.sampled_from(["Nodule", "Effusion", "picc", "sternotomy", "Custom_Label"]),
    id=st.sampled_from("abc"),
    side=st.sampled_from(choices(Laterality)),
    certainty=st.sampled_from(choices(Certainty)),
    change=st.sampled_from(choices(Change)),
)
edits = st.lists(
    st.tuples(st.just("put"), observations)
    | st.tuples(st.just("remove"), st.sampled_from("abc"))
    | st.tuples(st.sampled_from(["reject", "clear"]), st.sampled_from(["Nodule", "Effusion"]))
    | st.tuples(st.just("call_rest_normal"), st.booleans()),
    max_size=10,
)


def edited(report, steps):
    for method, argument in steps:
        report = getattr(report, method)(argument)
    return report


@given(edits, edits, st.sampled_from(["Told Dr Ng.", "A (b) \\1 [c]", "右肺"]), st.integers(0, 9))
def test_the_text_is_the_findings_sentences_and_the_readers_words(first, later, words, place):
    report = edited(BLANK, first)
    lines = report.section("findings").splitlines()
    lines.insert(place, words)
    report = edited(report.write("findings", "\n".join(lines)), later)
    assert sorted(report.section("findings").splitlines()) == sorted([words, *report.composed["findings"].values()])
    assert msgspec.json.decode(msgspec.json.encode(report), type=ReaderReport) == report
    assert report.within(report.facts) == report


@given(edits)
def test_a_label_never_contradicts_a_finding(steps):
    report = edited(BLANK, steps)
    seen = {each.key for each in report.observations if each.seen}
    mentioned = {each.key for each in report.observations} | set(report.rejected)
    for label, present in known(report).items():
        assert present == (label in seen)
        assert report.rest_normal or label in mentioned
    assert not (seen and is_normal(report))
