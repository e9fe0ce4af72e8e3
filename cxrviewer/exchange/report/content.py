"""What is known of one film at the moment of an export. Every format is made from this alone."""

from dataclasses import dataclass, field

from cxrviewer.analysis.results import Analysis, Finding
from cxrviewer.errors import UserError
from cxrviewer.imaging import Metadata
from cxrviewer.review.reads.measurements import Measurement
from cxrviewer.review.reads.read import Read, Revision
from cxrviewer.review.rendered_film import Picture
from cxrviewer.review.state.film_loader import LoadedFilm
from cxrviewer.review.worklist import digest_of


@dataclass(frozen=True, eq=False)
class Report:
    """Immutable, so it can be written on any thread while the reader moves on."""

    picture: Picture
    analysis: Analysis | None
    """None while a blind read conceals it, or if the model has not answered."""
    read: Read = field(default_factory=Read)
    identity: bool = True

    def __post_init__(self) -> None:
        # A signature and its verdicts say nothing of a film that came afterwards.
        if self.read.predates(self.picture.digest):
            object.__setattr__(self, "read", Read())

    @classmethod
    def of(cls, shown: LoadedFilm | None) -> Report:
        if shown is None or shown.picture is None:
            raise UserError("There is no film on screen.")
        if shown.analysis is None and not (shown.study.concealed or shown.problem):
            raise UserError("The model has not answered yet. Try again in a moment.")
        return cls(shown.picture, shown.analysis, shown.study.read)

    @property
    def metadata(self) -> Metadata:
        return self.picture.radiograph.metadata

    @property
    def size(self) -> tuple[int, int]:
        return self.picture.radiograph.width, self.picture.radiograph.height

    @property
    def tag(self) -> str:
        """Tells films apart in file names, without saying whose they are."""
        return digest_of(self.picture.digest, self.metadata.instance_uid, self.metadata.study_uid)[:12]

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.analysis.findings if self.analysis else ()

    @property
    def raised(self) -> list[Finding]:
        """The findings that the model calls flagged or possible."""
        return [finding for finding in self.findings if finding.band != "unlikely"]

    @property
    def forced(self) -> bool:
        return bool(self.analysis and self.analysis.declined and self.findings)

    @property
    def ap(self) -> bool:
        return self.metadata.view == "AP" or bool(self.analysis and self.analysis.ap)

    @property
    def measurements(self) -> list[Measurement]:
        """A read covers a study, but a measurement only the film that it was drawn on."""
        return [each for each in self.read.measurements if each.film == self.picture.digest]

    @property
    def signature(self) -> Revision | None:
        return self.read.latest("signed") if self.read.signed else None
