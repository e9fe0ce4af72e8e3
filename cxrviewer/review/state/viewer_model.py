"""The window's state: small models, built and connected here. They all live on the UI thread."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from psygnal import Signal

from cxrviewer.analysis.runtimes.devices import Device
from cxrviewer.review.cached_analyser import CachedAnalyser
from cxrviewer.review.redaction import Redactor
from cxrviewer.review.state.active_analyser import ActiveAnalyser
from cxrviewer.review.state.analysis_queue import AnalysisQueue
from cxrviewer.review.state.background_store import BackgroundStore
from cxrviewer.review.state.display_options import DisplayOptions
from cxrviewer.review.state.film_loader import FilmLoader, LoadedFilm
from cxrviewer.review.state.findings_model import FindingsModel
from cxrviewer.review.state.messages import Messages
from cxrviewer.review.state.panes import Pane, arrange_panes
from cxrviewer.review.state.preferences import Preferences
from cxrviewer.review.state.prior_comparison import PriorComparison
from cxrviewer.review.state.read_editor import NOT_SAVED, ReadEditor
from cxrviewer.review.state.selection import Selection
from cxrviewer.review.state.sessions import Sessions
from cxrviewer.review.state.signing import Signing
from cxrviewer.review.state.site_urgency import SiteUrgency
from cxrviewer.review.state.stray_typing import StrayTyping
from cxrviewer.review.state.study_context import StudyContext, context_of
from cxrviewer.review.state.study_editor import StudyEditor
from cxrviewer.review.state.study_index import StudyIndex
from cxrviewer.review.state.verdicts import Verdicts
from cxrviewer.review.state.watched_folder import WatchedFolder
from cxrviewer.review.state.worklist_model import WorklistModel
from cxrviewer.review.storage.store import Session, Store
from cxrviewer.review.worker import Post
from cxrviewer.review.worklist import REFERENCE_FOLDER, Study


class ViewerModel:
    """`changed` comes whenever the films or what stands beside them must be drawn again, which is done in one go."""

    changed = Signal()
    finished = Signal()
    """The last listed study has been signed."""

    def __init__(self, store: Store, post: Post) -> None:
        self.post = post
        self.closed = False
        self.messages = Messages()
        self.storage = BackgroundStore(store, post, self.messages)
        self.preferences = Preferences(self.storage)
        self.display = DisplayOptions.restored(self.preferences.get("display", {}))
        self.sessions = Sessions(self.storage, self.preferences)
        device = Device(lambda why: post(partial(self.messages.alarm, why)))
        self.analyser = ActiveAnalyser(store.database, self.preferences, self.sessions, device)
        self.index = StudyIndex(post, store, self.analyser)
        self.queue = AnalysisQueue(post, self.analyser, self.index)
        self.loader = FilmLoader(post, self.analyser, self.display)
        self.worklist = WorklistModel(self.index, self.preferences.get("order", ""), self.sessions.shuffled)
        self.selection = Selection(self.index, self.worklist, self.loader, self.queue, self.display)
        self.comparison = PriorComparison(post, self.selection, self.display)
        self.urgency = SiteUrgency(self.storage, self.worklist, self.messages)
        self.editor = ReadEditor(self.storage, self.sessions, self.selection, self.messages)
        self.signing = Signing(self.sessions, self.selection, self.editor, self.queue)
        self.study_editor = StudyEditor(self.storage, self.sessions, self.index, self.selection, self.editor)
        self.stray_typing = StrayTyping(self.editor, self.display, self.messages)
        self.findings = FindingsModel(self.selection, self.editor, self.display)
        self.verdicts = Verdicts(self.selection, self.editor, self.findings, self.sessions)
        self.watched = WatchedFolder(post, self.preferences, self.sessions, self.messages)
        self._is_cache_cleared = False
        self._connect()

    def _connect(self) -> None:
        for problem in (self.index.failed, self.loader.failed):
            problem.connect(self.storage.alarm)
        for row_change in (self.queue.changed, self.editor.changed, self.analyser.changed):
            row_change.connect(self.worklist.changed)
        for change in (self.findings.changed, self.editor.changed, self.display.changed, self.sessions.renamed):
            change.connect(self._redraw)
        for change in (self.comparison.changed, self.watched.changed):
            change.connect(self._redraw)
        self.watched.arrived.connect(self.list_arrivals)
        self.analyser.changed.connect(self.selection.refresh)
        self.loader.changed.connect(self._loaded)
        self.selection.leaving.connect(self._leaving)
        self.selection.entered.connect(self._entered)
        self.signing.finished.connect(self._go_on)
        self.editor.signed.connect(self.storage.back_up)
        self.storage.restored.connect(self._restored)

    @property
    def is_open(self) -> bool:
        return bool(self.index.studies or self.index.scans or self.watched.folder)

    def panes(self) -> list[Pane]:
        if self.selection.is_empty and self.watched.folder:
            return [Pane(caption="Waiting for films in the watched folder…")]
        return arrange_panes(self.selection, self.display, self.comparison, self.findings.chosen)

    def context(self) -> StudyContext:
        return context_of(self.selection, self.worklist, self.redact if self.display.hide_identity else None)

    def redact(self, text: str) -> str:
        """Without the names, IDs and dates of the studies on screen."""
        studies = filter(None, (self.selection.study, self.selection.prior))
        return Redactor.of([(film.metadata, film.location.name) for study in studies for film in study.films])(text)

    def open(self, paths: Sequence[Path], show: bool = True) -> None:
        """Add files and folders to the worklist, and show the first study among them."""
        if not (paths := self.sessions.take_session_files([path.absolute() for path in paths])):
            return
        self.sessions.save(sources=tuple(dict.fromkeys([*self.sessions.current.sources, *paths])))
        scan = self.index.scan(paths, self.sessions.current)
        if show or self.selection.is_empty:
            self.selection.select_from(scan)

    def list_arrivals(self, paths: Sequence[Path]) -> None:
        """Add what the reader did not open themselves. It never takes the study on screen away."""
        scan = self.index.scan(paths, self.sessions.current, named=False)
        if self.selection.is_empty:
            self.selection.select_from(scan)

    def watch(self, folder: Path) -> None:
        self.sessions.save(sources=tuple(dict.fromkeys([*self.sessions.current.sources, folder.absolute()])))
        self.watched.watch(folder)

    def resume(self, session: Session) -> None:
        """Change to a session, list its sources afresh, and return to the study at which it was left."""
        self._start(session)
        self.sessions.save()
        # The watched folder lists its own films, once they are whole.
        if sources := [path for path in session.sources if path != self.watched.folder]:
            self.selection.select_from(self.index.scan(sources, session), session.place)
        if self.storage.store.database.path and (priors := self.sessions.inbox() / REFERENCE_FOLDER).is_dir():
            self.index.scan([priors], session, named=False)

    def leave_session(self) -> None:
        """Empty the worklist, and go back to everyday reading."""
        left = self.sessions.current.id
        self.watched.watch(None)
        self._empty()

        def start(everyday: Session) -> None:
            self._empty()
            self.sessions.use(replace(everyday, sources=()), earlier=() if everyday.id == left else everyday.sources)

        self.storage.run(partial(self.storage.store.everyday_session, self.sessions.reader), start)

    def delete_session(self, session: Session) -> None:
        if is_current := session.id == self.sessions.current.id:
            self._empty()
        self.watched.forget(session.id)
        self.storage.run(partial(self.storage.store.delete_session, session.id))
        if is_current:
            self.leave_session()

    def close(self) -> None:
        self.selection.leaving.emit()
        self.preferences.update(display=self.display.remembered(), order=self.worklist.filter.order)
        for part in (
            self.watched,
            self.analyser.device,
            self.index,
            self.queue,
            self.loader,
            self.comparison,
            self.storage,
        ):
            part.close()
        self.closed = True

    def _empty(self) -> None:
        self.index.clear()
        self.queue.restart()
        self.worklist.clear()
        self.selection.select(None)

    def _start(self, session: Session) -> None:
        self._empty()
        self.sessions.use(session)

    def _restored(self) -> None:
        self.messages.clear(NOT_SAVED)
        self.editor.drafts.clear()
        self.preferences.reload()
        self.resume(replace(self.storage.store.everyday_session(""), sources=self.sessions.current.sources))
        self.messages.say("The backup is in use. Reads made since it was taken are not in it.")

    def _redraw(self) -> None:
        main, *_ = panes = self.panes()
        if main.film and main.finding and main.awaited_method:
            self.loader.explain(main.film, main.finding, main.awaited_method)
        hidden = self.display.hide_identity
        drawn = [pane.film for pane in panes if pane.film and pane.film.drawable(hidden)]
        self.signing.note_shown(drawn)
        if any(each.study is self.selection.prior for each in drawn):
            self.selection.note_compared()
        self.changed.emit()

    def _loaded(self, loaded: LoadedFilm) -> None:
        self.worklist.changed.emit()
        self.comparison.align_ahead()
        if loaded.film.summary:
            # Not sooner: the first answer must not wait for torch.
            self.analyser.device.look_for_gpu()
            if not self._is_cache_cleared:
                self._is_cache_cleared = True
                self._forget_former_packs(self.analyser.current)

    def _forget_former_packs(self, analyser: CachedAnalyser, more: bool = True) -> None:
        if more and analyser is self.analyser.current:
            again = partial(self._forget_former_packs, analyser)
            self.storage.run(analyser.forget_other_models, again, lambda error: None)

    def _leaving(self) -> None:
        self.display.tool, self.display.automatic_ratio, self.display.blend = None, False, ""
        self.messages.clear_notice()

    def _entered(self, study: Study) -> None:
        self.sessions.save(place=study.key)

    def _go_on(self, signed: Study) -> None:
        if self.selection.study is signed:
            if following := self.worklist.next_to_read():
                self.selection.select(following)
            elif not self.index.scans:
                self.finished.emit()
