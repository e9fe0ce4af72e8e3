"""Pictures as they will be exported without identity, on which the reader can black out more."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent, QTransform
from PySide6.QtWidgets import QWidget

from cxrviewer.analysis.burned_in import Box
from cxrviewer.exchange.report.figure import READER_COLOUR


class BlackoutPreview(QWidget):
    """It shows one of its pictures at a time. Dragging adds a box."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self.setFixedSize(side, side)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.pictures: dict[str, QImage] = {}
        self._shown = ""
        self._added: list[tuple[str, QRectF]] = []

    def show_picture(self, key: str) -> None:
        self._shown = key
        self.update()

    def undo(self) -> None:
        """Take back the last box on the picture that is shown."""
        for added in [each for each in self._added if each[0] == self._shown][-1:]:
            self._added.remove(added)
        self.update()

    def boxes(self) -> dict[str, tuple[Box, ...]]:
        """By picture, in its own pixels."""
        whole = [(key, area.normalized().toAlignedRect()) for key, area in self._added if area.width() * area.height()]
        return {
            key: tuple((box.x(), box.y(), box.right() + 1, box.bottom() + 1) for owner, box in whole if owner == key)
            for key in self.pictures
        }

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), Qt.GlobalColor.black)
            if picture := self.pictures.get(self._shown):
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                transform = self._to_screen()
                painter.drawImage(transform.mapRect(QRectF(picture.rect())), picture)
                painter.setPen(READER_COLOUR)
                painter.setBrush(Qt.GlobalColor.black)
                for area in (area for key, area in self._added if key == self._shown):
                    painter.drawRect(transform.mapRect(area.normalized()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._shown in self.pictures:
            self._added.append((self._shown, QRectF(self._in_picture(event), self._in_picture(event))))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._added:
            self._added[-1][1].setBottomRight(self._in_picture(event))
            self.update()

    def _to_screen(self) -> QTransform:
        width, height = self.pictures[self._shown].width(), self.pictures[self._shown].height()
        scale = self.width() / max(width, height)
        return QTransform(scale, 0, 0, scale, (self.width() - scale * width) / 2, (self.height() - scale * height) / 2)

    def _in_picture(self, event: QMouseEvent) -> QPointF:
        return self._to_screen().inverted()[0].map(event.position())
