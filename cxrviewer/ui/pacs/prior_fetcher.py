"""Fetching priors: for the study on screen when asked, and for the next few ahead of the reader."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from cxrviewer.exchange.archives.archive import Archive
from cxrviewer.exchange.archives.prior_retrieval import Priors, fetch_priors, remove_old_priors
from cxrviewer.exchange.archives.settings import Node, Settings
from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.review.worklist import REFERENCE_FOLDER, Study
from cxrviewer.ui.pacs.received_studies import ReceivedStudies

STUDIES_AHEAD, PRIORS_AHEAD = 3, 2
RETRY_SECONDS = 300
NOT_FETCHED = "priors not fetched"
WARNING = "Priors cannot be fetched ahead, so a study may have one that is not listed."


class PriorFetcher:
    """Lives on the UI thread. It fetches ahead for one study at a time, so that a reader's own request waits little."""

    def __init__(self, viewer: ViewerModel, received: ReceivedStudies) -> None:
        self._viewer, self._received = viewer, received
        self._asked: set[Study] = set()
        self._is_busy, self._resume_at = False, 0.0
        self._cleared: set[Path] = set()
        viewer.selection.entered.connect(self.fetch_ahead)
        viewer.index.finished.connect(self.fetch_ahead)

    def fetch(self, settings: Settings, node: Node, study: Study) -> None:
        messages = self._viewer.messages

        def fetched(priors: Priors) -> None:
            nothing = f"{node.name} has no earlier radiograph that is certainly this patient's."
            outcome = f"Earlier studies fetched: {priors.count}. P steps through them." if priors.count else nothing
            messages.say(f"{outcome} {priors.remark}".strip())

        messages.say(f"Asking {node.name} for priors…")
        self._fetch(settings, node, partial(fetch_priors, film=study.metadata), fetched, messages.alarm)

    def start_afresh(self) -> None:
        """The settings have changed."""
        self._resume_at = 0.0
        self.fetch_ahead()

    def fetch_ahead(self) -> None:
        viewer = self._viewer
        settings, current = Settings.among(viewer.preferences.values), viewer.selection.study
        is_wanted = settings.nodes and settings.fetch_ahead and not viewer.sessions.current.blind
        if not is_wanted or current is None or self._is_busy or time.monotonic() < self._resume_at:
            return
        study = next(filter(self._is_due, [current, *islice(viewer.worklist.upcoming(), STUDIES_AHEAD)]), None)
        if study is None:
            return
        node, held = settings.nodes[0], {prior.metadata.study_uid for prior in viewer.worklist.priors(study)}

        def fetched(priors: Priors) -> None:
            self._is_busy, self._resume_at = False, 0.0
            self._asked.add(study)
            viewer.messages.clear(NOT_FETCHED)
            self.fetch_ahead()

        def failed(error: Exception) -> None:
            if not self._resume_at:  # once, however long the archive stays away
                viewer.messages.alarm(f"{WARNING} {error}", NOT_FETCHED)
            self._is_busy, self._resume_at = False, time.monotonic() + RETRY_SECONDS

        self._is_busy = True
        work = partial(fetch_priors, film=study.metadata, most=PRIORS_AHEAD, held=held)
        self._fetch(settings, node, work, fetched, failed)

    def close(self) -> None:
        self._viewer.selection.entered.disconnect(self.fetch_ahead)
        self._viewer.index.finished.disconnect(self.fetch_ahead)

    def _is_due(self, study: Study) -> bool:
        is_findable = study.metadata.patient_key is not None and study.metadata.study_date is not None
        return is_findable and study not in self._asked and study.state != "signed" and not study.is_reference

    def _fetch(
        self,
        settings: Settings,
        node: Node,
        work: Callable[..., Priors],
        done: Callable[[Priors], object],
        failed: Callable[[Exception], object],
    ) -> None:
        viewer, arrived = self._viewer, dict[Path, None]()
        session, store = viewer.sessions.current.id, viewer.storage.store

        def fetch(archive: Archive) -> Priors:
            folder = store.inbox(session) / REFERENCE_FOLDER
            if folder not in self._cleared:
                self._cleared.add(folder)
                remove_old_priors(folder)
            return work(archive, inbox=replace(self._received.inbox, folder=lambda: folder, arrived=arrived.setdefault))

        def list_then[Answer](tell: Callable[[Answer], object], answer: Answer) -> None:
            if arrived and session == viewer.sessions.current.id:
                viewer.list_arrivals(list(arrived))
            tell(answer)

        self._received.fetch(settings, node, fetch, partial(list_then, done), partial(list_then, failed))
