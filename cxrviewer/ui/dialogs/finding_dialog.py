"""Finding one of the reader's findings by typing, and describing it."""

from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QListWidget, QWidget

from cxrviewer.review.reads.observation import SIZES, Certainty, Change, Laterality, LungZone, Observation, choices
from cxrviewer.review.reads.suggestions import suggest_for
from cxrviewer.ui.widgets import LeaveKeys, plain_label

_FIELDS: dict[str, tuple[str, Sequence[str]]] = {
    "side": ("&Side", choices(Laterality)),
    "zone": ("&Zone", choices(LungZone)),
    "size": ("Size or se&verity", ("", *SIZES)),
    "position": ("&Position", ()),
    "certainty": ("C&ertainty", choices(Certainty)),
    "change": ("Since the p&rior", choices(Change)),
    "comment": ("Co&mment", ()),
}
_TYPED = ("size", "position", "comment")


class FindingDialog(QDialog):
    """`start` is a flag to accept or a finding to change; with no name, it holds only a mark and its place."""

    def __init__(
        self, parent: QWidget, start: Observation, marks: Mapping[str, str], chosen: Callable[[Observation], object]
    ) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Finding")
        self.setMinimumWidth(380)
        self._start, self._chosen = start, chosen
        self._suggestions: list[Observation] = []
        example = "Enter keeps it. To change it, type such as: l mod new" if start.name else "Such as: sm r eff"
        self.search, self.list = QLineEdit(placeholderText=example), QListWidget()
        self.search.setAccessibleName("Finding")
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setFixedHeight(8 * self.fontMetrics().height())
        self.sentence = plain_label(role="heading")
        self.fields = {name: QComboBox(editable=name in _TYPED) for name in _FIELDS}
        self.mark = QComboBox()
        for id, words in {"": "", **marks}.items():
            self.mark.addItem(words, id)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        self._form = QFormLayout(self)
        for part in (self.sentence, self.search, self.list):
            self._form.addRow(part)
        for name, (title, values) in _FIELDS.items():
            self.fields[name].addItems(values)
            self.fields[name].currentTextChanged.connect(self._show_sentence)
            self._form.addRow(title, self.fields[name])
        self._form.addRow("Mar&k", self.mark)
        self._form.addRow(buttons)
        self._form.setRowVisible(self.mark, bool(marks))
        self.mark.setCurrentIndex(max(0, self.mark.findData(start.mark)))
        LeaveKeys(self.search, [Qt.Key.Key_Up, Qt.Key.Key_Down], self._step)
        self.search.textChanged.connect(self._suggest)
        self.list.currentRowChanged.connect(self._fill)
        self.list.itemDoubleClicked.connect(self.accept)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self._suggest("")
        self.search.setFocus()

    def observation(self) -> Observation | None:
        if (row := self.list.currentRow()) < 0:
            return None
        fields = {name: box.currentText().strip() for name, box in self.fields.items()}
        return replace(self._suggestions[row], mark=self.mark.currentData(), **fields)

    def accept(self) -> None:
        if observation := self.observation():
            super().accept()
            self._chosen(observation)

    def _suggest(self, typed: str) -> None:
        self.list.clear()
        self._suggestions = suggest_for(self._start, typed)
        self.list.addItems([each.sentence() for each in self._suggestions])
        # With nothing typed, Enter must not add whatever heads the list.
        self.list.setCurrentRow(0 if typed.strip() or self._start.name else -1)

    def _step(self, key: Qt.Key) -> None:
        step = 1 if key == Qt.Key.Key_Down else -1
        self.list.setCurrentRow(max(0, min(self.list.currentRow() + step, self.list.count() - 1)))

    def _fill(self, row: int) -> None:
        if row >= 0:
            observation, item = self._suggestions[row], self._suggestions[row].item
            self.fields["position"].clear()
            self.fields["position"].addItems(["", *item.positions])
            for name, box in self.fields.items():
                box.setCurrentText(getattr(observation, name))
            for name, applies in (("side", item.sided), ("zone", item.zoned), ("position", bool(item.positions))):
                self.fields[name].setEnabled(applies)
        self._show_sentence()

    def _show_sentence(self) -> None:
        observation = self.observation()
        self.sentence.setText(observation.sentence() if observation else "")
