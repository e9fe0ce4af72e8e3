"""Send on signing: from a signature into the outbox, and from the outbox to the archive."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, QTimer

from cxrviewer.errors import UserError
from cxrviewer.exchange.archives.archive import Cancellation
from cxrviewer.exchange.archives.outbox import SIGNED_KINDS, DeliveryState, Outbox
from cxrviewer.exchange.archives.settings import Settings
from cxrviewer.exchange.report.content import Report
from cxrviewer.exchange.report.study_reports import load_reports
from cxrviewer.review.reads.templates import ReportingSettings
from cxrviewer.review.state.messages import Remedy
from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.review.storage.store import default_path
from cxrviewer.review.worker import Worker
from cxrviewer.review.worklist import Study

RETRY_MILLISECONDS = 60_000
NOT_SENT = "report not sent"


class ReportSender(QObject):
    """Lives on the UI thread. Queueing has a thread of its own, so that it never waits for an archive."""

    def __init__(self, parent: QObject, viewer: ViewerModel) -> None:
        super().__init__(parent)
        self._viewer = viewer
        self._outbox = Outbox(default_path())
        self._queueing, self._delivering = Worker("outbox", viewer.post), Worker("deliver", viewer.post)
        self._cancelled = self._delivering.cancel_on_close(Cancellation())
        self._shown: dict[str, DeliveryState] = {}
        self._retry = QTimer(self, singleShot=True, interval=RETRY_MILLISECONDS)
        self._retry.timeout.connect(self.deliver)
        viewer.editor.signed.connect(self._signed)
        viewer.sessions.changed.connect(self._refresh)

    def deliver(self, failed_too: bool = False) -> None:
        """Send what waits, and try again later for as long as anything does."""
        if failed_too:
            self._viewer.messages.clear(NOT_SENT)
        self._refresh()
        settings = Settings.among(self._viewer.preferences.values)
        work = partial(self._outbox.deliver, settings, self._cancelled, failed_too)
        self._delivering.run(work, self._delivered, self._failed)

    def note_sent(self, session: int, study: str, report: Report, kinds: Sequence[str]) -> None:
        """Results that the reader sent by hand count as the study's report if they hold it, signed."""
        if report.signature and not set(kinds).isdisjoint(SIGNED_KINDS):
            self._queueing.run(partial(self._outbox.note_sent, session, study), self._refresh, self._failed)

    def close(self) -> None:
        """A report that was signed a moment ago is queued first."""
        self._viewer.editor.signed.disconnect(self._signed)
        self._viewer.sessions.changed.disconnect(self._refresh)
        self._retry.stop()
        self._delivering.close()
        self._queueing.close(finish=True)

    def _signed(self, study: Study) -> None:
        session, node = (
            self._viewer.sessions.current.id,
            Settings.among(self._viewer.preferences.values).send_on_signing,
        )
        if not node or study.blind:  # a blind session's reads are an experiment, not the patient's record
            self._queueing.run(partial(self._outbox.forget_sent, session, study.key), self._refresh, self._failed)
        elif not study.metadata.study_uid:
            self._viewer.messages.alarm(f"A report was signed but not sent to {node}: its film is in no DICOM study.")
        else:
            try:
                reserved = self._outbox.reserve(session, study.key)
            except UserError as error:
                return self._failed(error)
            letterhead = ReportingSettings.among(self._viewer.preferences.values).letterhead
            fill = partial(self._outbox.fill, reserved, node, _files_of(study, letterhead))
            self._refresh()
            self._queueing.run(fill, lambda nothing: self.deliver(), self._not_queued)

    def _delivered(self, failures: list[str]) -> None:
        if failures:
            self._failed(failures[0])
        else:
            self._refresh()

    def _failed(self, reason: str | Exception) -> None:
        again = Remedy("Try again", partial(self.deliver, failed_too=True))
        self._viewer.messages.alarm(f"A signed report was not sent. {reason}", NOT_SENT, again)
        self._refresh()

    def _not_queued(self, error: Exception) -> None:
        self._viewer.messages.alarm(f"A report was signed but cannot be sent. {error}")
        self._refresh()

    def _refresh(self, answer: object = None) -> None:
        session = self._viewer.sessions.current.id

        def show(answer: tuple[dict[str, DeliveryState], bool]) -> None:
            states, is_waiting = answer
            if is_waiting and not self._retry.isActive():
                self._retry.start()
            if session == self._viewer.sessions.current.id:
                for study in self._shown.keys() | states.keys():
                    self._viewer.worklist.set_delivery(study, states.get(study))
                self._shown = states

        def look() -> tuple[dict[str, DeliveryState], bool]:
            return self._outbox.states(session), bool(self._outbox.entries("waiting"))

        self._queueing.run(look, show, self._viewer.messages.alarm)


def _files_of(study: Study, letterhead: str) -> Callable[[], list[bytes]]:
    """Takes the read as it stands now. The function that it returns is for a worker's thread."""
    signed = replace(study, films=list(study.films))

    def build() -> list[bytes]:
        from cxrviewer.exchange.archives.send import signed_files  # highdicom is too slow to import on the UI thread

        return signed_files(load_reports(signed, letterhead)[0])

    return build
