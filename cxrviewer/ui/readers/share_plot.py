"""A plot of one share against another, with intervals."""

from collections.abc import Mapping, Sequence
from html import escape
from itertools import cycle

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt

from cxrviewer.review.readers.comparison import Accuracy
from cxrviewer.review.readers.proportions import Proportion, RocCurve
from cxrviewer.ui import theme

_SYMBOLS = ("o", "s", "t", "d", "star", "+", "x")


class SharePlot(pg.PlotWidget):
    """Both axes are in per cent."""

    def __init__(self, across: str, up: str) -> None:
        super().__init__(background=theme.FIELD, enableMenu=False)
        self.setMinimumSize(300, 260)
        self.setAccessibleName(f"{up} against {across}")
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.addLegend(offset=(-8, -8), labelTextColor=theme.TEXT, brush=pg.mkBrush(theme.PANEL + "c0"))
        for side, title in (("bottom", across), ("left", up)):
            self.getAxis(side).setTextPen(theme.DIM)
            self.setLabel(side, f"{title}, %")

    def show_accuracies(self, title: str, accuracies: Mapping[str, Accuracy], curve: RocCurve | None) -> None:
        self._begin(title, 100)
        if curve:
            self.plot(
                *(100 * each for each in curve.points), pen=pg.mkPen(theme.DIM, width=2), name="The model's curve"
            )
        styles = zip(accuracies.items(), cycle(theme.CONTOUR_COLOURS), cycle(_SYMBOLS), strict=False)
        for (name, each), colour, symbol in styles:
            if each.sensitivity.total and each.specificity.total:
                false = Proportion(each.specificity.total - each.specificity.count, each.specificity.total)
                self._mark(false.value, false.interval, each.sensitivity, colour, symbol, escape(name[:30]))

    def show_calibration(self, bins: Sequence[tuple[float, Proportion]]) -> None:
        self._begin("Calibration", 100 * max((max(x, share.interval[1]) for x, share in bins), default=1))
        for chance, share in bins:
            self._mark(chance, (chance, chance), share, theme.FLAG, "o", None)

    def _begin(self, title: str, top: float) -> None:
        self.plotItem.clear()
        self.setTitle(escape(title), color=theme.TEXT)
        self.setRange(xRange=(0, top), yRange=(0, top), padding=0.03)
        self.plot([0, 100], [0, 100], pen=pg.mkPen(theme.FAINT, style=Qt.PenStyle.DashLine))

    def _mark(
        self, x: float, across: tuple[float, float], share: Proportion, colour: str, symbol: str, name: str | None
    ) -> None:
        y, pen = share.value, pg.mkPen(colour + "90")
        for line in ((across, (y, y)), ((x, x), share.interval)):
            self.plot(*(100 * np.array(line)), pen=pen)
        self.plot([100 * x], [100 * y], pen=None, symbol=symbol, symbolBrush=colour, symbolPen=colour, name=name)
