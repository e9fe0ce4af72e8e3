"""The messages, over the foot of the films, where they hide no lung."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QFrame, QVBoxLayout, QWidget

from cxrviewer.review.state.messages import Messages, Remedy
from cxrviewer.ui.widgets import button, plain_label

NOTICE_MILLISECONDS = 6000
MOST_ALARMS = 3


class _MessageBox(QFrame):
    def __init__(self, text: str, role: str, dismiss: Callable[[], None], remedy: Remedy | None = None) -> None:
        super().__init__()
        self.setObjectName(role)
        self._dismiss = dismiss
        layout = QVBoxLayout(self)
        layout.addWidget(plain_label(text))
        if remedy:
            layout.addWidget(button(remedy.text, remedy.run))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._dismiss()


class MessageArea(QWidget):
    """A click dismisses a message; a notice also goes by itself."""

    def __init__(self, parent: QWidget, messages: Messages) -> None:
        super().__init__(parent)
        self._messages, self._parent = messages, parent
        self._boxes: list[_MessageBox] = []
        self._timer = QTimer(self, singleShot=True, interval=NOTICE_MILLISECONDS)
        self._timer.timeout.connect(messages.clear_notice)
        messages.said.connect(self._start_timer)
        messages.changed.connect(self._refresh)
        parent.installEventFilter(self)
        self._refresh()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._place()
        return False

    def _start_timer(self) -> None:
        self._timer.start()

    def _refresh(self) -> None:
        messages = self._messages
        for box in self._boxes:
            box.hide()
            box.deleteLater()
        self._boxes = [
            _MessageBox(alarm.text, "alarm", partial(messages.clear, topic), alarm.remedy)
            for topic, alarm in list(messages.alarms.items())[-MOST_ALARMS:]
        ]
        if messages.notice:
            self._boxes.append(_MessageBox(messages.notice, "notice", messages.clear_notice))
        for box in self._boxes:
            box.setParent(self)
            box.show()
        self._place()

    def _place(self) -> None:
        room = self._parent.width()
        longest = max(map(self.fontMetrics().horizontalAdvance, self._messages.text.splitlines()), default=0)
        width, top = min(room - 20, longest + 40, 420), 0
        for box in self._boxes:
            box.setGeometry(0, top, width, box.heightForWidth(width))
            top += box.height() + 4
        self.setGeometry((room - width) // 2, self._parent.height() - top - 56, width, top)
        self.setVisible(bool(self._boxes))
        self.raise_()
