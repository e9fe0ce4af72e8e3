"""The left of the window: the studies, their filters, and the progress of the analysis."""

import html
from collections.abc import Iterable
from functools import lru_cache

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QRect, Qt, QTimer
from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtWidgets import (
    QComboBox,
    QGridLayout,
    QHeaderView,
    QLineEdit,
    QProgressBar,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QWidget,
)

from cxrviewer.analysis.phrases import DOUBTFUL_FROM
from cxrviewer.analysis.vocabulary import plain_name, usual_labels
from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.review.worklist import ANY_FLAG, ORDERS, STATES, Study, WorklistFilter
from cxrviewer.ui import theme
from cxrviewer.ui.display import Display
from cxrviewer.ui.panels.finding_list import Index
from cxrviewer.ui.widgets import RIGHT, Typing, button, draw_line, plain_label

REFRESH_MILLISECONDS = 150
STATE_COLOURS = {
    "signed": theme.READER,
    "in progress": theme.POSSIBLE,
    "unreadable": theme.ALERT,
    "missing": theme.ALERT,
}
ROOT = QModelIndex()


def study_lines(study: Study, row: int, hide_identity: bool) -> tuple[str, str, str]:
    """Who; when and which views; what the model says."""
    label, opinion = study.label, study.opinion
    views = " ".join(dict.fromkeys(film.metadata.view for film in study.films if film.metadata.view))
    views = views or (f"{len(study.films)} images" if len(study.films) > 1 else "")
    answer = ""
    if opinion and opinion.flagged:
        answer = "▲ " + ", ".join(map(plain_name, opinion.flagged))
    elif opinion and opinion.abnormal >= DOUBTFUL_FROM:
        answer = "No flag; may be abnormal"
    elif opinion:
        answer = "Nothing flagged" if opinion.probabilities else "Declined"
    name, date = (f"Study {row + 1}", "") if hide_identity else (label.patient, label.date)
    return name, f"{date} {views}".strip(), answer


class _Rows(QAbstractTableModel):
    def __init__(self, display: Display, parent: QWidget) -> None:
        super().__init__(parent)
        self.studies: list[Study] = []
        self._display = display

    def rowCount(self, parent: Index = ROOT) -> int:
        return len(self.studies)

    def columnCount(self, parent: Index = ROOT) -> int:
        return 1

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if role != Qt.ItemDataRole.AccessibleTextRole:
            return None
        study = self.studies[index.row()]
        return ", ".join(filter(None, (*study_lines(study, index.row(), self._display.hide_identity), study.state)))

    def replace(self, studies: list[Study]) -> None:
        """Rows come and go only at the end, which keeps the scroll position and costs nothing per row."""
        had, have = len(self.studies), len(studies)
        if have > had:
            self.beginInsertRows(ROOT, had, have - 1)
        elif have < had:
            self.beginRemoveRows(ROOT, have, had - 1)
        self.studies = studies
        if have != had:
            (self.endInsertRows if have > had else self.endRemoveRows)()


class _RowPainter(QStyledItemDelegate):
    def __init__(self, rows: _Rows, station: ViewerModel, display: Display) -> None:
        super().__init__(rows)
        self._rows, self._station, self._display = rows, station, display

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        study, area = self._rows.studies[index.row()], option.rect
        painter.save()
        if study is self._station.study:
            painter.fillRect(area, QColor(theme.CHOSEN))
        frame = QRect(area.left() + 4, area.top() + 4, area.height() - 8, area.height() - 8)
        painter.fillRect(frame, QColor("black"))
        if glimpse := next((film.glimpse for film in study.films if not film.error), None):
            image = _thumbnail(glimpse.thumbnail)
            target = QRect(frame.topLeft(), image.size().scaled(frame.size(), Qt.AspectRatioMode.KeepAspectRatio))
            target.moveCenter(frame.center())
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(target, image)
        height = painter.fontMetrics().height()
        line = QRect(frame.right() + 8, area.top() + 5, area.right() - frame.right() - 12, height)
        name, when, answer = study_lines(study, index.row(), self._display.hide_identity)
        draw_line(painter, line, name, theme.TEXT)
        line.translate(0, height)
        state = {"unread": "", "signed": "✓ signed", "in progress": "begun"}.get(study.state, study.state)
        used = draw_line(painter, line, state, STATE_COLOURS.get(study.state, theme.DIM), RIGHT)
        draw_line(painter, line.adjusted(0, 0, -used - 4, 0), when, theme.DIM)
        draw_line(painter, line.translated(0, height), answer, theme.FLAG if answer.startswith("▲") else theme.DIM)
        painter.restore()


@lru_cache(maxsize=128)
def _thumbnail(jpeg: bytes) -> QImage:
    return QImage.fromData(jpeg)


class WorklistPanel(QWidget):
    def __init__(self, station: ViewerModel, display: Display, stage: QWidget) -> None:
        super().__init__()
        self._station, self._stage = station, stage
        self._followed: Study | None = None
        self.rows = _Rows(display, self)
        self.search = QLineEdit(placeholderText="Search name, ID or date (/)", clearButtonEnabled=True)
        self.search.textChanged.connect(self.refresh)
        keys = Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Down, Qt.Key.Key_Escape
        Typing(self.search, keys, self._leave_search)
        self.state = self._choice([("Any state", ""), *((state.capitalize(), state) for state in STATES)])
        findings = ((plain_name(label), label) for label in usual_labels())
        self.finding = self._choice([("All findings", ""), ("Any flag", ANY_FLAG), *findings])
        self.order = self._choice((name, name) for name in ORDERS)
        self.order.setCurrentText(station.preferences.get("order", ""))
        self.table = self._table(display)
        self.count = plain_label(role="dim")
        self.progress = QProgressBar(format="Analysed %v of %m")
        self.stop = button("", self._stop_or_resume)
        self._timer = QTimer(self, singleShot=True, interval=REFRESH_MILLISECONDS)
        self._timer.timeout.connect(self.refresh)
        for choice in (self.state, self.finding, self.order):
            choice.currentIndexChanged.connect(self.refresh)
        self.setMinimumWidth(230)
        grid = QGridLayout(self)
        grid.setContentsMargins(4, 4, 4, 4)
        grid.setSpacing(4)
        for row, part in {0: self.search, 2: self.order, 3: self.table, 4: self.count}.items():
            grid.addWidget(part, row, 0, 1, 4)
        grid.addWidget(self.state, 1, 0, 1, 2)
        grid.addWidget(self.finding, 1, 2, 1, 2)
        grid.addWidget(self.progress, 5, 0, 1, 3)
        grid.addWidget(self.stop, 5, 3)

    def refresh_soon(self) -> None:
        if not self._timer.isActive():
            # Sorting a long list takes long enough to be felt if it comes too often.
            self._timer.start(max(REFRESH_MILLISECONDS, len(self._station.rows) // 10))

    def refresh(self) -> None:
        station = self._station
        choices = (choice.currentData() for choice in (self.state, self.finding, self.order))
        self.rows.replace(station.arrange(WorklistFilter(self.search.text(), *choices)))
        self.follow()
        self.table.viewport().update()
        listed, total = len(station.rows), len(station.catalogue.studies)
        count = f"{listed} of {total} studies" if listed < total else f"{total} {'study' if total == 1 else 'studies'}"
        passed_over = station.catalogue.passed_over.total()
        self.count.setText(count + (f"; {passed_over} passed over" if passed_over else ""))
        reasons = (f"{number}: {reason}" for reason, number in station.catalogue.passed_over.items())
        self.count.setToolTip("".join(f"<p>{html.escape(reason)}</p>" for reason in reasons))
        backlog, scanning = station.backlog, bool(station.catalogue.scans)
        for part in (self.progress, self.stop):
            part.setVisible(scanning or bool(backlog.left and not backlog.problem))
        self.progress.setRange(0, backlog.total)
        self.progress.setValue(backlog.total - backlog.left)
        self.stop.setText("Resume" if backlog.paused and not scanning else "Stop")

    def follow(self) -> None:
        """Bring a newly chosen study's row into view."""
        study, studies = self._station.study, self.rows.studies
        if study is self._followed:
            return
        for changed in (self._followed, study):
            if changed in studies:
                self.table.update(self.rows.index(studies.index(changed), 0))
        self._followed = study if study in studies else None
        if self._followed:
            row = studies.index(self._followed)
            # With the next study in view too.
            for wanted in (min(row + 1, len(studies) - 1), row):
                self.table.scrollTo(self.rows.index(wanted, 0))

    def _stop_or_resume(self) -> None:
        self._station.backlog.pause(self.stop.text() == "Stop")
        self._station.catalogue.stop()
        self.refresh()

    def _leave_search(self, key: Qt.Key) -> None:
        self._stage.setFocus()
        if key == Qt.Key.Key_Escape:
            self.search.clear()
        elif matches := self._station.view.arrange(self._station.rows):
            self._station.select(matches[0])
            self.refresh()

    def _choice(self, options: Iterable[tuple[str, str]]) -> QComboBox:
        choice = QComboBox(maxVisibleItems=20, minimumContentsLength=6)
        choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        choice.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        for text, value in options:
            choice.addItem(text, value)
        choice.view().setMinimumWidth(choice.view().sizeHintForColumn(0) + 30)
        choice.activated.connect(lambda: self._stage.setFocus())
        return choice

    def _table(self, display: Display) -> QTableView:
        table = QTableView(showGrid=False)
        table.setAccessibleName("Worklist")
        table.setModel(self.rows)
        table.setItemDelegate(_RowPainter(self.rows, self._station, display))
        table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        table.setSelectionMode(QTableView.SelectionMode.NoSelection)
        table.setFrameShape(QTableView.Shape.NoFrame)
        table.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        table.verticalHeader().setDefaultSectionSize(3 * self.fontMetrics().height() + 11)
        table.horizontalHeader().hide()
        table.verticalHeader().hide()
        table.pressed.connect(self._choose)
        return table

    def _choose(self, index: QModelIndex) -> None:
        self._stage.setFocus()
        self._station.select(self.rows.studies[index.row()])
