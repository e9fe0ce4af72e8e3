"""The left of the window: the studies, their filters, and the progress of the analysis."""

import html
from collections.abc import Iterable
from functools import lru_cache

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPoint, QRect, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtWidgets import (
    QApplication,
    QComboBox,
    QGridLayout,
    QHeaderView,
    QLineEdit,
    QMenu,
    QProgressBar,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QWidget,
)

from cxrviewer.analysis.vocabulary import plain_name
from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.review.state.worklist_model import StudyRow
from cxrviewer.review.worklist import ANY_FLAG, ORDERS, REFERENCES, STATES, Study
from cxrviewer.ui import theme
from cxrviewer.ui.widgets import RIGHT, Index, LeaveKeys, button, draw_line, plain_label

REFRESH_MILLISECONDS = 150
THUMBNAIL = 52
STATE_COLOURS = {
    "signed": theme.READER,
    "in progress": theme.POSSIBLE,
    "unreadable": theme.ALERT,
    "missing": theme.ALERT,
}
STATE_WORDS = {"unread": "", "signed": "✓ signed", "in progress": "begun"}
ROOT = QModelIndex()


class _WorklistRows(QAbstractTableModel):
    def __init__(self, viewer: ViewerModel, parent: QWidget) -> None:
        super().__init__(parent)
        self.studies: list[Study] = []
        self._viewer = viewer

    def describe(self, row: int) -> StudyRow:
        return self._viewer.worklist.describe(self.studies[row], row + 1, self._viewer.display.hide_identity)

    def rowCount(self, parent: Index = ROOT) -> int:
        return len(self.studies)

    def columnCount(self, parent: Index = ROOT) -> int:
        return 1

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if role == Qt.ItemDataRole.ToolTipRole:
            row = self.describe(index.row())
            return "".join(f"<p>{html.escape(line)}</p>" for line in (row.spoken, row.reason) if line)
        return self.describe(index.row()).spoken if role == Qt.ItemDataRole.AccessibleTextRole else None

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


class _StudyPainter(QStyledItemDelegate):
    def __init__(self, rows: _WorklistRows, viewer: ViewerModel) -> None:
        super().__init__(rows)
        self._rows, self._viewer = rows, viewer

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        study, area = self._rows.studies[index.row()], option.rect
        row = self._rows.describe(index.row())
        painter.save()
        if study is self._viewer.selection.study:
            painter.fillRect(area, QColor(theme.CHOSEN))
        frame = QRect(area.left() + 4, area.center().y() - THUMBNAIL // 2, THUMBNAIL, THUMBNAIL)
        painter.fillRect(frame, QColor("black"))
        if row.thumbnail:
            image = _thumbnail(row.thumbnail)
            target = QRect(frame.topLeft(), image.size().scaled(frame.size(), Qt.AspectRatioMode.KeepAspectRatio))
            target.moveCenter(frame.center())
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(target, image)
        height = painter.fontMetrics().height()
        line = QRect(frame.right() + 8, area.top() + 5, area.right() - frame.right() - 12, height)
        state = ", ".join(filter(None, (STATE_WORDS.get(row.state, row.state), row.delivery)))
        state_colour = theme.ALERT if row.delivery == "failed" else STATE_COLOURS.get(row.state, theme.DIM)
        answer_colour = theme.FLAG if row.flagged else theme.READER if row.state == "signed" else theme.DIM
        for left, left_colour, right, right_colour in (
            (row.name, theme.TEXT, row.badge, theme.ALERT if row.is_most_urgent else theme.FLAG),
            (row.details, theme.DIM, "", theme.DIM),
            (row.when, theme.DIM, "prior" * row.has_prior, theme.POSSIBLE),
            ("▲ " * row.flagged + row.answer, answer_colour, state, state_colour),
        ):
            used = draw_line(painter, line, right, right_colour, RIGHT)
            draw_line(painter, line.adjusted(0, 0, -used - 4, 0), left, left_colour)
            line.translate(0, height)
        painter.fillRect(area.left(), area.bottom(), area.width(), 1, QColor(theme.RAISED))
        painter.restore()


@lru_cache(maxsize=128)
def _thumbnail(jpeg: bytes) -> QImage:
    return QImage.fromData(jpeg)


class WorklistPanel(QWidget):
    refreshed = Signal()

    def __init__(self, viewer: ViewerModel, viewports: QWidget) -> None:
        super().__init__()
        self._viewer, self._viewports = viewer, viewports
        self._followed: Study | None = None
        self.rows = _WorklistRows(viewer, self)
        self.search = QLineEdit(placeholderText="Search name, ID or date (/)", clearButtonEnabled=True)
        self.search.textChanged.connect(self.refresh)
        keys = Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Down, Qt.Key.Key_Escape
        LeaveKeys(self.search, keys, self._leave_search)
        self.state = self._choice(
            [("Any state", ""), *((state.capitalize(), state) for state in (*STATES, REFERENCES))]
        )
        findings = ((plain_name(label), label) for label in viewer.worklist.finding_labels())
        self.finding = self._choice([("All findings", ""), ("Any flag", ANY_FLAG), *findings])
        self.order = self._choice((name, name) for name in ORDERS)
        self.order.setCurrentText(viewer.worklist.filter.order)
        self.table = self._table()
        self.count = plain_label(role="dim")
        self.progress = QProgressBar(format="Analysed %v of %m")
        self.stop = button("", viewer.queue.stop_or_resume)
        self._timer = QTimer(self, singleShot=True, interval=REFRESH_MILLISECONDS)
        self._timer.timeout.connect(self.refresh)
        for choice in (self.state, self.finding, self.order):
            choice.currentIndexChanged.connect(self.refresh)
        viewer.worklist.changed.connect(self.refresh_soon)
        viewer.display.changed.connect(self._repaint_rows)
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
            self._timer.start(max(REFRESH_MILLISECONDS, len(self._viewer.worklist.rows) // 10))

    def refresh(self) -> None:
        worklist, queue = self._viewer.worklist, self._viewer.queue
        state, finding, order = (choice.currentData() for choice in (self.state, self.finding, self.order))
        self.rows.replace(worklist.arrange(search=self.search.text(), state=state, finding=finding, order=order))
        self.follow()
        self.refreshed.emit()
        self.table.viewport().update()
        for label in worklist.finding_labels():
            if self.finding.findData(label) < 0:
                self.finding.addItem(plain_name(label), label)
        self.count.setText(worklist.count_text)
        reasons = (f"{number}: {reason}" for reason, number in self._viewer.index.passed_over.items())
        self.count.setToolTip("".join(f"<p>{html.escape(reason)}</p>" for reason in reasons))
        for part in (self.progress, self.stop):
            part.setVisible(queue.is_working)
        self.progress.setRange(0, queue.total)
        self.progress.setValue(queue.total - queue.left)
        self.stop.setText("Resume" if queue.is_stopped else "Stop")

    def _repaint_rows(self) -> None:
        self.table.viewport().update()

    def follow(self) -> None:
        """Bring a newly chosen study's row into view."""
        study, studies = self._viewer.selection.study, self.rows.studies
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

    def _leave_search(self, key: Qt.Key) -> None:
        self._viewports.setFocus()
        if key == Qt.Key.Key_Escape:
            self.search.clear()
        elif match := self._viewer.worklist.first_match():
            self._viewer.selection.select(match)
            self.refresh()

    def _choice(self, options: Iterable[tuple[str, str]]) -> QComboBox:
        choice = QComboBox(maxVisibleItems=20, minimumContentsLength=6)
        choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        choice.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        for text, value in options:
            choice.addItem(text, value)
        choice.view().setMinimumWidth(choice.view().sizeHintForColumn(0) + 30)
        choice.activated.connect(lambda: self._viewports.setFocus())
        return choice

    def _table(self) -> QTableView:
        table = QTableView(showGrid=False)
        table.setAccessibleName("Worklist")
        table.setModel(self.rows)
        table.setItemDelegate(_StudyPainter(self.rows, self._viewer))
        table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        table.setSelectionMode(QTableView.SelectionMode.NoSelection)
        table.setFrameShape(QTableView.Shape.NoFrame)
        table.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        table.verticalHeader().setDefaultSectionSize(4 * self.fontMetrics().height() + 11)
        table.horizontalHeader().hide()
        table.verticalHeader().hide()
        table.pressed.connect(self._choose)
        table.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        table.customContextMenuRequested.connect(self._offer_pairing)
        return table

    def _choose(self, index: QModelIndex) -> None:
        self._viewports.setFocus()
        if not QApplication.mouseButtons() & Qt.MouseButton.RightButton:
            self._viewer.selection.select(self.rows.studies[index.row()])

    def _offer_pairing(self, at: QPoint) -> None:
        selection, row = self._viewer.selection, self.table.rowAt(at.y())
        if row >= 0 and selection.can_pair(other := self.rows.studies[row]):
            menu = QMenu(self)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            menu.addAction("Show beside the study on screen", lambda: selection.pair_by_hand(other))
            menu.popup(self.table.viewport().mapToGlobal(at))
