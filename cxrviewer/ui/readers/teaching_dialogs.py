"""Teaching collections, and what a trainee sees after each signature."""

from collections.abc import Iterable
from functools import partial

from PySide6.QtWidgets import QComboBox, QInputDialog, QWidget

from cxrviewer.review.readers import teaching
from cxrviewer.review.readers.reader_panel import ReaderPanel, gather_panel, snapshot
from cxrviewer.review.readers.session_records import TeachingCase
from cxrviewer.review.reads.compared_findings import finding_name
from cxrviewer.review.storage.store import Session
from cxrviewer.review.worklist import Study
from cxrviewer.ui.fields import row
from cxrviewer.ui.readers.background_jobs import BackgroundJobs
from cxrviewer.ui.readers.side_by_side import SideBySide
from cxrviewer.ui.widgets import Sheet, TextTable, ask, button, plain_label, tell

ADVICE = "A study goes in with its signed report and marks, which the trainee sees after signing their own."


def _names(labels: Iterable[str]) -> str:
    return ", ".join(map(finding_name, labels))


class CollectionsDialog(Sheet):
    def __init__(self, parent: QWidget, jobs: BackgroundJobs) -> None:
        table, name = TextTable(["Collection", "Studies"]), QComboBox(editable=True, minimumContentsLength=24)
        adding = row(name, button("&Add the study on screen", lambda: self.add()), None)
        super().__init__(parent, "Teaching collections", (560, 400), plain_label(ADVICE, "dim"), adding, table)
        self.table, self.name, self._jobs = table, name, jobs
        self._names: list[str] = []
        name.setAccessibleName("Collection")
        name.setCurrentText(jobs.viewer.preferences.get("collection", ""))
        adding.setEnabled(jobs.viewer.selection.study is not None)
        self.offer("&Start a trainee…", self.start)
        self.offer("&Delete…", self.delete)
        self._reload()

    def add(self) -> None:
        jobs, name, study = self._jobs, self.name.currentText().strip(), self._jobs.viewer.selection.study
        if not (name and study):
            return tell(self, "Type the collection's name first.")
        session, (copy,) = jobs.session, snapshot([study])

        def add() -> None:
            panel = gather_panel(jobs.store, session, [copy])
            teaching.add_to_collection(jobs.store, session.id, name, panel.case_showing(copy), panel.aliases)

        jobs.viewer.preferences.update(collection=name)
        jobs.run(self, add, lambda _: self._reload())

    def start(self) -> None:
        if self.table.current_row() >= 0:
            name = self._names[self.table.current_row()]
            trainee, agreed = QInputDialog.getText(self, "Trainee", "The trainee's name:")
            if agreed and trainee.strip():
                self._jobs.run(
                    self, partial(teaching.start_teaching, self._jobs.store, name, trainee.strip()), self._begin
                )

    def delete(self) -> None:
        name = self._names[self.table.current_row()] if self.table.current_row() >= 0 else None
        if name and ask(self, f"Delete the collection “{name}”? Its studies and reads stay.", "Delete"):
            self._jobs.run(self, partial(teaching.delete_collection, self._jobs.store, name), lambda _: self._reload())

    def _begin(self, session: Session) -> None:
        self._jobs.viewer.resume(session)
        self.accept()

    def _reload(self) -> None:
        self._jobs.run(self, partial(teaching.collections, self._jobs.store), self._show)

    def _show(self, collections: dict[str, list[TeachingCase]]) -> None:
        self._names, typed = list(collections), self.name.currentText()
        self.name.clear()
        self.name.addItems(self._names)
        self.name.setCurrentText(typed)
        self.table.fill((name, len(cases)) for name, cases in collections.items())
        self.table.setCurrentIndex(self.table.model().index(self._names.index(typed) if typed in collections else 0, 0))


class FeedbackDialog(Sheet):
    """The trainee's read beside the reference, and their score so far. Choosing a row shows that case."""

    def __init__(self, parent: QWidget, jobs: BackgroundJobs, study: Study | None) -> None:
        heading, reads = plain_label("Marking…", "heading"), SideBySide(jobs)
        table = TextTable(["Case", "Result", "Found", "Missed", "Called, but absent"])
        super().__init__(parent, "The reference", (1100, 720), heading, reads, table)
        self.heading, self.reads, self.table = heading, reads, table
        table.setMaximumHeight(130)
        table.itemSelectionChanged.connect(self._show_chosen)
        jobs.run(self, jobs.panel_loader(), partial(self._show, study))

    def _show(self, study: Study | None, panel: ReaderPanel) -> None:
        self._panel, self._marked = panel, teaching.marked_cases(panel)
        self.heading.setText(teaching.score_text(self._marked, panel.held_back))
        self.table.fill(
            (number, each.result, *map(_names, (each.found, each.missed, each.overcalled)))
            for number, each in enumerate(self._marked, 1)
        )
        wanted = panel.case_showing(study) if study else next((each.case for each in self._marked), None)
        if places := [place for place, each in enumerate(self._marked) if each.case is wanted]:
            self.table.setCurrentIndex(self.table.model().index(places[0], 0))

    def _show_chosen(self) -> None:
        if self.table.current_row() >= 0:
            each = self._marked[self.table.current_row()]
            reads = {"Your read": each.answer, teaching.REFERENCE: each.reference}
            self.reads.show_case(each.case, self._panel.aliases, reads, each.missed + each.overcalled + each.found)
