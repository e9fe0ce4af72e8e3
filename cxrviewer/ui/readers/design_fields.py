"""The fields that make a new session a reader study."""

import secrets

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QListWidget, QSpinBox, QWidget

from cxrviewer.analysis.vocabulary import plain_name
from cxrviewer.review.reads.compared_findings import compared_labels
from cxrviewer.review.reads.study_design import StudyDesign
from cxrviewer.ui.theme import DIM

_LARGEST_SEED = 999_999


class DesignFields(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.model = QComboBox()
        self.model.addItems(["Shows after the blind read", "Never shows"])
        self.seed = QSpinBox(maximum=_LARGEST_SEED)
        self.seed.setSpecialValueText("Not shuffled")
        self.seed.setValue(1 + secrets.randbelow(_LARGEST_SEED))
        self.timed = QCheckBox("&Time each read")
        self.timed.setChecked(True)
        self.rated = QListWidget()
        self.rated.setStyleSheet(f"QListView::indicator:unchecked {{ border: 1px solid {DIM}; }}")
        self.rated.addItems(list(map(plain_name, compared_labels())))
        for row in range(self.rated.count()):
            self.rated.item(row).setCheckState(Qt.CheckState.Unchecked)
        form = QFormLayout(self)
        form.addRow("The &model", self.model)
        form.addRow("Shuffle by s&eed", self.seed)
        form.addRow("&Confidence for", self.rated)
        form.addRow("", self.timed)

    def design(self) -> StudyDesign:
        checked = Qt.CheckState.Checked
        rated = tuple(label for n, label in enumerate(compared_labels()) if self.rated.item(n).checkState() == checked)
        return StudyDesign(self.seed.value() or None, rated, self.timed.isChecked(), self.model.currentIndex() == 1)
