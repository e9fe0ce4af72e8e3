"""The right of the window: the model's answer, and the reader's verdicts, note and signature."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QHBoxLayout, QPlainTextEdit, QSlider, QVBoxLayout, QWidget

from cxrviewer.analysis import phrases
from cxrviewer.analysis.results import Analysis
from cxrviewer.analysis.vocabulary import plain_name, usual_labels
from cxrviewer.review.reads.agreement import disagreements
from cxrviewer.review.state.read_editor import ReadEditor
from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.review.worklist import Study
from cxrviewer.ui.display import Display
from cxrviewer.ui.panels.finding_list import FindingList, Row
from cxrviewer.ui.widgets import Typing, button, plain_label, show_text

NOTE_PAUSE_MILLISECONDS = 400
BLIND = "The model's answer is hidden. Mark what you see, then record your read."


class FindingsPanel(QWidget):
    def __init__(self, station: ViewerModel, desk: ReadEditor, display: Display, stage: QWidget) -> None:
        super().__init__()
        self._station, self._desk, self._display = station, desk, display
        self._noted: Study | None = None
        self.headline, self.cautions = plain_label(role="heading"), plain_label(role="caution")
        self.guidance, self.explanation = plain_label(role="dim"), plain_label(role="dim")
        self.ratio, self.status = plain_label(), plain_label(role="dim")
        self.anyway = button("Analyse anyway", station.analyse_anyway)
        self.more = button("", lambda: display.toggle("unlikely"))
        self.more.setFlat(True)
        self.sign = button("", self._sign_or_amend, main=True)
        self.list = FindingList()
        self.list.chose.connect(lambda label: display.set(chosen=label, overlays=True))
        self.list.marked.connect(desk.mark)
        self.opacity = QSlider(Qt.Orientation.Horizontal)
        self.opacity.setRange(10, 100)
        self.opacity.setAccessibleName("Heatmap opacity")
        self.opacity.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.opacity.setValue(round(100 * display.opacity))
        self.opacity.valueChanged.connect(lambda value: display.set(opacity=value / 100))
        self.note = QPlainTextEdit(placeholderText="Note (T, then Esc)", tabChangesFocus=True)
        self.note.setFixedHeight(2 * self.fontMetrics().height() + 18)
        self.note.textChanged.connect(self._typed)
        Typing(self.note, [Qt.Key.Key_Escape], lambda key: stage.setFocus())
        self._pause = QTimer(self, singleShot=True, interval=NOTE_PAUSE_MILLISECONDS)
        self._pause.timeout.connect(desk.save_notes)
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

    @property
    def _analysis(self) -> Analysis | None:
        shown = self._station.shown
        return shown.analysis if shown and not shown.film.error else None

    def refresh(self) -> None:
        study, shown, analysis = self._station.study, self._station.shown, self._analysis
        findings = analysis.findings if analysis else ()
        headline, cautions = self._headline()
        self.headline.setText(headline)
        show_text(self.cautions, "\n".join(cautions))
        show_text(self.guidance, self._guidance())
        self.anyway.setVisible(bool(analysis and not findings))
        rows = self._rows()
        self.list.show_rows([row for row in rows if self._is_listed(row)], self._display.chosen)
        folded = len(rows) - len(self.list.rows)
        self.more.setVisible(bool(findings) and (bool(folded) or self._display.unlikely))
        self.more.setText(f"Show {folded} unlikely finding{'s' * (folded > 1)} (U)" if folded else "Hide unlikely (U)")
        finding = analysis.finding(self._display.chosen or "") if analysis else None
        examined = shown.examined if shown else None
        explanation = ""
        if examined and finding:
            explanation = phrases.explanation(finding, examined.pack)
        elif examined and findings and not examined.analysis.flags:
            explanation = phrases.no_flag_warning(examined.pack)
        show_text(self.explanation, explanation)
        self._heat.setVisible(bool(findings))
        show_text(self.ratio, self._ratio())
        self._refresh_read(study)

    def step(self, step: int) -> None:
        """Choose the next or the previous finding, going on into the unlikely ones."""
        labels = [row.label for row in self._rows()]
        if labels:
            chosen = self._display.chosen
            place = labels.index(chosen) + step if chosen in labels else min(0, step)
            self._display.set(chosen=labels[place % len(labels)])

    def mark(self, present: bool | None) -> None:
        """Give a verdict on the chosen finding. After a flag, go on to the next flag that has none."""
        label, analysis, study = self._display.chosen, self._analysis, self._station.study
        if label and study:
            self._desk.mark(label, present)
            flags = [finding.label for finding in analysis.flags] if analysis else []
            later = flags[flags.index(label) + 1 :] if label in flags and present is not None else []
            self._display.set(chosen=next((flag for flag in later if flag not in study.read.verdicts), label))

    def _headline(self) -> tuple[str, list[str]]:
        study, shown = self._station.study, self._station.shown
        if study is None or shown is None:
            return "Films not found" if study else "", []
        if shown.film.error:
            return "Not opened", [shown.film.error]
        if study.concealed:
            return "Your read first", []
        if shown.problem:
            return "No second opinion", [shown.problem]
        if shown.analysis is None:
            return "Analysing…", []
        own = [finding.label for finding in shown.analysis.flags]
        elsewhere = [plain_name(label) for label in study.opinion.flagged if label not in own] if study.opinion else []
        others = [f"Flagged on another image of this study: {', '.join(elsewhere)}."] if elsewhere else []
        if study.outgrew_signature:
            others.append("This study has an image that it did not have when it was signed. Amend (E) to read it.")
        return phrases.summary(shown.analysis), phrases.cautions(shown.analysis) + others

    def _guidance(self) -> str:
        study = self._station.study
        if study is None or study.failed or not study.films:
            return ""
        if study.concealed:
            return BLIND
        blind, opinion = study.read.latest("blind"), study.opinion
        if blind is None or opinion is None or not opinion.probabilities:
            return ""
        yours, models = (", ".join(map(plain_name, side)) for side in disagreements(blind.present, opinion))
        lines = [f"Only the model flags: {models}." * bool(models), f"Only you found: {yours}." * bool(yours)]
        return "\n".join(filter(None, lines)) or "Your blind read and the model's flags agree."

    def _rows(self) -> list[Row]:
        station, analysis = self._station, self._analysis
        study, shown = station.study, station.shown
        if study is None or (shown and shown.film.error):
            return []
        verdicts = study.read.verdicts
        if shown and analysis is None and not (study.concealed or shown.problem):
            return []
        if analysis is None or not analysis.findings:
            return [Row(label, verdict=verdicts.get(label)) for label in dict.fromkeys([*usual_labels(), *verdicts])]
        prior = station.beside.analysis if station.prior and station.beside else None
        blind = study.read.latest("blind")
        found = blind.present if blind else []
        rows = []
        # What the reader found blind comes next after the flags, so that every disagreement is in view.
        for finding in sorted(analysis.findings, key=lambda each: each.band != "flagged" and each.label not in found):
            verdict, flagged = verdicts.get(finding.label), finding.band == "flagged"
            before = prior.finding(finding.label) if prior else None
            disputed = bool(verdict) != flagged and (verdict is not None or study.blind)
            rows.append(Row(finding.label, finding, verdict, before, disputed))
        # What a pack does not look for is still the reader's to mark.
        others = (label for label in dict.fromkeys([*usual_labels(), *verdicts]) if not analysis.finding(label))
        return rows + [Row(label, verdict=verdicts.get(label)) for label in others]

    def _is_listed(self, row: Row) -> bool:
        matters = row.verdict is not None or row.label == self._display.chosen or self._display.unlikely
        was_flagged = row.before is not None and row.before.band == "flagged"
        return matters or was_flagged or row.finding is None or row.finding.band != "unlikely"

    def _ratio(self) -> str:
        analysis = self._analysis
        if measured := [each.text for each in self._desk.measurements() if each.kind == "ctr"]:
            return f"{measured[-1]}, yours" + (f" ({phrases.AP_CAVEAT})" if analysis and analysis.ap else "")
        if analysis is None or analysis.declined:
            return ""
        if analysis.ctr is None:
            return "No automatic CTR here. K measures it."
        return f"{phrases.ratio_text(analysis.ctr, analysis.ap)}, automatic. K shows it."

    def _refresh_read(self, study: Study | None) -> None:
        signed = study.read.latest("signed") if study else None
        is_signed, on_screen = bool(study and study.read.signed), self._desk.picture is not None
        if study is not self._noted or self.note.toPlainText() != self._desk.note():
            self.note.blockSignals(True)
            self.note.setPlainText(self._desk.note())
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
        self._desk.type_note(self.note.toPlainText())
        self._pause.start()

    def _sign_or_amend(self) -> None:
        if self._station.study and self._station.study.read.signed:
            self._desk.amend()
        else:
            self._desk.sign()
