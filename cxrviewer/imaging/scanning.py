"""Finding the radiographs in files, folders, ZIP archives and DICOMDIRs, from their headers."""

import os
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from cxrviewer.imaging.copies import Instances
from cxrviewer.imaging.errors import UnreadableImage, explained
from cxrviewer.imaging.location import Location
from cxrviewer.imaging.metadata import Metadata
from cxrviewer.imaging.reading import read_radiograph
from cxrviewer.imaging.source import NOT_A_FILE, OUR_EXPORT, OUR_NAME, Format, Source, open_archive, open_source

FILE_SUFFIXES = (".dcm", ".dicom", ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".zip")
_HIDDEN = "The file or folder is hidden."
_SECOND_COPY = "This is a second copy of something already listed."


@dataclass(frozen=True)
class Found:
    location: Location
    metadata: Metadata


@dataclass(frozen=True)
class Failed:
    """Something that the user asked for, or would expect to see, and that cannot be opened."""

    location: Location
    reason: str


@dataclass(frozen=True)
class PassedOver:
    """Something met along the way that is not a radiograph, or is listed already."""

    location: Location
    reason: str


Outcome = Found | Failed | PassedOver


def scan(paths: Iterable[Path]) -> Iterator[Outcome]:
    """Yield each file's outcome as it is met: the paths in the order given, their contents in name order."""
    scanner = _Scanner()
    for path in paths:
        yield from scanner.folder(path) if _is_folder(path) else scanner.file(Location(path), named=True)


def study_key(found: Found) -> Hashable:
    """Equal for images of one patient and study. An image without a study stands alone."""
    metadata = found.metadata
    if not metadata.study_uid:
        return found.location
    # An anonymiser that blanks the patient may also give every study one UID, so then all else must agree too.
    circumstances = metadata.study_date, metadata.accession, metadata.age_years
    return metadata.study_uid, metadata.patient_key or (metadata.stated_patient, circumstances)


class _Scanner:
    """One scan's memory of what it has listed. A file that the user `named` is never passed over for its kind."""

    def __init__(self) -> None:
        self._listed: set[Hashable] = set()
        self._instances = Instances(read_radiograph)

    def folder(self, root: Path) -> Iterator[Outcome]:
        pending = [root]
        while pending:
            path = pending.pop()
            location = Location(path)
            if path is not root and _is_hidden(path.name):
                yield PassedOver(location, _HIDDEN)
            elif not _is_folder(path):
                yield from self._file_in_folder(location)
            elif not self._is_first_visit(location):
                yield PassedOver(location, _SECOND_COPY)
            else:
                try:
                    with explained():
                        pending += sorted(path.iterdir(), key=lambda child: child.name, reverse=True)
                except UnreadableImage as error:
                    yield Failed(location, str(error))

    def file(self, location: Location, named: bool = False) -> Iterator[Outcome]:
        try:
            with open_source(location) as source:
                outcomes = self._examine(source, named)
            yield from outcomes
        except UnreadableImage as error:
            yield Failed(location, str(error))

    def _file_in_folder(self, location: Location) -> Iterable[Outcome]:
        is_special = os.path.exists(location.path) and not os.path.isfile(location.path)  # noqa: PTH110, PTH113
        return [PassedOver(location, NOT_A_FILE)] if is_special else self.file(location)

    def _examine(self, source: Source, named: bool) -> Iterable[Outcome]:
        """Reads the header at once; the contents of an archive or DICOMDIR are scanned only when iterated."""
        location = source.location
        if source.is_dicom:
            return self._examine_dicom(source, named)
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
        return [self._admit(Found(location, dicom.describe(header.dataset)), named)]

    def _archive(self, path: Path) -> Iterator[Outcome]:
        names = Counter(member.filename for member in open_archive(path).infolist() if not member.is_dir())
        for name, count in sorted(names.items()):
            location = Location(path, name)
            if any(map(_is_hidden, PurePosixPath(name).parts)):
                yield PassedOver(location, _HIDDEN)
            elif count > 1:
                yield Failed(location, f"The ZIP archive holds {count} files of this name. Unpack it first.")
            else:
                yield from self.file(location)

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


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 (Path.is_dir raises where permission is lacking)


def _is_hidden(name: str) -> bool:
    return name == "__MACOSX" or (name.startswith(".") and name != "..")
