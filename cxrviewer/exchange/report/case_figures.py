"""A case's films with one reader's marks on them. This opens files, so it is work for a background thread."""

from dataclasses import replace

from PySide6.QtGui import QImage

from cxrviewer.exchange.report.content import Report, ReportImage
from cxrviewer.exchange.report.figure import figure
from cxrviewer.imaging import Metadata
from cxrviewer.review.readers.reader_panel import Case
from cxrviewer.review.readers.readings import Aliases, Statement, case_of
from cxrviewer.review.reads.read import Read
from cxrviewer.review.redaction import Redactor
from cxrviewer.review.rendered_film import open_picture


class CaseFigures:
    """Nothing of the model's is drawn."""

    def __init__(self, case: Case, aliases: Aliases, identity: bool) -> None:
        pictures = [open_picture(film, for_screen=False) for film in case.films]
        if case_of((each.digest for each in pictures), aliases) != case.id:  # the study has changed since it was read
            pictures = []
        self._images = {aliases.get(each.digest, each.digest): ReportImage(each) for each in pictures}
        self._identity = identity
        known = Metadata(patient_name=case.label.patient, patient_id=case.label.patient_id)
        films = [(film.metadata, film.location.name) for film in case.films]
        self.typed = str if identity else Redactor.of(films or [(known, "")])

    def draw(self, statement: Statement, side: int) -> list[QImage]:
        figures = []
        for digest, image in self._images.items():
            marks = tuple(replace(mark, film=image.digest) for mark in statement.marks if mark.film == digest)
            figures.append(figure(Report((image,), Read(measurements=marks), identity=self._identity), image, side))
        return figures
