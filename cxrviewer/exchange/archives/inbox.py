"""Keeping what arrives. Files are named by digests, so nothing in an object decides where it is written."""

import hashlib
import io
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from cxrviewer.errors import UserError
from cxrviewer.files import write_whole
from cxrviewer.imaging import Location, Metadata, explained
from cxrviewer.imaging.dicom import describe, read_header, why_not_a_radiograph
from cxrviewer.imaging.source import Format, Source
from cxrviewer.review.worklist import digest_of

OWNER_ONLY = 0o700


@dataclass(frozen=True)
class ReceivedObject:
    """A DICOM file's bytes as they came, with what its header says."""

    content: bytes
    metadata: Metadata
    is_image: bool
    is_radiograph: bool

    @classmethod
    def parse(cls, content: bytes) -> ReceivedObject:
        """Raises UnreadableImage."""
        with explained():
            header = read_header(Source(Location(Path()), io.BytesIO(content), len(content), Format.DICOM))
            is_image = header.pixel_element is not None
            return cls(content, describe(header.dataset), is_image, not why_not_a_radiograph(header))


@dataclass(frozen=True)
class Inbox:
    """A folder of studies. Its functions are called on network threads."""

    folder: Callable[[], Path]
    arrived: Callable[[Path], object]
    """Given the study's folder, for each radiograph that is kept."""
    report_error: Callable[[str], object]

    def keep(self, received: ReceivedObject) -> None:
        """On disk when it returns, since the sender may then delete its own copy."""
        root = self.folder()
        study = root / digest_of(received.metadata.study_uid)
        path = study / f"{hashlib.sha256(received.content).hexdigest()[:32]}.dcm"
        try:
            root.mkdir(OWNER_ONLY, parents=True, exist_ok=True)
            study.mkdir(OWNER_ONLY, exist_ok=True)
        except OSError as error:
            raise UserError(f"{root} cannot be written: {error.strerror}.") from error
        if not path.exists():
            write_whole(path, received.content, overwrite=True)
        if received.is_radiograph:
            self.arrived(study)
