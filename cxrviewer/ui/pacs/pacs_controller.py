"""What the PACS actions do. It lives on the UI thread."""

from functools import cached_property, partial

from PySide6.QtWidgets import QInputDialog, QWidget

from cxrviewer.exchange.archives.association import Association
from cxrviewer.exchange.archives.query import Matches, find_priors
from cxrviewer.exchange.archives.settings import Node, Settings
from cxrviewer.exchange.report.content import Report
from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.review.worker import Worker
from cxrviewer.ui.pacs.query_dialog import QueryDialog
from cxrviewer.ui.pacs.received_studies import ReceivedStudies
from cxrviewer.ui.pacs.setup_dialog import SetUpDialog


class PacsController:
    def __init__(self, window: QWidget, viewer: ViewerModel) -> None:
        self._window, self._viewer = window, viewer
        self._worker = Worker("pacs", viewer.post, threads=3)
        self.intake = ReceivedStudies(window, viewer)

    @property
    def _settings(self) -> Settings:
        return Settings.among(self._viewer.preferences.values)

    @cached_property
    def _finder(self) -> QueryDialog:
        return QueryDialog(
            self._window, self._worker, self.intake, self._viewer.messages.say, self._viewer.messages.alarm
        )

    def is_set_up(self) -> bool:
        """If not, the set-up opens."""
        if not self._settings.nodes:
            self.set_up().report("No PACS is set up yet. Add one, and save.")
        return bool(self._settings.nodes)

    def set_up(self) -> SetUpDialog:
        dialog = SetUpDialog(self._window, self._settings, self._worker, self._save)
        dialog.open()
        return dialog

    def query(self) -> None:
        if self.is_set_up():
            self._finder.present(self._settings, self._viewer.display.hide_identity)

    def fetch_priors(self) -> None:
        study = self._viewer.selection.study
        if study is None or not self.is_set_up() or (node := self._choose_node()) is None:
            return
        settings, say, trouble = self._settings, self._viewer.messages.say, self._viewer.messages.alarm

        def found(priors: Matches) -> None:
            if studies := [prior.study_uid for prior in priors.studies]:
                say("Fetching priors…")
                outcome = f"Earlier studies now on the worklist: {len(studies)}. {priors.remark}"
                self.intake.fetch(settings, node, studies, partial(say, outcome), trouble)
            else:
                say(f"{node.name} has no earlier radiograph that is certainly this patient's. {priors.remark}")

        say(f"Asking {node.name} for priors…")
        self._worker.run(
            partial(find_priors, self._worker.cancel_on_close(Association(settings, node)), study.metadata),
            found,
            trouble,
        )

    def send(self, report: Report, kinds: list[str], node: str) -> None:
        link = self._worker.cancel_on_close(Association(self._settings, self._settings.node(node)))

        def work() -> str:
            from cxrviewer.exchange.archives.send import send  # highdicom is too slow to import on the UI thread

            return send(link, report, kinds)

        self._viewer.messages.say(f"Sending to {node}…")
        self._worker.run(work, self._viewer.messages.say, self._viewer.messages.alarm)

    def close(self) -> None:
        self._worker.close()
        self.intake.close()

    def _save(self, settings: Settings) -> None:
        self._viewer.preferences.update(**settings.as_preference())
        self.intake.listen(settings)

    def _choose_node(self) -> Node | None:
        names = [node.name for node in self._settings.nodes]
        if len(names) == 1:
            return self._settings.node()
        name, agreed = QInputDialog.getItem(self._window, "Fetch priors", "From", names, editable=False)
        return self._settings.node(name) if agreed else None
