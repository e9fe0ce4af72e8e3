"""The files that a DICOMDIR lists (PS3.3 F.3)."""

import os
import re
from pathlib import Path

from cxrviewer.imaging.dicom.attributes import items, texts
from cxrviewer.imaging.dicom.header import Header
from cxrviewer.imaging.refusals import UnreadableImage

_PLAIN_NAME = re.compile(r"(?!\.+$)[^:]+")  # nothing that could lead out of the folder


def referenced_files(header: Header, folder: Path) -> list[Path]:
    """The records are read as a flat list, because the offsets that link them are often wrong."""
    records = items(header.dataset, "DirectoryRecordSequence")
    file_ids = {"/".join(texts(record, "ReferencedFileID")) for record in records} - {""}
    if not all(_PLAIN_NAME.fullmatch(part) for file_id in file_ids for part in file_id.split("/")):
        raise UnreadableImage("The DICOMDIR lists files outside its own folder. Open the folder instead.")
    return [_as_mounted(folder, file_id) for file_id in sorted(file_ids)]


def _as_mounted(folder: Path, file_id: str) -> Path:
    """Linux shows the upper-case names of a CD in lower case."""
    listed, lowered = folder / file_id, folder / file_id.lower()
    return lowered if not os.path.lexists(listed) and os.path.lexists(lowered) else listed
