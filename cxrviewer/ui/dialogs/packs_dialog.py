"""Choosing a model pack, with its card and every pack's answer for the film on screen."""

from functools import partial
from pathlib import Path

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QFileDialog, QPlainTextEdit, QTabWidget, QWidget

from cxrviewer.analysis.packs.card_text import describe
from cxrviewer.analysis.results import Analysis
from cxrviewer.analysis.vocabulary import plain_name
from cxrviewer.review.state.pack_comparison import PackComparison, compare_packs
from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.review.worker import Worker
from cxrviewer.ui.widgets import Sheet, TextTable, plain_label, show_text


class PacksDialog(Sheet):
    def __init__(self, parent: QWidget, viewer: ViewerModel, worker: Worker) -> None:
        packs, problems, tabs = (
            TextTable(["Model", "In use", "Test AUC", "Description"]),
            plain_label(role="caution"),
            QTabWidget(),
        )
        super().__init__(parent, "Models", (900, 640), packs, problems, tabs)
        self.packs, self.problems, self._viewer, self._worker = packs, problems, viewer, worker
        self.answers, self.card = TextTable([]), QPlainTextEdit(readOnly=True)
        self.card.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self._comparison = PackComparison()
        packs.setMaximumHeight(130)
        problems.hide()
        tabs.addTab(self.answers, "Answers for this film")
        tabs.addTab(self.card, "Model cards")
        shown = viewer.selection.shown
        self._picture = shown.picture if shown and not shown.study.concealed else None
        self._known = shown.examined if shown and not shown.forced else None
        tabs.setTabVisible(0, self._picture is not None)
        self.offer("&Use this model", self.use)
        self.offer("&Add a folder of packs…", self.add_folder)
        packs.activated.connect(self.use)
        packs.currentItemChanged.connect(self._show_card)
        self._reload()

    def use(self) -> None:
        if self.packs.current_row() >= 0:
            self._viewer.analyser.choose(self._comparison.choices[self.packs.current_row()].name)
            self.accept()

    def add_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "A pack, or a folder of packs"):
            self._viewer.preferences.update(pack_folders=list(dict.fromkeys([*self._folders(), folder])))
            self._reload()

    def _folders(self) -> list[str]:
        return self._viewer.preferences.get("pack_folders", [])

    def _reload(self) -> None:
        work = partial(compare_packs, [Path(folder) for folder in self._folders()], self._picture, self._known)
        self._worker.run(work, self._show, lambda error: show_text(self.problems, str(error)))

    def _show(self, comparison: PackComparison) -> None:
        self._comparison = comparison
        show_text(self.problems, "\n".join(comparison.problems))
        self.packs.fill(
            (
                choice.name,
                "✓" * (choice.name == self._viewer.analyser.current.choice),
                choice.pack.card.test["mean_auc"] or "n/a",
                choice.pack.card.description,
            )
            for choice in comparison.choices
        )
        self.packs.setCurrentIndex(self.packs.model().index(0, 0))
        self.answers.setColumnCount(1 + len(comparison.choices))
        self.answers.setHeaderLabels(["Finding", *(Path(choice.name).name for choice in comparison.choices)])
        labels = dict.fromkeys(label for choice in comparison.choices for label in choice.pack.card.labels)
        self.answers.fill(
            (plain_name(label), *(_answer(each.analysis, label) for each in comparison.choices)) for label in labels
        )

    def _show_card(self) -> None:
        chosen = [self._comparison.choices[self.packs.current_row()].pack] if self.packs.current_row() >= 0 else []
        self.card.setPlainText("\n\n".join(map(describe, chosen + self._comparison.supporting)))


def _answer(analysis: Analysis | None, label: str) -> str:
    finding = analysis.finding(label) if analysis else None
    if finding is None:
        return "declined" if analysis and analysis.declined else ""
    return f"{finding.percent} {finding.band}{' ▲' * (finding.band == 'flagged')}"
