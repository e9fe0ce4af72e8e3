"""From a listed study to its reports. This opens files, so it is work for a background thread."""

from collections.abc import Callable
from dataclasses import replace

from cxrviewer.analysis.results import Analysis
from cxrviewer.errors import UserError
from cxrviewer.exchange.report.content import Report, ReportImage, has_readers_work
from cxrviewer.review.cached_analyser import CachedAnalyser
from cxrviewer.review.reads.read import Read
from cxrviewer.review.rendered_film import Picture, open_picture
from cxrviewer.review.state.film_loader import LoadedFilm
from cxrviewer.review.worklist import Film, Study

type Analyse = Callable[[Film, Picture], Analysis | None]


def load_reports(
    study: Study, letterhead: str = "", analyse: Analyse | None = None, appendix: bool = False
) -> list[Report]:
    """The reader's report, if there is one, and then the model's for each image that it does not cover."""
    films = [film for film in study.films if not film.error]
    if not films:
        raise UserError(next((film.error for film in study.films if film.error), "The study's files were not found."))
    read: list[ReportImage] = []
    unread: list[ReportImage] = []
    for film in films:
        picture = open_picture(film, for_screen=False)
        is_read = has_readers_work(study.read) and not study.read.predates(picture.digest)
        is_wanted = (appendix or not is_read) and not study.concealed
        (read if is_read else unread).append(
            ReportImage(picture, analyse(film, picture) if analyse and is_wanted else None)
        )
    key = _lasting_key(study)
    readers = [Report(tuple(read), study.read, key, appendix=appendix, letterhead=letterhead)] if read else []
    return readers + [Report((image,), study_key=key) for image in unread]


class ShownReport:
    """The report that the film on screen belongs to, as things stand when this is made on the UI thread."""

    def __init__(self, shown: LoadedFilm | None, read: Read, letterhead: str, analyser: CachedAnalyser) -> None:
        if shown is None or shown.picture is None:
            raise UserError("There is no film on screen.")
        self.image = ReportImage(shown.picture, shown.analysis)
        self._film, self._letterhead = shown.film, letterhead
        self._study = replace(shown.study, films=list(shown.study.films), read=read)
        self._analyser = None if shown.problem else analyser

    def single_image_report(self) -> Report:
        """At once, but without the study's other images."""
        return Report((self.image,), self._study.read, _lasting_key(self._study))

    def load(self, appendix: bool) -> Report:
        reports = load_reports(self._study, self._letterhead, self._analyse, appendix)
        return next(each for each in reports if any(image.digest == self.image.digest for image in each.images))

    def _analyse(self, film: Film, picture: Picture) -> Analysis | None:
        if film is self._film and self.image.analysis:
            return self.image.analysis
        return self._analyser.examine(film, picture).analysis if self._analyser else None


def _lasting_key(study: Study) -> str:
    """Where the headers prove the study, the same whichever of its files are listed."""
    return next((film.links[-1] for film in study.films if len(film.links) > 1), study.key)
