"""What is known of a study at the moment of an export. Every format is made from this alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cxrviewer.analysis.burned_in import Box, blacked_out, find_text
from cxrviewer.analysis.results import Analysis, Finding
from cxrviewer.imaging import Metadata
from cxrviewer.review.reads.measurements import Measurement
from cxrviewer.review.reads.read import Read, Revision
from cxrviewer.review.redaction import Redactor
from cxrviewer.review.rendered_film import Picture


@dataclass(frozen=True, eq=False)
class ReportImage:
    """One image of the study, with the model's answer for it."""

    picture: Picture
    analysis: Analysis | None = None
    """None while a blind read conceals it, or where the model was not asked."""

    @property
    def metadata(self) -> Metadata:
        return self.picture.radiograph.metadata

    @property
    def digest(self) -> str:
        return self.picture.digest

    @property
    def size(self) -> tuple[int, int]:
        return self.picture.radiograph.width, self.picture.radiograph.height

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.analysis.findings if self.analysis else ()

    @cached_property
    def text_boxes(self) -> list[Box]:
        """Where text is burned in. The first call is slow."""
        return find_text(self.picture.rendering)


@dataclass(frozen=True, eq=False)
class Report:
    """Immutable, so it can be written on any thread while the reader moves on.

    Each of its `parts` has one author: the reader, for the study, or the model, for one image.
    """

    images: tuple[ReportImage, ...]
    read: Read = field(default_factory=Read)
    study_key: str = ""
    identity: bool = True
    appendix: bool = False
    """Whether the model's flags are wanted after the reader's report."""
    letterhead: str = ""
    added_boxes: Mapping[str, tuple[Box, ...]] = field(default_factory=dict)
    """What the reader has blacked out besides the text that was found, by the image's digest."""
    is_appendix: bool = False

    def __post_init__(self) -> None:
        # A signature says nothing of an image that came afterwards.
        if any(self.read.predates(image.digest) for image in self.images):
            object.__setattr__(self, "read", Read())

    def parts(self) -> list[Report]:
        if not self.by_reader:
            return [replace(self, images=(image,)) for image in self.images]
        analysed = [image for image in self.images if self.appendix and image.findings]
        own = replace(self, appendix=False)
        return [own, *(replace(own, images=(image,), is_appendix=True) for image in analysed)]

    def predecessor(self) -> Report | None:
        """The signed report that this one amends."""
        earlier = self.read.signatures[:-1] if self.read.signed else self.read.signatures
        images = tuple(image for image in self.images if earlier and image.digest in earlier[-1].films)
        if not (self.by_reader and images):
            return None
        read = Read(earlier[-1].report, earlier[-1].measurements, tuple(earlier), signed=True)
        return replace(self, images=images, read=read)

    @property
    def by_reader(self) -> bool:
        return has_readers_work(self.read) and not self.is_appendix

    @property
    def signature(self) -> Revision | None:
        return self.read.signature_for(self.images[0].digest) if self.by_reader else None

    @property
    def metadata(self) -> Metadata:
        return self.images[0].metadata

    @property
    def analysis(self) -> Analysis | None:
        """Nothing of the model's can reach the reader's part."""
        return None if self.by_reader else self.images[0].analysis

    @property
    def forced(self) -> bool:
        return bool(self.analysis and self.analysis.declined and self.analysis.findings)

    @property
    def raised(self) -> list[Finding]:
        """The model's flags, and outside an appendix its possible findings."""
        bands = ("flagged",) if self.is_appendix else ("flagged", "possible")
        return [each for each in self.analysis.findings if each.band in bands] if self.analysis else []

    @property
    def unlikely(self) -> list[Finding]:
        findings = self.analysis.findings if self.analysis and not self.is_appendix else ()
        return [each for each in findings if each.band == "unlikely"]

    @property
    def outlined(self) -> list[Finding]:
        """The flags that the reader has neither rejected nor dismissed."""
        answers = self.read.report
        standing = (each for each in self.raised if each.label not in answers.dismissed)
        return [each for each in standing if each.band == "flagged" and answers.verdict(each.label) is not False]

    def measurements_on(self, image: ReportImage) -> list[Measurement]:
        return [each for each in self.read.measurements if self.by_reader and each.film == image.digest]

    def boxes_on(self, image: ReportImage) -> list[Box]:
        return [] if self.identity else [*image.text_boxes, *self.added_boxes.get(image.digest, ())]

    def greys(self, image: ReportImage) -> NDArray[np.uint8]:
        """The only way by which pixels leave: the default rendering, which has no overlay planes."""
        boxes = self.boxes_on(image)
        return blacked_out(image.picture.rendering, boxes) if boxes else image.picture.rendering

    def typed(self, text: str) -> str:
        """The only way by which free text leaves."""
        return text if self.identity else self._redactor(text)

    @cached_property
    def _redactor(self) -> Redactor:
        return Redactor.of((image.metadata, image.picture.radiograph.location.name) for image in self.images)


def has_readers_work(read: Read) -> bool:
    """Technique and Comparison fill themselves in, and do not count."""
    report = read.report
    stated = report.observations or report.rejected or report.section("findings") or report.section("impression")
    return bool(stated or read.measurements or read.history)
