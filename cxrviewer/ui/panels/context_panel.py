"""The images, with the clinical question above them and the prior's report below."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPlainTextEdit, QVBoxLayout, QWidget

from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.ui.widgets import plain_label, show_text

REPORT_LINES = 4


class ContextPanel(QWidget):
    def __init__(self, viewer: ViewerModel, viewports: QWidget) -> None:
        super().__init__()
        self._viewer = viewer
        self.urgency, self.history = plain_label(role="urgent", wrap=False), plain_label()
        self.particulars, self.pairing = plain_label(role="dim"), plain_label(role="caution")
        self.prior_report = QPlainTextEdit(readOnly=True)
        self.prior_report.setAccessibleName("The prior's report")
        self.prior_report.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.prior_report.setFixedHeight(REPORT_LINES * self.fontMetrics().lineSpacing() + 12)
        above = QVBoxLayout()
        above.setContentsMargins(4, 2, 4, 0)
        above.setSpacing(1)
        for label in (self.urgency, self.history, self.particulars, self.pairing):
            # One long word must not widen the window.
            label.setMinimumWidth(1)
            above.addWidget(label)
        # This line is there even when empty, so that the film stays still when a flag arrives.
        self.urgency.setFixedHeight(self.fontMetrics().height())
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        layout.addLayout(above)
        layout.addWidget(viewports, stretch=1)
        layout.addWidget(self.prior_report)

    def refresh(self) -> None:
        context = self._viewer.context()
        self.urgency.setText(context.urgency)
        show_text(self.history, context.history)
        show_text(self.particulars, context.particulars)
        show_text(self.pairing, context.pairing)
        if context.prior_report != self.prior_report.toPlainText():
            self.prior_report.setPlainText(context.prior_report)
        self.prior_report.setVisible(bool(context.prior_report))
