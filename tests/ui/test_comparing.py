from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt

from cxrviewer.ui.single_instance import NamedAtStart
from cxrviewer.ui.viewport import corner_text, film_drawing
from tests.imaging.builders import phantom, picture, write
from tests.made_up import analysis, lungs, save_film
from tests.review.test_department import hung, visit
from tests.ui.test_viewing import colour_at, drag, on_screen, texts, wheel


@pytest.fixture
def comparing(start, tmp_path, model, settle, monkeypatch):
    """A PA and a lateral beside their priors, on which the lungs lie 12 pixels further right."""
    scripted = model.analyse

    def analyse(rendering, metadata, force=False):
        outlines = lungs(shift=12 * (metadata.study_date.year == 2023))
        organs = tuple(tuple(map(tuple, outline)) for outline in outlines)
        return scripted(rendering, metadata) if metadata.is_lateral else analysis(["Mass"], organs=organs)

    monkeypatch.setattr(model, "analyse", analyse)
    return settle(start(visit(tmp_path / "b", "20240101", "PA", "LL"), visit(tmp_path / "a", "20230101", "PA", "LL")))


def test_an_aligned_prior_stays_on_the_same_rib_and_can_be_laid_over_the_film(comparing, press, qtbot):
    current, prior, lateral, _ = comparing.viewports.views
    wheel(prior, QPointF(90, 90), 4, Qt.ControlModifier)
    drag(prior, Qt.MiddleButton, QPointF(90, 90), QPointF(120, 70))
    assert current.view_transform.zoom > 2 and lateral.view_transform.zoom == 1
    assert (on_screen(current, 60, 100) - on_screen(prior, 72, 100)).manhattanLength() < 3
    press(comparing, "Shift+F")
    shown = [comparing.viewports.flip_flicker() or prior.shown for _ in range(2)]
    assert {each.study.label.date for each in shown} == {"2023-01-01", "2024-01-01"} and prior.finding is None
    press(comparing, "Shift+S")
    qtbot.waitUntil(lambda: prior.difference_layer.image is not None)
    assert np.median(colour_at(prior, 72, 100)) == pytest.approx(128, abs=40)
    press(comparing, "Right", "Shift+S")
    assert prior.difference_layer.image is None and "prior of this view first" in comparing.viewer.messages.text


def test_every_pane_windows_and_measures_and_only_this_studys_marks_are_kept(comparing, press, settle):
    current, prior, lateral, _ = comparing.viewports.views
    for view, length in ((lateral, 40), (prior, 60)):
        press(comparing, "L")
        drag(view, Qt.LeftButton, on_screen(view, 50, 50), on_screen(view, 50, 50 + length))
    assert texts(settle(comparing)) == ["20.0 mm at detector"] and not current.measurements()
    assert [each.text for each in prior.measurements()] == ["30.0 mm at detector"]
    press(comparing, "W", "W", "Del")
    assert (prior.display_window.voi.name, current.display_window.voi, prior.measurements()) == ("Lungs", None, [])
    press(comparing, "3")
    assert [view.isVisible() for view in comparing.viewports.views] == [False, True, False, False]
    press(comparing, "3")
    drag(lateral, Qt.RightButton, QPointF(90, 90), QPointF(90, 90))
    assert comparing.commands.pane_menu.isVisible() and comparing.viewports.active is lateral
    comparing.commands.pane_menu.close()
    comparing.commands.trigger("second_monitor")
    assert current.window() is comparing.viewports.image_window
    comparing.viewports.image_window.close()
    comparing.resize(768, 1366)
    settle(comparing)
    assert current.window() is comparing and comparing.splitter.is_portrait and comparing.width() == 768


def test_a_priors_lateral_is_reached_where_the_study_has_none(start, tmp_path, model, settle, press):
    window = settle(start(visit(tmp_path / "b", "20240101", "PA"), visit(tmp_path / "a", "20230101", "PA", "LL")))
    prior = window.viewports.views[1]
    press(window, "2", ".")
    assert hung(window.viewer) == ["20240101PA", "20230101LL"] and window.viewports.active is prior
    wheel(prior, QPointF(90, 90), 1)
    assert hung(settle(window).viewer) == ["20240101PA", "20230101PA"]
    press(window, ".", "Right", "Left")
    assert hung(window.viewer) == ["20240101PA", "20230101PA"]


def test_a_contours_name_stays_in_view_and_a_priors_has_no_percentage(comparing, monkeypatch):
    tags = []
    monkeypatch.setattr(film_drawing, "draw_tag", lambda painter, box, text, colour: tags.append((text, box)))
    current, prior, *_ = comparing.viewports.views
    wheel(current, on_screen(current, *current.finding.peak), 8, Qt.ControlModifier)
    tags.clear()
    for view in (current, prior):
        view.grab()
    assert [text for text, _ in tags] == [f"Mass {current.finding.percent}", "Mass"]
    assert all(box.top() > 15 and prior.rect().contains(box.toRect()) for _, box in tags)


def test_a_small_panes_legend_keeps_to_its_foot_and_off_the_caption(comparing, monkeypatch):
    tags = {}
    monkeypatch.setattr(corner_text, "draw_tag", lambda painter, box, text, *_: tags.update({text: box}))
    comparing.viewer.display.set(heatmap=True)
    current = comparing.viewports.views[0]
    current.grab()
    legend = tags[f"Mass {current.finding.percent}, flagged"]
    assert legend.bottom() == current.height() and legend.left() > tags["CURRENT"].right()
    current.resize(int(legend.width()) + 30, current.height())
    current.grab()
    assert not tags[f"Mass {current.finding.percent}, flagged"].intersects(tags["CURRENT"])


@pytest.mark.parametrize("history", ["", "Pleuritic pain and breathlessness after a lung biopsy. " * 4])
def test_the_film_stays_still_when_a_flag_makes_its_study_urgent(start, tmp_path, model, settle, press, history):
    for number, flags in enumerate(["Effusion Mass", ""], start=1):
        save_film(tmp_path / "clinic" / f"{number}.dcm", number, flags, AdditionalPatientHistory=history)
    window, seen = settle(start(tmp_path / "clinic")), {}
    for _ in range(2):
        seen[window.controls.context.urgency.text().partition(":")[0]] = window.viewports.geometry()
        press(window, "Right")
    assert seen["Urgent"] == seen[""]


def test_two_pngs_are_paired_and_the_urgency_table_is_changed_in_their_dialogs(start, tmp_path, model, settle, press):
    for seed in (1, 2):
        write(tmp_path / "png" / f"{seed}.png", picture(phantom(288, 240, seed), "PNG"))
    window = settle(start(tmp_path / "png"))
    press(window, "Ctrl+B", "Return")
    assert window.viewports.views[1].pane.caption == "PAIRED BY HAND" and window.controls.context.pairing.isVisible()
    assert window.report.editor.fields["comparison"].toPlainText() == "Chest radiograph of unknown date."
    window.commands.trigger("urgency")
    dialog = window.controls.dialogs.current
    for text, is_refused in (("[[level]", True), ('[[level]]\nname = "Now"', False)):
        dialog.text.setPlainText(text)
        dialog.save()
        assert dialog.isVisible() == is_refused
    assert [level.name for level in settle(window).viewer.worklist.filter.urgency.levels] == ["Now"]


def test_macos_repeating_a_file_named_at_the_start_is_ignored_once():
    named = NamedAtStart([Path("a.dcm")])
    assert [named.is_echo(Path(name).absolute()) for name in ("b.dcm", "a.dcm", "a.dcm")] == [False, True, False]
