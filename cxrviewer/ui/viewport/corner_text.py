"""What is written around a film's edges: who and when, window and zoom, sides, scale and legend."""

import math

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QLinearGradient, QPainter, QPen, QTransform

from cxrviewer.analysis import overlay
from cxrviewer.imaging import Metadata, Radiograph
from cxrviewer.review.film_identity import whole_age
from cxrviewer.review.state.film_loader import LoadedFilm
from cxrviewer.ui import theme
from cxrviewer.ui.viewport.film_drawing import draw_tag, text_box
from cxrviewer.ui.viewport.view_transform import DisplayWindow, ViewTransform
from cxrviewer.ui.widgets import LEFT, RIGHT

MARGIN = 4
SMALL_PANE, SMALL_POINTS = 480, 7.5
OPPOSITES = str.maketrans("LRAPHF", "RLPAFH")
SCALE_LENGTHS_MM = (100, 50, 20, 10, 5, 2, 1, 0.5, 0.2, 0.1)


def age_and_sex(metadata: Metadata) -> str:
    return " ".join(filter(None, (whole_age(metadata.age_years), metadata.sex)))


def draw_absence(painter: QPainter, area: QRectF, shown: LoadedFilm | None, caption: str, hide_identity: bool) -> None:
    text = caption
    if shown and shown.film.error:
        text = f"{'This file' if hide_identity else shown.film.location.name} cannot be opened.\n\n{shown.film.error}"
    elif shown:
        text = "Hiding burned-in text…" if shown.picture else "Opening…"
    painter.setPen(QColor(theme.ALERT if shown and shown.film.error else theme.DIM))
    painter.drawText(area.adjusted(40, 0, -40, 0), Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, text)


def draw_identity(painter: QPainter, area: QRectF, shown: LoadedFilm, captions: list[str], hide_identity: bool) -> None:
    film, films = shown.film, shown.study.films
    metadata = film.metadata
    name, date = _name_and_date(shown, hide_identity)
    details = "  ".join(filter(None, ("" if hide_identity else metadata.patient_id, age_and_sex(metadata))))
    number = f"{films.index(film) + 1} of {len(films)}" if len(films) > 1 and film in films else ""
    _corner(painter, area, [name, details], LEFT, top=True)
    below = _corner(painter, area, [date, "  ".join(filter(None, (metadata.view, number)))], RIGHT, top=True)
    _corner(painter, area.adjusted(0, below, 0, 0), captions, RIGHT, top=True, colour=theme.FLAG)


def clear_of_identity(painter: QPainter, area: QRectF) -> QRectF:
    """Below the name, the date and a prior's captions."""
    return area.adjusted(0, (1 if is_small(area) else 5) * painter.fontMetrics().height() + 2 * MARGIN, 0, 0)


def is_small(area: QRectF) -> bool:
    """Whether text in the corners would cover the apices and the costophrenic angles."""
    return max(area.width(), area.height()) < SMALL_PANE or area.height() < SMALL_PANE * 0.75


def draw_briefly(
    painter: QPainter,
    area: QRectF,
    shown: LoadedFilm,
    captions: list[str],
    legend: str,
    to_view: QTransform,
    hide_identity: bool,
) -> None:
    """For a small pane: one line along its top, and one along its foot, with the legend's title but not its scale."""
    metadata, font = shown.film.metadata, painter.font()
    font.setPointSizeF(SMALL_POINTS)
    painter.save()
    painter.setFont(font)
    edges = area.adjusted(-MARGIN, -MARGIN, MARGIN, MARGIN)
    name, date = _name_and_date(shown, hide_identity)
    _corner(painter, edges, [name if hide_identity else f"{name}  {metadata.patient_id}".strip()], LEFT, top=True)
    _corner(painter, edges, [f"{date}  {metadata.view}".strip()], RIGHT, top=True)
    twice_as_wide = edges.adjusted(0, 0, area.width(), 0)
    caption = ", ".join(filter(None, captions))
    used = _corner(painter, twice_as_wide, [caption], LEFT, top=False, colour=theme.FLAG)
    fits_beside = text_box(painter, caption).width() + text_box(painter, legend).width() < area.width()
    _corner(painter, edges.adjusted(-area.width(), 0, 0, 0 if fits_beside else -used), [legend], RIGHT, top=False)
    painter.restore()
    _draw_sides(painter, area, metadata, to_view)


def alterations(view_transform: ViewTransform, display_window: DisplayWindow) -> list[str]:
    changes = {
        "Flipped": view_transform.flipped,
        f"Rotated {90 * view_transform.turns}°": view_transform.turns,
        "Inverted": display_window.inverted,
    }
    return [name for name, applies in changes.items() if applies]


def _name_and_date(shown: LoadedFilm, hide_identity: bool) -> tuple[str, str]:
    if hide_identity:
        return "Identity hidden", ""
    metadata = shown.film.metadata
    date = metadata.study_date.isoformat() if metadata.study_date else ""
    time = f" {metadata.study_time:%H:%M}" if date and metadata.study_time else ""
    return metadata.patient_name or shown.film.location.name, date + time


def draw_geometry(
    painter: QPainter,
    area: QRectF,
    film: Radiograph,
    to_view: QTransform,
    view_transform: ViewTransform,
    display_window: DisplayWindow,
    dpr: float,
) -> None:
    scale = math.hypot(to_view.m11(), to_view.m12())
    window, preset = display_window.window(film), (display_window.voi or film.presets[0]).name
    lines = [preset, f"W {window.width:.0f}  L {window.center:.0f}", f"Zoom {scale * dpr:.0%}"]
    used = _corner(painter, area, lines, LEFT, top=False)
    altered = alterations(view_transform, display_window)
    _corner(painter, area.adjusted(0, 0, 0, -used), altered, LEFT, top=False, colour=theme.FLAG)
    _draw_sides(painter, area, film.metadata, to_view)
    if spacing := film.metadata.spacing:
        _draw_scale(painter, area, scale / spacing.column_mm, spacing.at_detector)


def side_markers(metadata: Metadata, to_view: QTransform) -> dict[tuple[int, int], str]:
    """The file's Patient Orientation letter for each edge of the view, as a direction from its centre."""
    markers: dict[tuple[int, int], str] = {}
    axes = (to_view.m11(), to_view.m12()), (to_view.m21(), to_view.m22())
    for letters, axis in zip(metadata.orientation or (), axes, strict=False):
        x, y = np.sign(np.round(axis, 9)).astype(int).tolist()
        markers |= {(x, y): letters, (-x, -y): letters.translate(OPPOSITES)}
    return markers


def draw_legend(painter: QPainter, area: QRectF, title: str) -> None:
    line = painter.fontMetrics().height()
    box = text_box(painter, title).united(text_box(painter, "weak  evidence  strong")).adjusted(0, 0, 0, line + 10)
    box.moveBottomRight(area.bottomRight() - QPointF(MARGIN, MARGIN + 2 * line + 2))
    draw_tag(painter, box, title, theme.TEXT)
    bar = QRectF(box.left() + 4, box.top() + line + 3, box.width() - 8, 7)
    gradient = QLinearGradient(bar.topLeft(), bar.topRight())
    for heat, *colour in overlay.RAMP.tolist():
        gradient.setColorAt(heat, QColor(*map(int, colour)))
    painter.fillRect(bar, gradient)
    painter.setPen(QColor(theme.DIM))
    for word, side in (("weak", LEFT), ("evidence", Qt.AlignmentFlag.AlignHCenter), ("strong", RIGHT)):
        painter.drawText(QRectF(bar.left(), bar.bottom(), bar.width(), line), side, word)


def _draw_sides(painter: QPainter, area: QRectF, metadata: Metadata, to_view: QTransform) -> None:
    for (x, y), letters in side_markers(metadata, to_view).items():
        # Head and feet matter only when they are not where a reader expects them.
        if (y, letters) not in ((-1, "H"), (1, "F")):
            box = text_box(painter, letters)
            box.moveCenter(area.center() + QPointF(x * (area.width() / 2 - 16), y * (area.height() / 2 - 16)))
            draw_tag(painter, box, letters, theme.TEXT)


def _draw_scale(painter: QPainter, area: QRectF, pixels_per_mm: float, at_detector: bool) -> None:
    length = next((mm for mm in SCALE_LENGTHS_MM if mm * pixels_per_mm < area.width() / 4), None)
    if length is None:
        return
    text = f"{length} mm" + (" at detector" if at_detector else "")
    used = _corner(painter, area, [text], RIGHT, top=False)
    end = area.bottomRight() - QPointF(MARGIN + 2, MARGIN + used + 4)
    start, tick = end - QPointF(length * pixels_per_mm, 0), QPointF(0, 3)
    lines = [QLineF(start, end), QLineF(start - tick, start + tick), QLineF(end - tick, end + tick)]
    for pen in (QPen(QColor("black"), 3), QPen(QColor(theme.TEXT), 1)):
        painter.setPen(pen)
        painter.drawLines(lines)


def _corner(
    painter: QPainter, area: QRectF, lines: list[str], side: Qt.AlignmentFlag, top: bool, colour: str = theme.TEXT
) -> float:
    """Returns the height used."""
    room = int(area.width() / 2 - 3 * MARGIN)
    metrics = painter.fontMetrics()
    text = "\n".join(metrics.elidedText(line, Qt.TextElideMode.ElideMiddle, room) for line in lines if line)
    box = text_box(painter, text)
    box.moveLeft(area.left() + MARGIN if side == LEFT else area.right() - MARGIN - box.width())
    box.moveTop(area.top() + MARGIN if top else area.bottom() - MARGIN - box.height())
    draw_tag(painter, box, text, colour, side)
    return box.height() if text else 0
