"""Finding the radiographs in files, folders, ZIP archives and DICOMDIRs, from their headers."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import chain, groupby
from pathlib import Path, PurePosixPath

from cxrviewer.imaging.copies import Instances
from cxrviewer.imaging.discs import is_disc, without_previews
from cxrviewer.imaging.location import Location
from cxrviewer.imaging.metadata import Metadata
from cxrviewer.imaging.outcomes import Failed, Found, Outcome, PassedOver
from cxrviewer.imaging.reading import read_radiograph
from cxrviewer.imaging.refusals import UnreadableImage, explained
from cxrviewer.imaging.source import NOT_A_FILE, OUR_EXPORT, OUR_NAME, Format, Source, open_archive, open_source
from cxrviewer.imaging.twins import PresentationTwins

_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".avif", ".heic", ".heif", ".bmp")
FILE_SUFFIXES = (".dcm", ".dicom", *_PICTURE_SUFFIXES, ".zip")
_DEEPEST_FOLDER = 200
_HIDDEN = "The file or folder is hidden."
_SECOND_COPY = "This is a second copy of something already listed."


def scan(paths: Iterable[Path], named: bool = True) -> Iterator[Outcome]:
    """Yield each file's outcome as it is met: the paths in the order given, their contents in name order.

    A disc's pictures wait for the end of the disc, and raw detector data for the end of the scan. Files that are not
    `named` by the user are treated as if they had been met in a folder.
    """
    scanner = _Scanner()
    for path in paths:
        yield from scanner.folder(path) if path.is_dir() else scanner.file(Location(path), named)
    yield from scanner.twins.raw_outcomes()


class _Scanner:
    """One scan's memory of what it has listed. A file that the user `named` is never passed over for its kind."""

    def __init__(self) -> None:
        self._listed: set[Hashable] = set()
        self._instances = Instances(read_radiograph)
        self._pictures: set[Location] = set()
        self._radiographs_met = 0
        self.twins = PresentationTwins()

    def folder(self, path: Path) -> Iterator[Outcome]:
        location = Location(path)
        if not self._is_first_visit(location):
            yield PassedOver(location, _SECOND_COPY)
            return
        if len(path.parts) > _DEEPEST_FOLDER:
            yield Failed(location, f"The folder lies deeper than the limit of {_DEEPEST_FOLDER} levels.")
            return
        try:
            with explained():
                children = sorted(path.iterdir(), key=lambda child: child.name)
        except UnreadableImage as error:
            yield Failed(location, str(error))
            return
        outcomes = chain.from_iterable(map(self._entry, children))
        yield from self._disc(outcomes) if is_disc(child.name for child in children) else outcomes

    def file(self, location: Location, named: bool = False) -> Iterator[Outcome]:
        try:
            with open_source(location) as source:
                outcomes = self._examine(source, named)
            yield from outcomes
        except UnreadableImage as error:
            yield Failed(location, str(error))

    def _entry(self, path: Path) -> Iterable[Outcome]:
        if _is_hidden(path.name):
            return [PassedOver(Location(path), _HIDDEN)]
        if path.is_dir():
            return self.folder(path)
        if not path.is_file() and path.exists():
            return [PassedOver(Location(path), NOT_A_FILE)]
        return self.file(Location(path))

    def _disc(self, outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
        return without_previews(outcomes, self._pictures.__contains__, lambda: self._radiographs_met)

    def _examine(self, source: Source, named: bool) -> Iterable[Outcome]:
        """Reads the header at once; the contents of an archive or DICOMDIR are scanned only when iterated."""
        location = source.location
        if source.is_dicom:
            return self._examine_dicom(source, named)
        if source.is_picture or location.name.lower().endswith(_PICTURE_SUFFIXES):
            self._pictures.add(location)
        if source.is_picture:
            from cxrviewer.imaging import picture

            if picture.check_picture(source).info.get("Software") == OUR_NAME and not named:
                return [PassedOver(location, OUR_EXPORT)]
            return [self._admit(Found(location, Metadata()), named)]
        if not named and not location.name.lower().endswith(FILE_SUFFIXES):
            # Office documents and programs are ZIP archives too, and their pictures are no radiographs.
            return [PassedOver(location, "The file is not an image.")]
        if source.format is Format.ZIP and location.member is None:
            return self._archive(location.path)
        raise UnreadableImage(source.why_not_an_image)

    def _examine_dicom(self, source: Source, named: bool) -> Iterable[Outcome]:
        from cxrviewer.imaging import dicom

        header, location = dicom.read_header(source), source.location
        if named and dicom.is_directory(header):
            files = dicom.referenced_files(header, location.path.parent)
            return (outcome for path in files for outcome in self.file(Location(path)))
        if not named and (reason := dicom.why_not_a_radiograph(header)):
            return [PassedOver(location, reason)]
        dicom.check_image(header)
        self._radiographs_met += 1
        outcome = self._admit(Found(location, dicom.describe(header.dataset)), named)
        if isinstance(outcome, Found):
            if not outcome.metadata.for_processing:
                self.twins.add_finished(outcome, dicom.source_instances(header.dataset))
            elif not named:
                self.twins.add_raw(outcome)
                return []
        return [outcome]

    def _archive(self, path: Path) -> Iterator[Outcome]:
        counts = Counter(member.filename for member in open_archive(path).infolist() if not member.is_dir())
        discs = _discs_among(counts)
        for disc, names in groupby(sorted(counts), lambda name: next(filter(name.startswith, discs), None)):
            outcomes = chain.from_iterable(self._member(Location(path, name), counts[name]) for name in names)
            yield from outcomes if disc is None else self._disc(outcomes)

    def _member(self, location: Location, count: int) -> Iterable[Outcome]:
        if any(map(_is_hidden, PurePosixPath(location.member or "").parts)):
            return [PassedOver(location, _HIDDEN)]
        if count > 1:
            return [Failed(location, f"The ZIP archive holds {count} files of this name. Unpack it first.")]
        return self.file(location)

    def _admit(self, found: Found, named: bool) -> Outcome:
        if not self._is_first_visit(found.location):
            return PassedOver(found.location, _SECOND_COPY)
        if named:
            self._instances.add(found.location, found.metadata)
        elif not self._instances.add_if_new(found.location, found.metadata):
            return PassedOver(found.location, _SECOND_COPY)
        return found

    def _is_first_visit(self, location: Location) -> bool:
        """By real path, which also ends a loop of links."""
        place = os.path.realpath(location.path), location.member
        is_first = place not in self._listed
        self._listed.add(place)
        return is_first


def _discs_among(members: Iterable[str]) -> list[str]:
    """The start of the names of each disc's members in an archive, the outermost first."""
    contents = defaultdict(set)
    for member in members:
        for part in re.finditer(r"[^/\\]+", member):
            contents[member[: part.start()]].add(part[0])
    return sorted(folder for folder, names in contents.items() if is_disc(names))


def _is_hidden(name: str) -> bool:
    return name == "__MACOSX" or (name.startswith(".") and name != "..")
