import threading

import numpy as np
import pydicom
import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QColor, QImage, QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QApplication

from cxrviewer.imaging import Location, read_radiograph
from cxrviewer.review.state import film_loader
from cxrviewer.ui.dialogs import dialog_controller
from cxrviewer.ui.theme import CONTOUR_COLOURS
from cxrviewer.ui.viewport.corner_text import age_and_sex, side_markers
from tests.made_up import HOT_SPOT, save_film


@pytest.fixture
def reading(start, clinic, settle):
    window = settle(start(clinic))
    window.viewer.display.set(heatmap=True)
    return window


def frame(view):
    image = view.grab().toImage().convertToFormat(QImage.Format_RGBA8888)
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3].astype(int)


def on_screen(view, x, y):
    return view.to_view(view.picture.radiograph).map(QPointF(x, y))


def colour_at(view, x, y):
    point = on_screen(view, x, y).toPoint()
    return frame(view)[point.y(), point.x()]


def drag(view, button, start, end):
    steps = [(QEvent.MouseButtonPress, start, button), (QEvent.MouseMove, end, button)]
    for kind, point, held in [*steps, (QEvent.MouseButtonRelease, end, Qt.NoButton)]:
        QApplication.sendEvent(view, QMouseEvent(kind, point, point, button, held, Qt.NoModifier))


def wheel(view, at, notches, modifier=Qt.NoModifier):
    event = QWheelEvent(at, at, QPoint(), QPoint(0, 120 * notches), Qt.NoButton, modifier, Qt.NoScrollPhase, False)
    QApplication.sendEvent(view, event)


@pytest.mark.parametrize("keys", [[], ["R"], ["X"], ["R", "X", "+"], ["X", "Shift+R", "R", "R", "-"]])
def test_heat_and_sides_stay_on_the_anatomy(reading, press, keys):
    view = reading.viewports.main
    press(reading, *keys)
    x, y = HOT_SPOT[0] * 240, HOT_SPOT[1] * 288
    assert np.ptp(colour_at(view, x, y)) > 50 and np.ptp(colour_at(view, 240 - x, y)) == 0
    towards_right = on_screen(view, 0, 144) - on_screen(view, 120, 144)
    edge = tuple(np.sign(np.round(towards_right.toTuple())).astype(int))
    assert side_markers(view.shown.film.metadata, view.to_view(reading.viewports.film))[edge] == "R"
    press(reading, "H")
    assert colour_at(view, x, y) == pytest.approx([view.picture.rendering[int(y), int(x)]] * 3, abs=8)


def test_opacity_contours_and_the_top_four(reading, press):
    view, spot = reading.viewports.main, (HOT_SPOT[0] * 240, HOT_SPOT[1] * 288)
    strong = np.ptp(colour_at(view, *spot))
    reading.findings.opacity.setValue(15)
    assert 0 < np.ptp(colour_at(view, *spot)) < strong / 2
    press(reading, "C")

    def shows(colour):
        return (np.abs(frame(view) - QColor(colour).getRgb()[:3]).max(2) < 25).any()

    assert np.ptp(colour_at(view, *spot)) == 0 and shows(CONTOUR_COLOURS[0]) and not shows(CONTOUR_COLOURS[1])
    press(reading, "A")
    assert shows(CONTOUR_COLOURS[1])
    press(reading, "4")
    assert [each.finding for each in reading.viewports.views] == list(view.shown.analysis.findings[:4])


def test_window_invert_and_presets_change_the_greys_and_never_the_answer(reading, press, model):
    view, calls = reading.viewports.main, model.calls
    before = colour_at(view, 170, 120)[0]
    drag(view, Qt.LeftButton, QPointF(300, 300), QPointF(300, 340))
    darker = colour_at(view, 170, 120)[0]
    press(reading, "0", "I")
    inverted = colour_at(view, 170, 120)[0]
    assert darker < before - 15 and inverted == pytest.approx(255 - before, abs=2)
    press(reading, "I", "W", "W")
    assert view.display_window.voi.name == "Lungs" and colour_at(view, 170, 120)[0] > before
    assert model.calls == calls


def test_zoom_keeps_the_point_under_the_pointer_and_pan_follows_it(reading, press):
    view = reading.viewports.main
    at = on_screen(view, 100, 120)
    wheel(view, at, 3)
    assert view.view_transform.zoom > 1.5 and (on_screen(view, 100, 120) - at).manhattanLength() < 0.01
    drag(view, Qt.MiddleButton, at, at + QPointF(40, -25))
    assert (on_screen(view, 100, 120) - at).toTuple() == pytest.approx((40, -25))
    press(reading, "1")
    assert (on_screen(view, 101, 120) - on_screen(view, 100, 120)).x() == pytest.approx(1)
    press(reading, "F")
    assert (on_screen(view, 0, 0).y(), on_screen(view, 0, 288).y()) == pytest.approx((0, view.height()))


def test_the_magnifier_shows_the_film_under_the_heat(reading, press):
    view, spot = reading.viewports.main, (HOT_SPOT[0] * 240, HOT_SPOT[1] * 288)
    press(reading, "M")
    view.pointer = on_screen(view, *spot)
    assert colour_at(view, *spot) == pytest.approx([view.picture.rendering[int(spot[1]), int(spot[0])]] * 3, abs=10)


def test_a_lateral_shows_beside_its_frontal_and_can_be_analysed_anyway(start, clinic, settle, press):
    save_film(clinic / "0.dcm", 1, seed=50, ViewPosition="LL", StudyDate="20240301")
    window = settle(start(clinic))
    main, beside = window.viewports.views[:2]
    assert [view.shown.film.metadata.view for view in (main, beside)] == ["PA", "LL"] and beside.isVisible()
    wheel(main, QPointF(99, 99), -1)
    assert "lateral" in settle(window).findings.cautions.text() and main.heat_layer.image is None
    press(window, "Shift+A")
    assert "analysed anyway" in window.findings.headline.text() and window.findings.list.rows == []


def test_a_prior_is_dated_linked_and_compared(start, clinic, settle, press, monkeypatch):
    save_film(clinic / "4.dcm", 1, "Edema", seed=60, StudyInstanceUID="2.25.4", StudyDate="20240220")
    window, questions = settle(start(clinic)), []
    monkeypatch.setattr(dialog_controller, "ask", lambda _, question, yes: questions.append(question) or questions[1:])
    press(window, "P")
    assert window.viewer.selection.prior is None and "2024-02-20" in questions[0]
    press(window, "P", "P", "P", "+")
    assert len(questions) == 2 and window.report.editor.fields["comparison"].toPlainText().endswith("2024-02-20.")
    current, prior = window.viewports.views[:2]
    assert (prior.shown.study.label.date, prior.pane.caption) == ("2024-02-20", "PRIOR\n10 days before")
    assert prior.view_transform.zoom == current.view_transform.zoom > 1
    press(window, "Right", "P")
    assert not prior.isVisible() and "no earlier film" in window.viewer.messages.text


def test_one_key_hides_identity(start, tmp_path, model, settle, press):
    for number in (1, 2):
        save_film(tmp_path / "twins" / f"{number}.dcm", number, seed=0, StudyDate=f"202{number}0101")
    window = settle(start(tmp_path / "twins"))

    def look_alike():
        press(window, "Left")
        first = frame(window.viewports.main)
        press(window, "Right")
        return np.array_equal(first, frame(window.viewports.main))

    assert not look_alike()
    press(window, "Z")
    assert look_alike() and window.worklist.rows.describe(0).spoken == "Study 1, PA, No flag; 10% abnormal, unread"


def test_tags_can_be_searched(reading, press, qtbot):
    press(reading, "D")
    dialog = reading.controls.dialogs.current
    qtbot.waitUntil(lambda: dialog.table.topLevelItemCount() > 10)
    dialog.search.setText("view position")
    assert dialog.table.topLevelItemCount() == 1 and dialog.table.topLevelItem(0).text(2) == "PA"


def texts(window):
    return [measurement.text for measurement in window.viewer.selection.study.read.measurements]


def test_a_length_is_drawn_moved_undone_and_redone_on_a_rotated_film(reading, press, settle):
    view = reading.viewports.main
    press(reading, "R", "L")
    drag(view, Qt.LeftButton, on_screen(view, 20, 20), on_screen(view, 80, 100))
    assert texts(settle(reading)) == ["50.0 mm at detector"]
    drag(view, Qt.LeftButton, on_screen(view, 80, 100), on_screen(view, 20, 60))
    assert texts(settle(reading)) == ["20.0 mm at detector"]
    for key, expected in [("Del", None), ("Ctrl+Z", "20"), ("Ctrl+Z", "50"), ("Ctrl+Z", None), ("Ctrl+Y", "50")]:
        press(reading, key)
        assert texts(reading) == ([f"{expected}.0 mm at detector"] if expected else [])
    press(reading, "Right", "Ctrl+Z")
    assert view.measurements() == [] and len(reading.viewer.worklist.rows[0].read.measurements) == 1


def test_angle_ellipse_and_arrow(reading, press, settle, qtbot):
    view = reading.viewports.main
    press(reading, "G")
    for point in [(100, 50), (50, 50), (50, 100)]:
        drag(view, Qt.LeftButton, on_screen(view, *point), on_screen(view, *point))
    for key in "SQ":
        press(reading, key)
        drag(view, Qt.LeftButton, on_screen(view, 150, 150), on_screen(view, 190, 170))
    settle(reading)
    qtbot.keyClicks(QApplication.activeModalWidget().search, "<b>here</b>")
    press(reading, "Return")
    angle, ellipse, arrow = texts(settle(reading))
    assert (angle, arrow) == ("90.0°", "<b>here</b>") and ellipse.startswith("157 mm² at detector\nmean")
    assert np.ptp(colour_at(view, 50, 50)) > 50


def test_the_automatic_ratio_is_placed_and_corrected(reading, press, settle):
    view = reading.viewports.main
    press(reading, "K")
    drag(view, Qt.LeftButton, on_screen(view, 180, 200), on_screen(view, 180.3, 200))
    assert [each.text for each in view.measurements()] == ["CTR 0.50, the model's"] and not texts(settle(reading))
    drag(view, Qt.LeftButton, on_screen(view, 180, 200), on_screen(view, 200, 210))
    assert settle(reading).findings.ratio.text() == "CTR 0.60, yours"


def test_backspace_deletes_the_chosen_measurement_and_leaves_the_verdict(reading, press, settle):
    view = reading.viewports.main
    press(reading, "N", "Up", "L")
    drag(view, Qt.LeftButton, on_screen(view, 20, 20), on_screen(view, 80, 100))
    press(settle(reading), "Backspace", "Backspace")
    assert not texts(reading) and reading.viewer.editor.read().report.rejected == ("Effusion",)
    press(reading, "Esc", "Backspace")
    assert reading.viewer.editor.read().report.rejected == ()


def test_an_age_in_months_shows_as_the_file_states_it(tmp_path):
    films = [read_radiograph(Location(save_film(tmp_path / "a.dcm", 1, PatientAge=f"{n:03}M"))) for n in range(1, 24)]
    assert [age_and_sex(film.metadata) for film in films] == [f"{n} mo" for n in range(1, 24)]


def test_without_identity_burned_in_text_and_overlay_planes_are_gone(
    start, tmp_path, model, settle, press, monkeypatch
):
    plane = np.zeros((288, 240), bool)
    plane[110:130, 60:80] = True
    dataset = pydicom.dcmread(save_film(tmp_path / "a.dcm", 1, ReasonForStudy="Number1 fell"))
    for element, vr, value in [
        (0x10, "US", 288), (0x11, "US", 240), (0x40, "CS", "G"), (0x50, "SS", [1, 1]), (0x100, "US", 1),
        (0x102, "US", 0), (0x3000, "OW", np.packbits(plane, bitorder="little").tobytes()),
    ]:  # fmt: skip
        dataset.add_new((0x6000, element), vr, value)
    dataset.save_as(tmp_path / "a.dcm")
    searched = threading.Event()
    monkeypatch.setattr(film_loader, "find_text", lambda _: searched.wait(20) and [(110, 200, 130, 220)])
    window = settle(start(tmp_path / "a.dcm"))
    view = window.viewports.main
    assert colour_at(view, 70, 120)[0] == 255 and colour_at(view, 120, 210)[0] > 50
    press(window, "Z", wait=False)
    assert view.film_layer.image is None
    searched.set()
    settle(window)
    assert colour_at(view, 70, 120)[0] < 200 and colour_at(view, 120, 210)[0] == 0
    assert window.report.editor.fields["indication"].toPlainText().startswith("[name]")
    press(window, "Z")
    saved, place = window.controls.grab_view(identity=False), on_screen(view, 70, 120).toPoint()
    assert saved.pixelColor(place).red() < 200 and saved.pixelColor(on_screen(view, 120, 210).toPoint()).red() == 0
