"""The model's answer, with the reader's verdicts and own findings."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QSlider, QVBoxLayout, QWidget

from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.ui.panels.finding_list import FindingList
from cxrviewer.ui.widgets import button, plain_label, show_text


class FindingsPanel(QWidget):
    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__()
        display = viewer.display
        self._viewer, self._display = viewer, display
        self.headline, self.cautions = plain_label(role="heading"), plain_label(role="caution")
        self.guidance, self.explanation = plain_label(role="dim"), plain_label(role="note")
        self.ratio = plain_label(role="dim")
        self.anyway = button("Analyse anyway", viewer.selection.analyse_anyway)
        self.more = button("", lambda: display.toggle("unlikely"))
        self.more.setFlat(True)
        self.list = FindingList()
        self.list.chose.connect(viewer.findings.choose)
        self.opacity = QSlider(Qt.Orientation.Horizontal)
        self.opacity.setRange(10, 100)
        self.opacity.setAccessibleName("Heatmap opacity")
        self.opacity.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.opacity.setValue(round(100 * display.opacity))
        self.opacity.valueChanged.connect(lambda value: display.set(opacity=value / 100))
        self._lay_out()

    def _lay_out(self) -> None:
        self._heat = QWidget()
        heat = QHBoxLayout(self._heat)
        heat.setContentsMargins(0, 0, 0, 0)
        heat.addWidget(plain_label("Heatmap (H hides)", "dim", wrap=False))
        heat.addWidget(self.opacity)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(8, 6, 8, 2)
        layout.setSpacing(3)
        above = self.headline, self.cautions, self.guidance, self.anyway
        for part in (*above, self.list, self.more, self.explanation, self._heat, self.ratio):
            layout.addWidget(part, stretch=int(part is self.list))

    def refresh(self) -> None:
        findings = self._viewer.findings
        headline, cautions = findings.headline()
        self.headline.setText(headline)
        show_text(self.cautions, "\n".join(cautions))
        show_text(self.guidance, findings.guidance())
        self.anyway.setVisible(findings.can_force)
        rows, folded = findings.rows()
        self.list.show_rows(rows, findings.chosen)
        self.more.setVisible(findings.has_scores and (bool(folded) or self._display.unlikely))
        self.more.setText(f"Show {folded} unlikely finding{'s' * (folded > 1)} (U)" if folded else "Hide unlikely (U)")
        show_text(self.explanation, findings.explanation())
        self._heat.setVisible(findings.has_scores and self._display.heatmap)
        show_text(self.ratio, findings.ratio())
