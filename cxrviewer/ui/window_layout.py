"""Where the window's parts lie: in three columns, or on a portrait screen with the images above the rest."""

from typing import Any

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QSplitter, QWidget

FINDINGS_BESIDE_REPORT_FROM = 1000
"""The width of a portrait window that has room for both."""


class WindowLayout(QSplitter):
    """It remembers the sizes of its parts for each of the two shapes."""

    def __init__(self, worklist: QWidget, images: QWidget, findings: QWidget, report: QWidget) -> None:
        super().__init__(childrenCollapsible=False)
        self.is_portrait = False
        self._worklist, self._images = worklist, images
        self._states: dict[str, str] = {}
        self._reporting = QWidget(minimumWidth=320)
        self._box = QBoxLayout(QBoxLayout.Direction.TopToBottom, self._reporting)
        self._box.setContentsMargins(0, 0, 0, 0)
        self._box.addWidget(findings, stretch=1)
        self._box.addWidget(report)
        self._below = QSplitter(self, childrenCollapsible=False)
        self._arrange()

    def saved(self) -> dict[str, str]:
        return self._states | {self._name: self.saveState().toHex().toStdString()}

    def restore(self, saved: dict[str, Any]) -> None:
        self._states = {name: saved[name] for name in ("panels", "portrait_panels") if name in saved}
        self._arrange()

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self.is_portrait != (self.height() > self.width()):
            self._states = self.saved()
            self.is_portrait = not self.is_portrait
            self._arrange()
        is_wide = self.is_portrait and self.width() >= FINDINGS_BESIDE_REPORT_FROM
        self._box.setDirection(QBoxLayout.Direction.LeftToRight if is_wide else QBoxLayout.Direction.TopToBottom)
        self._box.setStretch(1, int(is_wide))
        super().resizeEvent(event)

    @property
    def _name(self) -> str:
        return "portrait_panels" if self.is_portrait else "panels"

    def _arrange(self) -> None:
        if self.is_portrait:
            self._below.addWidget(self._worklist)
            self._below.addWidget(self._reporting)
            self._below.setStretchFactor(1, 1)
            self._below.setSizes([250, self.width() - 250])
            self.addWidget(self._below)
            self._below.show()
        else:
            for place, part in enumerate((self._worklist, self._images, self._reporting)):
                self.insertWidget(place, part)
            self._below.setParent(None)
        self.setOrientation(Qt.Orientation.Vertical if self.is_portrait else Qt.Orientation.Horizontal)
        for place in range(self.count()):
            self.setStretchFactor(place, int(self.widget(place) is self._images))
        self.setSizes([self.height() - 520, 520] if self.is_portrait else [240, 740, 380])
        self.restoreState(QByteArray.fromHex(self._states.get(self._name, "").encode()))
