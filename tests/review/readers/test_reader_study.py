from cxrviewer.exchange.tables import session_csv
from cxrviewer.review.readers import teaching
from cxrviewer.review.readers.meeting import record_decision
from cxrviewer.review.readers.session_records import Decision
from cxrviewer.review.reads.study_design import StudyDesign
from cxrviewer.review.state import signing
from tests.review.readers.steps import panel, report, studies


def order(viewer):
    return [study.films[0].location.name for study in viewer.worklist.arrange()]


def test_a_seed_gives_one_order_everywhere_and_reading_starts_at_its_top(begin):
    ann, bob = (begin(name, StudyDesign(seed=7)) for name in ("Ann", "Bob"))
    assert (
        order(ann) == order(bob) == [each.films[0].location.name for each in ann.worklist.arrange(order="Newest first")]
    )
    assert ann.selection.study is ann.worklist.rows[0]
    orders = set()
    for seed in range(20):
        ann.sessions.save(design=StudyDesign(seed=seed))
        orders.add(tuple(order(ann)))
    assert len(orders) > 2


def test_each_read_takes_its_confidence_and_its_time_on_screen(begin, monkeypatch):
    asked, now = [], [0.0]
    monkeypatch.setattr(signing, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    ann = begin("Ann", StudyDesign(rated=("Effusion",), timed=True))
    ann.signing.confidence_due.connect(lambda: asked.append(True))
    ann.selection.select(None)
    for name, seconds in (("1.dcm", 10), ("2.dcm", 100), ("1.dcm", 5)):
        study = ann.go_to(name)
        now[0] += seconds
    report(ann)
    assert (asked, study.read.history) == ([True], ())
    report(ann, confidence={"Effusion": 2})
    now[0] += 4
    (case,) = panel(report(ann, "Effusion", confidence={"Effusion": 5})).cases
    stages = case.own.unaided, case.own.final
    assert [(each.confidence["Effusion"], each.seconds) for each in stages] == [(2, 15), (5, 4)]


def test_a_withheld_model_shows_nowhere_until_every_study_is_signed(begin):
    ann = report(begin("Ann", StudyDesign(withhold=True)))
    first = studies(ann)[0]
    assert (first.state, first.concealed, first.read.history[0].opinion) == ("signed", True, None)
    assert b"0.8" not in session_csv(studies(ann), identity=False)
    assert (panel(ann).model, panel(ann).cases[0].opinion) == ("", None)
    case = panel(report(report(ann))).cases[0]
    assert (case.opinion.flagged, case.own.unaided, case.own.shown) == (("Effusion",), case.own.final, None)


def test_a_study_that_another_session_is_to_read_blind_is_left_out(begin, films):
    ann = report(report(begin("Ann", StudyDesign())))
    ann.leave_session()
    ann.settle().open([films])
    assert (len(panel(ann.settle()).cases), panel(ann).held_back) == (1, 2)


def test_trainees_are_marked_against_the_reference_as_the_meeting_left_it(site, films):
    ann = report(report(report(site("Ann", films), "Effusion", "pacemaker"), "Nodule"))
    store, session = ann.storage.store, ann.sessions.current.id
    record_decision(store, session, panel(ann).cases[1].id, Decision({"Nodule": False}, "2a", "A nipple."))
    for case in panel(ann).cases:
        teaching.add_to_collection(store, session, "Basics", case, {})
    teaching.start_teaching(store, "Basics", "Idle")
    ann.resume(teaching.start_teaching(store, "Basics", "Tom"))
    assert teaching.marked_cases(panel(ann.settle())) == []
    for name, found in {"1.dcm": ["Effusion"], "2.dcm": ["Nodule"], "3.dcm": []}.items():
        ann.go_to(name)
        report(ann, *found)
    marked = teaching.marked_cases(panel(ann))
    assert [(x.found, x.missed, x.overcalled) for x in marked] == [
        (["Effusion"], ["pacemaker"], []),
        ([], [], ["Nodule"]),
        ([], [], []),
    ]
    assert "A nipple." in marked[1].reference.text
    assert teaching.score_text(marked, 0) == "Your score: 1 of 3 cases right; 1 of 2 findings found"
    teaching.delete_collection(store, "Basics")
    assert teaching.collections(store) == {}
