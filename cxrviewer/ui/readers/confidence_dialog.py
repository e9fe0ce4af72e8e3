"""Asking how sure the reader is of each finding of a reader study."""

from collections.abc import Callable, Mapping, Sequence

from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QWidget

from cxrviewer.analysis.vocabulary import plain_name
from cxrviewer.review.reads.study_design import CONFIDENCES
from cxrviewer.ui.widgets import plain_label


class ConfidenceDialog(QDialog):
    """The keys 1 to 5 answer one finding and go on to the next. Nothing is answered for the reader."""

    def __init__(
        self,
        parent: QWidget,
        labels: Sequence[str],
        before: Mapping[str, int],
        chosen: Callable[[dict[str, int]], None],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("How sure are you?")
        self._chosen = chosen
        self.boxes = {label: QComboBox(placeholderText="Press 1 to 5") for label in labels}
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        form = QFormLayout(self)
        for label, box in self.boxes.items():
            box.addItems([f"{level}  {words}" for level, words in enumerate(CONFIDENCES, 1)])
            box.setCurrentIndex(before.get(label, 0) - 1)
            box.setAccessibleName(plain_name(label))
            box.activated.connect(self._go_to_unanswered)
            form.addRow(plain_label(plain_name(label), wrap=False), box)
        form.addRow(buttons)
        self.adjustSize()
        # Over the report, where it hides none of the film.
        self.move(
            parent.mapToGlobal(parent.rect().bottomRight()) - self.rect().bottomRight() - self.rect().center() / 3
        )

    def accept(self) -> None:
        if not self._go_to_unanswered():
            super().accept()
            self._chosen({label: box.currentIndex() + 1 for label, box in self.boxes.items()})

    def _go_to_unanswered(self) -> bool:
        if box := next((box for box in self.boxes.values() if box.currentIndex() < 0), None):
            box.setFocus()
        return box is not None
