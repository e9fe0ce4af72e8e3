"""Everything that the window shows, and what the reader can do about it. It lives on the UI thread."""

import getpass
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from cxrviewer.analysis.packs.loading import DEFAULT_PACK, ModelError
from cxrviewer.analysis.runtimes.devices import Device
from cxrviewer.review.cached_analyser import CachedAnalyser
from cxrviewer.review.reads.read import Read
from cxrviewer.review.state.analysis_queue import AnalysisQueue
from cxrviewer.review.state.film_loader import FilmLoader, LoadedFilm
from cxrviewer.review.state.study_index import Scan, StudyIndex
from cxrviewer.review.storage.store import Session, Store
from cxrviewer.review.worker import Event, Post, Worker
from cxrviewer.review.worklist import Film, Study, WorklistFilter, priors_of

Answer = TypeVar("Answer")


class ViewerModel:
    def __init__(self, store: Store, post: Post) -> None:
        self.shown_changed = Event()
        self.list_changed = Event()
        """Rows or their contents may have changed. It comes often: call `arrange` at leisure."""
        self.leaving = Event()
        """The study on screen is about to be left."""
        self.trouble = Event()
        self.store = store
        self.post = post
        self.closed = False
        self.preferences: dict[str, Any] = store.preferences()
        self.session = store.everyday_session(self.preferences.get("reader") or getpass.getuser())
        self.session = replace(self.session, sources=())
        self.device = Device(lambda why: post(partial(self.trouble, ModelError(why))))
        self.engine = self._new_engine()
        self.view = WorklistFilter()
        self.rows: list[Study] = []
        self.study: Study | None = None
        self.shown: LoadedFilm | None = None
        self.beside: LoadedFilm | None = None
        """A prior, or the study's other view."""
        self.prior: Study | None = None
        self.catalogue = StudyIndex(post, store)
        self.backlog = AnalysisQueue(post, self.engine)
        self._screen = FilmLoader(post, self.engine)
        self._storing = Worker("store", post)
        self._awaited: tuple[Scan, str] | None = None
        self.catalogue.listed.connect(self._listed)
        self.catalogue.finished.connect(self._scanned)
        self.catalogue.failed.connect(self.trouble)
        self.backlog.changed.connect(self.list_changed)
        self._screen.changed.connect(self._ready)
        self._screen.failed.connect(self.trouble)

    def stored(
        self,
        work: Callable[[], Answer],
        done: Callable[[Answer], object] = lambda answer: None,
        failed: Callable[[Exception], object] | None = None,
    ) -> None:
        """Use the store off the UI thread. Requests are served in order."""
        self._storing.run(work, done, failed or self.trouble)

    def prefer(self, **preferences: Any) -> None:
        self.preferences |= preferences
        self.stored(partial(self.store.prefer, **preferences))

    def open(self, paths: Sequence[Path], show: bool = True) -> None:
        """Add files and folders to the worklist, and show the first study among them."""
        paths = [path.absolute() for path in paths]
        self._save_session(sources=tuple(dict.fromkeys([*self.session.sources, *paths])))
        scan = self.catalogue.scan(paths, self.session, self.engine)
        if show or (self.study is None and self._awaited is None):
            self.select(None)
            self._awaited = scan, ""
        self.list_changed()
        self.shown_changed()

    def resume(self, session: Session) -> None:
        """Change to a session, list its sources afresh, and return to the study at which it was left."""
        self._empty()
        self.session = session
        self._save_session()
        self._use(self._new_engine())
        if session.sources:
            self._awaited = self.catalogue.scan(session.sources, session, self.engine), session.place
        self.list_changed()
        self.shown_changed()

    def leave_session(self) -> None:
        """Empty the worklist, and go back to everyday reading."""
        self._empty()
        self.stored(partial(self.store.everyday_session, self.session.reader), self._start_afresh)

    def delete_session(self, session: Session) -> None:
        if session.id == self.session.id:
            self._empty()
        self.stored(partial(self.store.delete_session, session.id))
        if session.id == self.session.id:
            self.leave_session()

    def lasting_sources(self) -> tuple[Path, ...]:
        """The open paths, less the films received from a PACS, which go when this session is deleted."""
        inbox = self.store.inbox(self.session.id) if self.store.database.path else None
        return tuple(path for path in self.session.sources if not (inbox and path.is_relative_to(inbox)))

    def rename_reader(self, reader: str) -> None:
        self._save_session(reader=reader)
        self.prefer(reader=reader)
        self.shown_changed()

    def choose_pack(self, id_or_folder: str) -> None:
        self.prefer(pack=id_or_folder)
        self._use(self._new_engine())
        self.list_changed()
        self.shown_changed()

    def arrange(self, view: WorklistFilter | None = None) -> list[Study]:
        self.view = view or self.view
        self.rows = self.view.arrange(self.catalogue.studies.values(), keep=self.study)
        return self.rows

    def select(self, study: Study | None, film: Film | None = None) -> None:
        self._awaited = None
        if study is not self.study:
            self.leaving()
            self.study, self.prior = study, None
            if study:
                self._save_session(place=study.key)
                self.look_again()
        self._hang(film)

    def look_again(self) -> None:
        """Fetch the read on screen from the store, where another window may have changed it."""
        if (study := self.study) is None:
            return
        session, label, store = self.session.id, study.label, self.store

        def look() -> Read:
            read = store.look(session, study.key)
            if study.last_label and label.paths.keys() != study.last_label.paths.keys():
                store.relabel(session, study.key, label)
            return read

        self.stored(look, partial(self.accept, study))

    def accept(self, study: Study, read: Read) -> None:
        """Show a read that has come back from the disk."""
        if read != study.read:
            study.read = read
            self.list_changed()
            self.shown_changed()

    def step_study(self, step: int) -> None:
        if neighbour := self._neighbour(step) if self.study else next(iter(self.rows), None):
            self.select(neighbour)

    def step_film(self, step: int) -> None:
        if self.study and self.shown:
            films = self.study.films
            self._hang(films[max(0, min(len(films) - 1, films.index(self.shown.film) + step))])

    def next_to_read(self) -> Study | None:
        """The first listed study after this one that awaits a signature, going round to the top."""
        start = self.rows.index(self.study) + 1 if self.study in self.rows else 0
        waiting = ("unread", "in progress")
        return next((study for study in self.rows[start:] + self.rows[:start] if study.state in waiting), None)

    def priors(self) -> list[Study]:
        return priors_of(self.study, self.catalogue.studies.values()) if self.study else []

    def step_prior(self) -> bool:
        """Hang the next older prior beside the film, or none after the oldest. False if there is no prior."""
        priors = self.priors()
        older = priors[priors.index(self.prior) + 1 :] if self.prior in priors else priors
        self.prior = next(iter(older), None)
        self._hang(self.shown.film if self.shown else None)
        return bool(priors)

    def analyse_anyway(self) -> None:
        if self.shown and self.shown.analysis and not self.shown.analysis.findings:
            self._screen.force(self.shown)
            self.shown_changed()

    def explain(self, label: str, method: str) -> None:
        if self.shown:
            self._screen.explain(self.shown, label, method)

    def close(self) -> None:
        self.leaving()
        for part in (self.device, self.catalogue, self.backlog, self._screen):
            part.close()
        self._storing.close(finish=True)
        self.closed = True
        self.store.database.close()

    def _empty(self) -> None:
        self.catalogue.clear()
        self.backlog.use(self.engine)
        self.rows = []
        self.select(None)
        self.list_changed()

    def _start_afresh(self, session: Session) -> None:
        self._empty()
        self.session = replace(session, sources=())
        self._use(self._new_engine())
        self.shown_changed()

    def _new_engine(self) -> CachedAnalyser:
        return CachedAnalyser(
            self.preferences.get("pack", DEFAULT_PACK), self.store.database, self.session.id, self.device
        )

    def _use(self, engine: CachedAnalyser) -> None:
        self.engine = engine
        films = [film for study in self.catalogue.studies.values() for film in study.films]
        for film in films:
            film.glimpse = None
        self._screen.use(engine)
        self.backlog.use(engine)
        self.backlog.hurry(self.study.films if self.study else ())
        self.backlog.add(films)

    def _save_session(self, **changes: Any) -> None:
        self.session = replace(self.session, **changes)
        self.stored(partial(self.store.save_session, self.session))

    def _neighbour(self, step: int) -> Study | None:
        if self.study is None:
            return None
        rows = self.rows if self.study in self.rows else self.arrange()
        place = rows.index(self.study) + step if self.study in rows else -1
        return rows[place] if 0 <= place < len(rows) else None

    def _hang(self, film: Film | None) -> None:
        """Decide what is on screen, in one step, before anything is drawn."""
        study = self.study
        self.shown = self.beside = None
        if study is None or not study.films:
            self._screen.want([])
        else:
            film = film if film in study.films else _main_film(study)
            assert film is not None
            after = study.films.index(film) + 1
            others = [(study, other) for other in study.films[after:] + study.films[: after - 1]]
            companions = [(self.prior, _main_film(self.prior))] if self.prior and self.prior.films else others[:1]
            near = [(each, _main_film(each)) for each in map(self._neighbour, (1, -1)) if each and each.films]
            self._screen.want([(study, film), *companions, *near])
            self.shown = self._screen.shown(film)
            self.beside = self._screen.shown(companions[0][1]) if companions else None
            self.backlog.hurry(other for _, other in others)
        self.shown_changed()

    def _listed(self, scan: Scan, placed: list[tuple[Study, Film]]) -> None:
        if scan.engine is not self.engine:
            for _, film in placed:
                film.glimpse = None
        if self._awaited and self._awaited[0] is scan:
            wanted = self._awaited[1]
            if match := next((pair for pair in placed if wanted in ("", pair[0].key)), None):
                self.select(match[0], match[1] if match[1].location.path in scan.paths else None)
        elif self.study and self.study.key not in self.catalogue.studies:
            self.select(placed[0][0])
        elif self.study and (not self.shown or any(study is self.study for study, _ in placed)):
            # The study's frontal view may turn up after its lateral one.
            self._hang(self.shown.film if self.shown and self.shown.film.location.path in scan.paths else None)
        elif self.shown and self.study and self.shown.film not in self.study.films:
            self._hang(None)
        self.backlog.add(film for _, film in placed)
        self.list_changed()

    def _scanned(self, scan: Scan) -> None:
        self.arrange()
        if self._awaited and self._awaited[0] is scan:
            self.select(self.catalogue.studies.get(self._awaited[1]) or next(iter(self.rows), None))
        else:
            self._hang(self.shown.film if self.shown else None)
        self.list_changed()

    def _ready(self, shown: LoadedFilm) -> None:
        self.list_changed()
        if shown.film.glimpse:
            # Not sooner: the first answer must not wait for torch.
            self.device.look_for_gpu()
        if shown in (self.shown, self.beside):
            self.shown_changed()


def _main_film(study: Study) -> Film:
    """The first film that opens and, once the model may say so, is a frontal chest."""
    return min(
        study.films,
        key=lambda film: (
            bool(film.error),
            bool(not study.concealed and film.glimpse and not film.glimpse.opinion.probabilities),
        ),
    )
