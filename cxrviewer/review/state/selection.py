"""The study and the films that are on screen."""

from psygnal import Signal

from cxrviewer.errors import UserError
from cxrviewer.review.patient_matching import match_patient, priors_of
from cxrviewer.review.reads.sentences import StudyFacts
from cxrviewer.review.rendered_film import Picture
from cxrviewer.review.state.analysis_queue import AnalysisQueue
from cxrviewer.review.state.film_loader import FilmLoader, LoadedFilm
from cxrviewer.review.state.study_index import Scan, StudyIndex
from cxrviewer.review.state.worklist_model import WorklistModel
from cxrviewer.review.worklist import Film, Study


class Selection:
    """Lives on the UI thread. `leaving` comes before another study is chosen, and `entered` after."""

    changed = Signal()
    leaving = Signal()
    entered = Signal(Study)

    def __init__(self, index: StudyIndex, worklist: WorklistModel, loader: FilmLoader, queue: AnalysisQueue) -> None:
        self.shown: LoadedFilm | None = None
        self.beside: LoadedFilm | None = None
        """A prior, or the study's other view."""
        self.prior: Study | None = None
        self._index, self._worklist, self._loader, self._queue = index, worklist, loader, queue
        self._accepted_priors: set[tuple[str, str]] = set()
        self._compared = ""
        """The date of the latest prior that has been beside this study."""
        self._awaited: tuple[Scan, str] | None = None
        index.listed.connect(self._listed)
        index.finished.connect(self._scanned)
        loader.changed.connect(self._loaded)

    @property
    def study(self) -> Study | None:
        return self._worklist.current

    @property
    def picture(self) -> Picture | None:
        return self.shown.picture if self.shown else None

    @property
    def is_empty(self) -> bool:
        """Whether no study is on screen, or on its way there."""
        return self.study is None and self._awaited is None

    def select(self, study: Study | None, film: Film | None = None) -> None:
        self._awaited = None
        if study is not self.study:
            self.leaving.emit()
            self._worklist.current, self.prior, self._compared = study, None, ""
            if study:
                self.entered.emit(study)
        self._show(film)

    def select_from(self, scan: Scan, key: str = "") -> None:
        """Show the study with this key, or the first, once the scan has found it."""
        self.select(None)
        self._awaited = scan, key

    def step_study(self, step: int) -> None:
        if neighbour := self._worklist.neighbour(step) if self.study else next(iter(self._worklist.rows), None):
            self.select(neighbour)

    def step_film(self, step: int) -> None:
        if self.study and self.shown:
            films = self.study.films
            self._show(films[max(0, min(len(films) - 1, films.index(self.shown.film) + step))])

    def priors(self) -> list[Study]:
        return priors_of(self.study, self._index.studies.values()) if self.study else []

    def next_prior(self, after: Study | None = None) -> Study | None:
        """The next older prior than that one, or than the one that is showing; None after the oldest."""
        if not (priors := self.priors()):
            raise UserError("The worklist has no earlier film of this patient.")
        last = after or self.prior
        return next(iter(priors[priors.index(last) + 1 :] if last in priors else priors), None)

    def needs_accepting(self, prior: Study) -> bool:
        """Whether only the reader can say that the prior is this patient's, and has not yet."""
        if self.study is None or (self.study.key, prior.key) in self._accepted_priors:
            return False
        return match_patient(self.study.metadata, prior.metadata) != "confirmed"

    def facts(self) -> StudyFacts:
        """What the report takes from the study's files, and from the prior."""
        films = [film for film in self.study.films if not film.error] if self.study else []
        indication = next(filter(None, (film.metadata.indication for film in films)), "")
        return StudyFacts(tuple(film.metadata.view for film in films), indication, self._compared)

    def compare_with(self, prior: Study | None) -> None:
        """Where `needs_accepting`, ask the reader first."""
        self.prior = prior
        if prior and self.study:
            self._accepted_priors.add((self.study.key, prior.key))
            self._compared = max(self._compared, prior.label.date)
        self.refresh()

    def analyse_anyway(self) -> None:
        if self.shown and self.shown.analysis and not self.shown.analysis.findings:
            self._loader.force(self.shown)
            self.changed.emit()

    def refresh(self) -> None:
        self._show(self.shown.film if self.shown else None)

    def _show(self, film: Film | None) -> None:
        """Decide what is on screen, in one step, before anything is drawn."""
        study = self.study
        self.shown = self.beside = None
        if study is None or not study.films:
            self._loader.want([])
        else:
            film = film if film and film in study.films else _main_film(study)
            after = study.films.index(film) + 1
            others = [(study, other) for other in study.films[after:] + study.films[: after - 1]]
            companions = [(self.prior, _main_film(self.prior))] if self.prior and self.prior.films else others[:1]
            near = [(each, _main_film(each)) for each in map(self._worklist.neighbour, (1, -1)) if each and each.films]
            self._loader.want([(study, film), *companions, *near])
            self.shown = self._loader.loaded(film)
            self.beside = self._loader.loaded(companions[0][1]) if companions else None
            self._queue.prioritise(other for _, other in others)
        self.changed.emit()

    def _listed(self, scan: Scan, placed: list[tuple[Study, Film]]) -> None:
        if self._awaited and self._awaited[0] is scan:
            wanted = self._awaited[1]
            if match := next((pair for pair in placed if wanted in ("", pair[0].key)), None):
                self.select(match[0], match[1] if match[1].location.path in scan.paths else None)
        elif self.study and self._index.studies.get(self.study.key) is not self.study:
            self.select(placed[0][0])
        elif self.study and (not self.shown or any(study is self.study for study, _ in placed)):
            # The study's frontal view may turn up after its lateral one.
            self._show(self.shown.film if self.shown and self.shown.film.location.path in scan.paths else None)
        elif any(each and each.film not in each.study.films for each in (self.shown, self.beside)):
            self.refresh()

    def _scanned(self, scan: Scan) -> None:
        rows = self._worklist.arrange()
        if self._awaited and self._awaited[0] is scan:
            self.select(self._index.studies.get(self._awaited[1]) or next(iter(rows), None))
        else:
            self.refresh()

    def _loaded(self, loaded: LoadedFilm) -> None:
        if loaded in (self.shown, self.beside):
            self.changed.emit()


def _main_film(study: Study) -> Film:
    """The first film that opens and, once the model may say so, is a frontal chest."""
    return min(
        study.films,
        key=lambda film: (
            bool(film.error),
            bool(not study.concealed and film.summary and not film.summary.opinion.probabilities),
        ),
    )
