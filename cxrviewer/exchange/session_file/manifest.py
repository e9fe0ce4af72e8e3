"""The session file's table of contents, and its limits."""

import math
from typing import Annotated

from msgspec import Meta, Struct

from cxrviewer.review.readers.readings import CaseReading, Digest, Name, case_of
from cxrviewer.review.reads.measurements import POINT_COUNTS
from cxrviewer.review.reads.study_design import StudyDesign

FORMAT, FORMAT_VERSION = "cxrviewer session", 1
MANIFEST = "session.json"
MAX_BYTES, MAX_MANIFEST_BYTES = 2_000_000_000, 100_000_000
MAX_CASES, MAX_FILMS_IN_A_CASE, MAX_READERS = 20_000, 50, 100


class FormatStamp(Struct, frozen=True):
    """What every version has."""

    format: str
    version: int


class PackedFilm(Struct, frozen=True, omit_defaults=True):
    digest: Digest
    """Of the original's pixels. Marks refer to the film by it."""
    sha256: Annotated[str, Meta(pattern="^[0-9a-f]{64}$")] | None = None
    """Of the member `films/<digest>`. None where the film is not in the file."""

    @property
    def member(self) -> str:
        return f"films/{self.digest}"


class PackedCase(Struct, frozen=True):
    films: Annotated[tuple[PackedFilm, ...], Meta(min_length=1, max_length=MAX_FILMS_IN_A_CASE)]

    @property
    def id(self) -> str:
        return case_of((film.digest for film in self.films), {})


class Manifest(FormatStamp, frozen=True):
    exchange: Digest
    name: Name
    sender: Name
    design: StudyDesign
    cases: Annotated[list[PackedCase], Meta(min_length=1, max_length=MAX_CASES)]
    readings: list[CaseReading]

    def __post_init__(self) -> None:
        ids = {case.id for case in self.cases}
        if len({(each.origin, each.reader) for each in self.readings}) > MAX_READERS:
            raise ValueError(f"it has more than the limit of {MAX_READERS} readers")
        for reading in self.readings:
            if reading.case not in ids:
                raise ValueError("a read belongs to no case")
            for statement in (reading.final, reading.first):
                if not set(statement.present).isdisjoint(statement.absent):
                    raise ValueError("a read calls a finding both present and absent")
                for mark in statement.marks:
                    if len(mark.points) != POINT_COUNTS[mark.kind] or mark.axis not in (0, 1):
                        raise ValueError("a mark has the wrong number of points")
                    if not all(math.hypot(*point) < 1e6 for point in mark.points):
                        raise ValueError("a mark lies far outside its film")
