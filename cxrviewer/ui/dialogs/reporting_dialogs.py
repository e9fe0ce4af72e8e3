"""Choosing a template, and keeping templates, macros and the letterhead."""

from collections.abc import Callable

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QFormLayout,
    QLineEdit,
    QListWidget,
    QPlainTextEdit,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from cxrviewer.errors import UserError
from cxrviewer.review.reads.sentences import SECTIONS
from cxrviewer.review.reads.templates import Phrasebook, ReportingSettings, ReportTemplate, macros_from, macros_text
from cxrviewer.ui.widgets import Sheet, button, plain_label, show_text


class TemplateChooser(Sheet):
    """A first letter finds a template, and Enter uses it."""

    def __init__(self, parent: QWidget, phrasebook: Phrasebook, chosen: Callable[[ReportTemplate], object]) -> None:
        names = QListWidget()
        advice = "Enter uses the template." if phrasebook.templates else "You have no templates yet."
        super().__init__(parent, "Use a template", (360, 300), plain_label(advice, "dim"), names)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.names = names
        names.addItems([template.name for template in phrasebook.templates])
        names.setCurrentRow(0)
        self.offer("&Use", self.accept).setDefault(True)
        names.itemDoubleClicked.connect(self.accept)
        self.accepted.connect(lambda: names.count() and chosen(phrasebook.templates[names.currentRow()]))
        names.setFocus()


class ReportingDialog(Sheet):
    def __init__(
        self, parent: QWidget, settings: ReportingSettings, reader: str, saved: Callable[[ReportingSettings], object]
    ) -> None:
        tabs, problem = QTabWidget(), plain_label(role="caution")
        super().__init__(parent, "Templates, macros and letterhead", (620, 620), tabs, problem)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._settings, self._reader, self._saved, self.problem = settings, reader, saved, problem
        self._templates = list(settings.phrasebook(reader).templates)
        self.macros, self.letterhead = QPlainTextEdit(tabChangesFocus=True), QPlainTextEdit(tabChangesFocus=True)
        self.macros.setPlainText(macros_text(settings.phrasebook(reader).macros))
        self.letterhead.setPlainText(settings.letterhead)
        about_macros = "One a line, such as: ct = CT of the chest is advised.\nIn a report, type .ct and a space."
        tabs.addTab(self._template_page(), "&Templates")
        tabs.addTab(_page(about_macros, self.macros), "&Macros")
        tabs.addTab(_page("The site's name, then its address. It heads every PDF.", self.letterhead), "&Letterhead")
        self.offer("&Save", self.save)
        problem.hide()

    def add_template(self) -> None:
        self._templates.append(ReportTemplate("New template"))
        self.names.addItem(self._templates[-1].name)
        self.names.setCurrentRow(len(self._templates) - 1)
        self.name.selectAll()
        self.name.setFocus()

    def delete_template(self) -> None:
        if (row := self.names.currentRow()) >= 0:
            self.names.setCurrentRow(-1)
            del self._templates[row]
            self.names.takeItem(row)

    def save(self) -> None:
        try:
            phrasebook = Phrasebook(tuple(self._templates), macros_from(self.macros.toPlainText()))
            phrasebook.check()
        except UserError as error:
            return show_text(self.problem, str(error))
        settings = replace(self._settings, letterhead=self.letterhead.toPlainText().strip())
        self._saved(settings.with_phrasebook(self._reader, phrasebook))
        self.accept()

    def _template_page(self) -> QWidget:
        page, self._details, self._loading = QWidget(), QWidget(), False
        self.names, self.name = QListWidget(), QLineEdit()
        self.normal = QCheckBox("This is my normal report: it says that nothing is abnormal")
        self.sections = {name: QPlainTextEdit(tabChangesFocus=True) for name in SECTIONS}
        form = QFormLayout(self._details)
        form.addRow("Name", self.name)
        form.addRow(self.normal)
        for name, field in self.sections.items():
            form.addRow(name.capitalize(), field)
            field.setMinimumHeight(2 * self.fontMetrics().height())
            field.textChanged.connect(self._keep_template)
        self.name.textChanged.connect(self._keep_template)
        self.normal.toggled.connect(self._keep_template)
        self.names.setMaximumHeight(6 * self.fontMetrics().height())
        self.names.addItems([template.name for template in self._templates])
        self.names.currentRowChanged.connect(self._show_template)
        layout = QVBoxLayout(page)
        for part in (self.names, button("&New", self.add_template), button("&Delete", self.delete_template)):
            layout.addWidget(part)
        layout.addWidget(self._details, stretch=1)
        self._show_template(-1)
        return page

    def _show_template(self, row: int) -> None:
        template = self._templates[row] if row >= 0 else ReportTemplate("")
        self._loading = True
        self.name.setText(template.name)
        self.normal.setChecked(template.normal)
        for name, field in self.sections.items():
            field.setPlainText(template.text.get(name, ""))
        self._loading = False
        self._details.setEnabled(row >= 0)

    def _keep_template(self) -> None:
        if not self._loading and (row := self.names.currentRow()) >= 0:
            text = {name: words for name, field in self.sections.items() if (words := field.toPlainText().strip())}
            self._templates[row] = ReportTemplate(self.name.text().strip(), text, self.normal.isChecked())
            self.names.item(row).setText(self._templates[row].name)


def _page(advice: str, field: QWidget) -> QWidget:
    page = QWidget()
    layout = QVBoxLayout(page)
    layout.addWidget(plain_label(advice, "dim"))
    layout.addWidget(field)
    return page
