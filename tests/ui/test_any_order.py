"""Actions in random order, without waiting for any of them."""

import random

import pytest

from cxrviewer.ui.actions import MENUS
from cxrviewer.ui.dialogs import dialog_controller
from tests.made_up import save_film

WITHOUT_DIALOGS = [
    action.id
    for title, actions in MENUS.items()
    for action in actions
    if action and title not in ("&PACS", "&Help") and not action.text.endswith("…")
    if action.id not in ("quit", "open_sample", "close_all", "full_screen")
]


@pytest.mark.parametrize("seed", range(4))
def test_the_screen_always_shows_one_studys_own_things(start, clinic, model, settle, qtbot, monkeypatch, seed):
    monkeypatch.setattr(dialog_controller, "ask", lambda *_: True)
    save_film(clinic / "lateral.dcm", 1, seed=50, ViewPosition="LL", StudyDate="20240301")
    save_film(clinic / "prior.dcm", 1, "Edema", seed=60, StudyInstanceUID="2.25.4", StudyDate="20230101")
    (clinic / "empty.dcm").touch()
    window, chance = start(clinic), random.Random(seed)
    viewer, model.delay = window.viewer, 0.005
    if seed % 2:
        viewer.resume(viewer.storage.store.create_session("Blind", "reader", blind=True))
    sometimes = [
        lambda: viewer.open([chance.choice([clinic, *sorted(clinic.iterdir())])], show=chance.random() < 0.5),
        lambda: save_film(clinic / "2.dcm", chance.choice([1, 2, 7]), seed=chance.randrange(99)),
        lambda: viewer.analyser.choose("default"),
        lambda: window.worklist.order.setCurrentIndex(chance.randrange(4)),
        lambda: window.worklist.state.setCurrentIndex(chance.randrange(3)),
        viewer.leave_session,
    ]
    for _ in range(250):
        if chance.random() < 0.15:
            chance.choices(sometimes, [10, 3, 2, 2, 2, 0.3])[0]()
        else:
            window.commands.trigger(
                chance.choice(WITHOUT_DIALOGS + ["next_study", "sign", "normal", "unblind", "split"] * 5)
            )
        qtbot.wait(chance.choice([0, 0, 1, 10]))
        shown, bars = viewer.selection.shown, [row.finding for row in window.findings.list.rows if row.finding]
        assert window.viewports.main.shown is shown
        assert shown is None or (shown.study is viewer.selection.study and shown.film in shown.study.films)
        assert not bars or (not viewer.selection.study.concealed and set(bars) <= set(shown.analysis.findings))
    settle(window)
