"""The right of the window: the model's answer, and the reader's verdicts, note and signature."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QHBoxLayout, QPlainTextEdit, QSlider, QVBoxLayout, QWidget

from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.review.worklist import Study
from cxrviewer.ui.panels.finding_list import FindingList
from cxrviewer.ui.widgets import LeaveKeys, button, plain_label, show_text

NOTE_PAUSE_MILLISECONDS = 400


class FindingsPanel(QWidget):
    def __init__(self, viewer: ViewerModel, viewports: QWidget) -> None:
        super().__init__()
        editor, display = viewer.editor, viewer.display
        self._viewer, self._display = viewer, display
        self._noted: Study | None = None
        self.headline, self.cautions = plain_label(role="heading"), plain_label(role="caution")
        self.guidance, self.explanation = plain_label(role="dim"), plain_label(role="dim")
        self.ratio, self.status = plain_label(), plain_label(role="dim")
        self.anyway = button("Analyse anyway", viewer.selection.analyse_anyway)
        self.more = button("", lambda: display.toggle("unlikely"))
        self.more.setFlat(True)
        self.sign = button("", self._sign_or_amend, main=True)
        self.list = FindingList()
        self.list.chose.connect(viewer.findings.choose)
        self.list.marked.connect(editor.mark)
        self.opacity = QSlider(Qt.Orientation.Horizontal)
        self.opacity.setRange(10, 100)
        self.opacity.setAccessibleName("Heatmap opacity")
        self.opacity.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.opacity.setValue(round(100 * display.opacity))
        self.opacity.valueChanged.connect(lambda value: display.set(opacity=value / 100))
        self.note = QPlainTextEdit(placeholderText="Note (T, then Esc)", tabChangesFocus=True)
        self.note.setFixedHeight(2 * self.fontMetrics().height() + 18)
        self.note.textChanged.connect(self._typed)
        LeaveKeys(self.note, [Qt.Key.Key_Escape], lambda key: viewports.setFocus())
        self._pause = QTimer(self, singleShot=True, interval=NOTE_PAUSE_MILLISECONDS)
        self._pause.timeout.connect(editor.save_notes)
        self._lay_out()

    def _lay_out(self) -> None:
        self.setMinimumWidth(300)
        self._heat = QWidget()
        heat = QHBoxLayout(self._heat)
        heat.setContentsMargins(0, 0, 0, 0)
        heat.addWidget(plain_label("Heatmap (H hides)", "dim", wrap=False))
        heat.addWidget(self.opacity)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(8, 6, 8, 4)
        layout.setSpacing(5)
        above = self.headline, self.cautions, self.guidance, self.anyway
        below = self.more, self.explanation, self._heat, self.ratio, self.note, self.status, self.sign
        for part in (*above, self.list, *below):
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
        self._refresh_read(self._viewer.selection.study)

    def _refresh_read(self, study: Study | None) -> None:
        signed = study.read.latest("signed") if study else None
        is_signed, on_screen = bool(study and study.read.signed), self._viewer.editor.picture is not None
        if study is not self._noted or self.note.toPlainText() != self._viewer.editor.note():
            self.note.blockSignals(True)
            self.note.setPlainText(self._viewer.editor.note())
            self.note.blockSignals(False)
            self._noted = study
        self.note.setReadOnly(is_signed or not on_screen)
        self.sign.setEnabled(on_screen)
        concealed = bool(study and study.concealed)
        self.sign.setText("Amend (E)" if is_signed else "Record my read (Enter)" if concealed else "Sign, next (Enter)")
        if signed:
            when = "" if self._display.hide_identity else f", {signed.at[:16].replace('T', ' ')}"
            self.status.setText(f"{'Signed' if is_signed else 'Amending the read signed'} by {signed.reader}{when}")
        else:
            self.status.setText("Findings left unmarked count as absent." if on_screen else "")

    def _typed(self) -> None:
        self._viewer.editor.type_note(self.note.toPlainText())
        self._pause.start()

    def _sign_or_amend(self) -> None:
        if self._viewer.selection.study and self._viewer.selection.study.read.signed:
            self._viewer.editor.amend()
        else:
            self._viewer.editor.sign()
