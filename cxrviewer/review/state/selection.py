"""The study and the films that are on screen."""

from collections.abc import Iterator

from psygnal import Signal

from cxrviewer.errors import UserError
from cxrviewer.review.patient_matching import match_patient
from cxrviewer.review.reads.sentences import StudyFacts
from cxrviewer.review.rendered_film import Picture
from cxrviewer.review.state.analysis_queue import AnalysisQueue
from cxrviewer.review.state.display_options import DisplayOptions
from cxrviewer.review.state.film_loader import FilmLoader, LoadedFilm
from cxrviewer.review.state.study_index import Scan, StudyIndex
from cxrviewer.review.state.worklist_model import WorklistModel
from cxrviewer.review.view_pairing import like_film, main_film, other_view
from cxrviewer.review.worklist import Film, Study

UNDATED = "unknown date"
MOST_FILMS_AHEAD = 4


class Selection:
    """Lives on the UI thread. `leaving` comes before another study is chosen, and `entered` after."""

    changed = Signal()
    leaving = Signal()
    entered = Signal(Study)

    def __init__(
        self,
        index: StudyIndex,
        worklist: WorklistModel,
        loader: FilmLoader,
        queue: AnalysisQueue,
        display: DisplayOptions,
    ) -> None:
        self.shown: LoadedFilm | None = None
        self.beside: LoadedFilm | None = None
        """The study's other view."""
        self.prior: Study | None = None
        self.counterparts: dict[LoadedFilm, LoadedFilm] = {}
        """For `shown` and `beside`, the prior's film of the same view, if it has one."""
        self.next_counterparts: dict[LoadedFilm, LoadedFilm] = {}
        """The same for the study that is likeliest to be next."""
        self._display = display
        self._is_prior_chosen = False
        self._stepped_to: dict[Film, Film] = {}
        """For a film of this study, the prior's film that the reader has put beside it."""
        self._paired: dict[Study, list[Study]] = {}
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
    def on_screen(self) -> list[LoadedFilm]:
        return [each for each in (self.shown, self.beside, *self.counterparts.values()) if each]

    def picture_of(self, digest: str) -> Picture | None:
        """Of one of the study's own films that are on screen."""
        pictures = (each.picture for each in (self.shown, self.beside) if each)
        return next((picture for picture in pictures if picture and picture.digest == digest), None)

    @property
    def is_paired_by_hand(self) -> bool:
        return self.study is not None and self.prior in self._paired.get(self.study, ())

    @property
    def is_empty(self) -> bool:
        """Whether no study is on screen, or on its way there."""
        return self.study is None and self._awaited is None

    def select(self, study: Study | None, film: Film | None = None) -> None:
        self._awaited = None
        if study is not self.study:
            self.leaving.emit()
            self._worklist.current, self.prior, self._compared = study, None, ""
            self._is_prior_chosen, self._stepped_to = False, {}
            for loaded in self.counterparts.values():
                loaded.passing_marks.clear()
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

    def step_film(self, step: int, prior_of: LoadedFilm | None = None) -> None:
        """Through the study's films or, in the pane beside `prior_of`, through the prior's that have no pane."""
        if prior_of and (others := self._prior_films_for(prior_of))[1:]:
            self._stepped_to[prior_of.film] = _stepped(others, self.counterparts[prior_of].film, step)
            self.refresh()
        elif self.study and self.shown:
            self._show(_stepped(self.study.films, self.shown.film, step))

    def _prior_films_for(self, current: LoadedFilm) -> list[Film]:
        if (own := self.counterparts.get(current)) is None:
            return []
        elsewhere = [each.film for each in self.counterparts.values() if each is not own]
        return [film for film in own.study.films if film not in elsewhere]

    def priors(self) -> list[Study]:
        """Those that the reader has paired with the study, then the patient's earlier ones."""
        return self._priors_of(self.study) if self.study else []

    def can_pair(self, other: Study) -> bool:
        return self.shown is not None and other is not self.study and bool(other.films) and not other.failed

    def pairable(self, search: str) -> Iterator[Study]:
        words = search.casefold().split()
        found = (each for each in self._index.studies.values() if all(word in each.search_text for word in words))
        return filter(self.can_pair, found)

    def pair_by_hand(self, other: Study) -> None:
        """Compare with any study, whatever its files say. The window then says who paired them."""
        if self.study and self.can_pair(other):
            if other not in self.priors() or self.needs_accepting(other):
                self._paired.setdefault(self.study, []).insert(0, other)
            self.compare_with(other)

    def toggle_priors(self) -> None:
        """Whether each study comes with its latest prior."""
        self._display.toggle("priors")
        self._is_prior_chosen = False
        self.refresh()

    def next_prior(self, after: Study | None = None) -> Study | None:
        """The next older prior than that one, or than the one that is showing; None after the oldest."""
        if not (priors := self.priors()):
            raise UserError("The worklist has no earlier film of this patient. Ctrl+B pairs any study with it.")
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
        self.prior, self._is_prior_chosen = prior, True
        if prior and self.study:
            self._accepted_priors.add((self.study.key, prior.key))
        self.refresh()

    def analyse_anyway(self) -> None:
        if self.shown and self.shown.analysis and not self.shown.analysis.findings:
            self._loader.force(self.shown)
            self.changed.emit()

    def refresh(self) -> None:
        self._show(self.shown.film if self.shown else None)

    def note_compared(self) -> None:
        """The prior's pixels are on screen, so the report may name it."""
        if self.prior:
            self._compared = max(self._compared.replace(UNDATED, ""), self.prior.label.date) or UNDATED

    def _priors_of(self, study: Study) -> list[Study]:
        paired = [each for each in self._paired.get(study, ()) if self._is_listed(each)]
        return list(dict.fromkeys([*paired, *self._worklist.priors(study)]))

    def _is_listed(self, study: Study) -> bool:
        return bool(study.films) and self._index.studies.get(study.key) is study

    def _usual_prior(self, study: Study) -> Study | None:
        """The latest, if it is certainly this patient's. An older one must not pass for the latest."""
        latest = next(iter(self._priors_of(study)), None) if self._display.priors else None
        if latest is None or (study.key, latest.key) in self._accepted_priors:
            return latest
        return latest if match_patient(study.metadata, latest.metadata) == "confirmed" else None

    def _show(self, film: Film | None) -> None:
        """Decide what is on screen, in one step, before anything is drawn."""
        study = self.study
        self.shown = self.beside = None
        self.counterparts, self.next_counterparts = {}, {}
        if study is None or not study.films:
            self.prior = None
            self._loader.want([])
            return self.changed.emit()
        if not self._is_prior_chosen or (self.prior and not self._is_listed(self.prior)):
            self.prior = self._usual_prior(study)
        film = film if film and film in study.films else main_film(study)
        pairs = _paired_views(study, film, self.prior, self.is_paired_by_hand)
        for own, earlier in self._stepped_to.items():
            if own in pairs and self.prior and earlier in self.prior.films and earlier not in pairs.values():
                pairs[own] = earlier
        ahead, next_pairs = self._likely_next()
        self._loader.want(_films_of(pairs, study, self.prior), ahead)
        self.shown, self.beside, *_ = (*map(self._loader.loaded, pairs), None)
        self.counterparts, self.next_counterparts = self._loaded_pairs(pairs), self._loaded_pairs(next_pairs)
        self._queue.prioritise(other for other in study.films if other is not film)
        self.changed.emit()

    def _likely_next(self) -> tuple[list[tuple[Study, Film]], dict[Film, Film | None]]:
        """The films to open ahead, and the pairs among them. Only the likeliest study is whole: films are large."""
        near = dict.fromkeys([self._worklist.next_to_read(), self._worklist.neighbour(1), self._worklist.neighbour(-1)])
        if not (studies := [each for each in near if each and each.films]):
            return [], {}
        likeliest, prior = studies[0], self._usual_prior(studies[0])
        pairs = _paired_views(likeliest, main_film(likeliest), prior)
        films = [*_films_of(pairs, likeliest, prior), *((each, main_film(each)) for each in studies[1:])]
        return films[:MOST_FILMS_AHEAD], pairs

    def _loaded_pairs(self, pairs: dict[Film, Film | None]) -> dict[LoadedFilm, LoadedFilm]:
        return {self._loader.loaded(own): self._loader.loaded(earlier) for own, earlier in pairs.items() if earlier}

    def _listed(self, scan: Scan, placed: list[tuple[Study, Film]]) -> None:
        if self._awaited and self._awaited[0] is scan:
            wanted = self._awaited[1]
            work = (pair for pair in placed if not pair[0].is_reference)
            if match := next((pair for pair in work if wanted in ("", pair[0].key)), None):
                self.select(match[0], match[1] if match[1].location.path in scan.paths else None)
        elif self.study and self._index.studies.get(self.study.key) is not self.study:
            self.select(placed[0][0])
        elif self.study and (not self.shown or any(study is self.study for study, _ in placed)):
            # The study's frontal view may turn up after its lateral one.
            self._show(self.shown.film if self.shown and self.shown.film.location.path in scan.paths else None)
        elif any(each.film not in each.study.films for each in self.on_screen):
            self.refresh()

    def _scanned(self, scan: Scan) -> None:
        rows = self._worklist.arrange()
        if self._awaited and self._awaited[0] is scan:
            self.select(self._index.studies.get(self._awaited[1]) or next(iter(rows), None))
        else:
            self.refresh()

    def _loaded(self, loaded: LoadedFilm) -> None:
        if loaded in self.on_screen:
            self.changed.emit()


def _stepped(films: list[Film], start: Film, step: int) -> Film:
    return films[max(0, min(len(films) - 1, films.index(start) + step))]


def _paired_views(study: Study, film: Film, prior: Study | None, by_hand: bool = False) -> dict[Film, Film | None]:
    """This film and the study's other view, each with the prior's film of the same view."""
    pairs: dict[Film, Film | None] = {}
    for own in filter(None, (film, other_view(study, film))):
        like = like_film(study, own, prior) if prior else None
        pairs[own] = None if like in pairs.values() else like
    if prior and by_hand and not any(pairs.values()):
        pairs[film] = main_film(prior)
    return pairs


def _films_of(pairs: dict[Film, Film | None], study: Study, prior: Study | None) -> list[tuple[Study, Film]]:
    return [
        (whose, film)
        for pair in pairs.items()
        for whose, film in zip((study, prior), pair, strict=True)
        if whose and film
    ]
