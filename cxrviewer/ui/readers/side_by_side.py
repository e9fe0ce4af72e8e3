"""Several reads of one case next to each other: each with its marks on the films, and its words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QHBoxLayout, QPlainTextEdit, QScrollArea, QVBoxLayout, QWidget

from cxrviewer.exchange.report.case_figures import CaseFigures
from cxrviewer.review.readers.meeting import stated_findings
from cxrviewer.review.readers.reader_panel import Case
from cxrviewer.review.readers.readings import Aliases, Statement
from cxrviewer.ui.readers.background_jobs import BackgroundJobs
from cxrviewer.ui.widgets import plain_label

NO_FILMS = "The films that were read are not on the worklist."
_FIGURE_SIDE = 1100


@dataclass(frozen=True)
class ShownRead:
    name: str
    figures: list[QImage]
    text: str


class FigureStrip(QWidget):
    """A study's images in a row, as large as they fit."""

    def __init__(self, figures: list[QImage]) -> None:
        super().__init__(minimumWidth=280, minimumHeight=180)
        self._figures = figures

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), Qt.GlobalColor.black)
            if not self._figures:
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, NO_FILMS)
            for place, figure in enumerate(self._figures):
                width, sharpness = self.width() // len(self._figures), self.devicePixelRatioF()
                cell = QRect(place * width, 0, width, self.height())
                area = QRect(cell.topLeft(), figure.size().scaled(cell.size(), Qt.AspectRatioMode.KeepAspectRatio))
                area.moveCenter(cell.center())
                smooth = Qt.TransformationMode.SmoothTransformation
                painter.drawImage(area, figure.scaled(area.size() * sharpness, mode=smooth))


class SideBySide(QScrollArea):
    def __init__(self, jobs: BackgroundJobs) -> None:
        super().__init__(widgetResizable=True)
        self._jobs = jobs
        self._asked: object = None
        self.reads: list[ShownRead] = []

    def show_case(self, case: Case, aliases: Aliases, reads: Mapping[str, Statement], labels: Sequence[str]) -> None:
        """The case before goes at once, so that its films never stand beside this one's findings."""
        identity = not self._jobs.viewer.display.hide_identity
        self._asked = asked = object()

        def draw() -> list[ShownRead]:
            if asked is not self._asked:
                return []
            figures = CaseFigures(case, aliases, identity)
            texts = (
                f"{stated_findings(each, labels)}\n\n{figures.typed(each.text)}".strip() for each in reads.values()
            )
            return [
                ShownRead(name, figures.draw(each, _FIGURE_SIDE), text)
                for (name, each), text in zip(reads.items(), texts, strict=True)
            ]

        self._fill([])
        self._jobs.run(self, draw, lambda drawn: self._fill(drawn) if asked is self._asked else None)

    def _fill(self, reads: list[ShownRead]) -> None:
        self.reads, holder = reads, QWidget()
        columns = QHBoxLayout(holder)
        for read in reads:
            text, column = QPlainTextEdit(readOnly=True), QVBoxLayout()
            text.setMaximumHeight(120)
            text.setPlainText(read.text)
            column.addWidget(plain_label(read.name[:60], "heading", wrap=False))
            column.addWidget(FigureStrip(read.figures), stretch=1)
            column.addWidget(text)
            columns.addLayout(column, stretch=1)
        self.setWidget(holder)
