"""Keeping what arrives. Files are named by digests, so nothing in an object decides where it is written."""

import hashlib
import io
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from pynetdicom.events import Event

from cxrviewer.errors import UserError
from cxrviewer.exchange.archives.transport import SUCCESS
from cxrviewer.files import write_whole
from cxrviewer.imaging import Location, UnreadableImage
from cxrviewer.imaging.dicom import read_header, why_not_a_radiograph
from cxrviewer.imaging.dicom.attributes import text
from cxrviewer.imaging.errors import explained
from cxrviewer.imaging.source import Format, Source
from cxrviewer.review.storage.database import StorageError
from cxrviewer.review.worklist import digest_of

_OUT_OF_RESOURCES, _CANNOT_UNDERSTAND = 0xA700, 0xC000  # PS3.4 B.2.3
_OWNER_ONLY = 0o700


class Inbox:
    """Its callbacks run on network threads: `arrived` with the study's folder, for each radiograph that is kept."""

    def __init__(
        self, folder: Callable[[], Path], arrived: Callable[[Path], object], trouble: Callable[[str], object]
    ) -> None:
        self.kept: Counter[str] = Counter()
        """Objects by study UID."""
        self._folder, self._arrived, self.trouble = folder, arrived, trouble

    def keep(self, event: Event) -> int:
        """For EVT_C_STORE, which comes only once the whole object is here. Its bytes are written as they came."""
        content = event.encoded_dataset()
        try:
            with explained():
                header = read_header(Source(Location(Path()), io.BytesIO(content), len(content), Format.DICOM))
            study = text(header.dataset, "StudyInstanceUID")
            path = self._make_folder(study) / f"{hashlib.sha256(content).hexdigest()[:32]}.dcm"
            if not path.exists():
                write_whole(path, content, overwrite=True)
        except UnreadableImage as error:
            self.trouble(f"An object from the PACS was turned away. {error}")
            return _CANNOT_UNDERSTAND
        except (OSError, UserError, StorageError) as error:
            self.trouble(f"An object from the PACS could not be saved: {error}")
            return _OUT_OF_RESOURCES
        self.kept[study] += 1
        if not why_not_a_radiograph(header):
            self._arrived(path.parent)
        return SUCCESS

    def _make_folder(self, study: str) -> Path:
        root = self._folder()
        root.mkdir(_OWNER_ONLY, parents=True, exist_ok=True)
        folder = root / digest_of(study)
        folder.mkdir(_OWNER_ONLY, exist_ok=True)
        return folder
