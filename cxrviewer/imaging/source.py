"""Opening a Location for reading, and telling its format from its first bytes."""

import io
import re
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from pathlib import Path
from threading import get_ident
from typing import BinaryIO, cast
from zipfile import ZipFile

from cxrviewer.imaging.limits import check_unpacked_size
from cxrviewer.imaging.location import Location
from cxrviewer.imaging.refusals import UnreadableImage, explained

OUR_NAME = "cxrviewer"  # a PNG's Software, or a DICOM object's Manufacturer, when it is an export of ours
OUR_EXPORT = "The image is an export from cxrviewer, not a film."
NOT_A_FILE = "This is not an ordinary file."
_ZIP_ENCRYPTED_FLAG = 0x1
_READ_AHEAD = 8192  # the default is far more than a header, which is all that a scan needs


class Format(Enum):
    """Each format's signature. DICOM comes first because its preamble may hold a TIFF header (PS3.10 7.5)."""

    DICOM = rb".{128}DICM"
    PNG = rb"\x89PNG\r\n\x1a\n"
    JPEG = rb"\xff\xd8\xff"
    TIFF = rb"II[*+]\0|MM\0[*+]"
    WEBP = rb"RIFF.{4}WEBP"
    AVIF = rb".{4}ftyp(.{4}){0,8}avi[fs]"
    HEIC = rb".{4}ftyp(.{4}){0,8}he[iv][cxms]"
    BMP = rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0"  # each size that its second header has had
    ZIP = rb"PK\x03\x04|PK\x05\x06"
    # Without a preamble: an early tag of group 2 or 8, in either byte order, then a VR or a short length.
    BARE_DICOM = rb"(DICM)?[\x02\x08]\0.\0([A-Z]{2}|  |.\0\0\0)|\0\x08\0.[A-Z]{2}"
    DICOM_COMMAND = rb"\0{4}\x04\0{3}..\0{4}[\0-\x03][\0\x01]"  # left in by a network receiver
    OTHER = rb""


@dataclass(frozen=True)
class Source:
    """An open file or ZIP member."""

    location: Location
    stream: BinaryIO
    size: int
    format: Format

    @property
    def is_dicom(self) -> bool:
        return self.format in (Format.DICOM, Format.BARE_DICOM, Format.DICOM_COMMAND)

    @property
    def is_picture(self) -> bool:
        return self.format not in (Format.ZIP, Format.OTHER) and not self.is_dicom

    @property
    def why_not_an_image(self) -> str:
        if self.format is Format.ZIP:
            return "This is a ZIP archive, not an image. An archive inside another must be unpacked first."
        known = "DICOM, PNG, JPEG, TIFF, WebP, AVIF, HEIC or BMP"
        return f"The file is not a {known} image." if self.size else "The file is empty."


@contextmanager
def open_source(location: Location) -> Iterator[Source]:
    """Whatever fails inside the block leaves it as an UnreadableImage."""
    with explained(), ExitStack() as stack:
        if location.member is None:
            size = _ordinary_file_size(location.path)
            stream: BinaryIO = stack.enter_context(location.path.open("rb", _READ_AHEAD))
        else:
            stream, size = _open_member(open_archive(location.path), location.member)
            stack.enter_context(stream)
        start = stream.read(132)
        stream.seek(0)
        yield Source(location, stream, size, next(kind for kind in Format if re.match(kind.value, start, re.DOTALL)))


def open_archive(path: Path) -> ZipFile:
    """Recent archives stay open: parsing the directory again for each member would take quadratic time."""
    with explained():
        size, status = _ordinary_file_size(path), path.stat()
        return _archive(path.absolute(), (size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns), get_ident())


@lru_cache(maxsize=8)
def _archive(path: Path, version: tuple[int, ...], thread: int) -> ZipFile:
    """One for each thread: in some Python releases, members read at once disturb each other's position."""
    with ExitStack() as on_failure:
        archive = on_failure.enter_context(ZipFile(path))
        check_unpacked_size(sum(member.file_size for member in archive.infolist()))
        on_failure.pop_all()
        return archive


def _ordinary_file_size(path: Path) -> int:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):  # opening a pipe would wait for ever
        raise UnreadableImage(NOT_A_FILE)
    return status.st_size


def _open_member(archive: ZipFile, name: str) -> tuple[BinaryIO, int]:
    with explained("The ZIP archive no longer holds this file."):
        member = archive.getinfo(name)
    if member.flag_bits & _ZIP_ENCRYPTED_FLAG:
        raise UnreadableImage("The ZIP archive is protected by a password. Unpack it first.")
    with explained("The ZIP archive uses a kind of compression that is not supported. Unpack it first."):
        # Buffered, because a step back in a compressed member otherwise inflates it again from the start.
        return io.BufferedReader(cast(io.RawIOBase, archive.open(member)), _READ_AHEAD), member.file_size
