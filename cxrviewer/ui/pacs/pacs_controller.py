"""What the PACS actions do. It lives on the UI thread."""

from collections.abc import Callable
from functools import cached_property

from PySide6.QtWidgets import QInputDialog, QWidget

from cxrviewer.exchange.archives.archive import Cancellation
from cxrviewer.exchange.archives.connecting import open_archive
from cxrviewer.exchange.archives.settings import Node, Settings
from cxrviewer.exchange.report.content import Report
from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.review.worker import Worker
from cxrviewer.ui.pacs.prior_fetcher import PriorFetcher
from cxrviewer.ui.pacs.query_dialog import QueryDialog
from cxrviewer.ui.pacs.received_studies import ReceivedStudies
from cxrviewer.ui.pacs.report_sender import ReportSender
from cxrviewer.ui.pacs.setup_dialog import SetUpDialog


class PacsController:
    """Each protocol's library is imported on a worker's thread, when it is first needed."""

    def __init__(self, window: QWidget, viewer: ViewerModel) -> None:
        self._window, self._viewer, self._messages = window, viewer, viewer.messages
        self._worker = Worker("pacs", viewer.post, threads=3)
        self._received = ReceivedStudies(window, viewer)
        self._priors = PriorFetcher(viewer, self._received)
        self._reports = ReportSender(window, viewer)

    @property
    def _settings(self) -> Settings:
        return Settings.among(self._viewer.preferences.values)

    @cached_property
    def _query_dialog(self) -> QueryDialog:
        return QueryDialog(self._window, self._worker, self._received, self._messages)

    def start(self) -> None:
        """Take up what the settings ask for: the receiver, and the reports that still wait."""
        if self._settings.receive:
            self._received.listen(self._settings)
            self._received.list_earlier()
        self._priors.fetch_ahead()
        self._reports.deliver(failed_too=True)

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
            self._query_dialog.present(self._settings, self._viewer.display.hide_identity)

    def fetch_priors(self) -> None:
        study = self._viewer.selection.study
        if study and self.is_set_up() and (node := self._choose_node()):
            self._priors.fetch(self._settings, node, study)

    def send(self, load_report: Callable[[], Report], kinds: list[str], node: str) -> None:
        """Send the results of the film on screen."""
        settings, cancelled = self._settings, self._worker.cancel_on_close(Cancellation())
        session, study = self._viewer.sessions.current.id, self._viewer.selection.study

        def work() -> tuple[Report, str]:
            from cxrviewer.exchange.archives.send import send  # highdicom is too slow to import on the UI thread

            report = load_report()
            return report, send(open_archive(settings, settings.node(node), cancelled), report, kinds)

        def sent(answer: tuple[Report, str]) -> None:
            report, outcome = answer
            self._messages.say(outcome)
            if study:
                self._reports.note_sent(session, study.key, report, kinds)

        self._messages.say(f"Sending to {node}…")
        self._worker.run(work, sent, self._messages.alarm)

    def close(self) -> None:
        for part in (self._priors, self._worker, self._received, self._reports):
            part.close()

    def _save(self, settings: Settings) -> None:
        self._viewer.preferences.update(**settings.as_preference())
        self._received.listen(settings)
        self._priors.start_afresh()
        self._reports.deliver(failed_too=True)

    def _choose_node(self) -> Node | None:
        names = [node.name for node in self._settings.nodes]
        if len(names) == 1:
            return self._settings.node()
        name, agreed = QInputDialog.getItem(self._window, "Fetch priors", "From", names, editable=False)
        return self._settings.node(name) if agreed else None
