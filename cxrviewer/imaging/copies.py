"""Telling a second copy of a DICOM instance from another image that was given the same UID."""

import hashlib
from collections.abc import Callable, Hashable

from cxrviewer.imaging.location import Location
from cxrviewer.imaging.metadata import Metadata
from cxrviewer.imaging.radiograph import Radiograph
from cxrviewer.imaging.refusals import UnreadableImage


class Instances:
    """The instances met so far. Pixels are read only for files whose headers claim to be the same instance."""

    def __init__(self, read: Callable[[Location], Radiograph]) -> None:
        self._read = read
        self._unread: dict[Hashable, list[Location]] = {}
        self._appearances: set[Hashable] = set()

    def add(self, location: Location, metadata: Metadata) -> None:
        if metadata.instance_uid:
            self._unread.setdefault(_claim(metadata), []).append(location)

    def add_if_new(self, location: Location, metadata: Metadata) -> bool:
        """False for a copy of an instance that was added before."""
        claim = _claim(metadata)
        if claim not in self._unread:
            self.add(location, metadata)
            return True
        self._appearances.update((claim, self._appearance(earlier)) for earlier in self._unread[claim])
        self._unread[claim].clear()
        appearance = claim, self._appearance(location)
        is_new = appearance not in self._appearances
        self._appearances.add(appearance)
        return is_new

    def _appearance(self, location: Location) -> Hashable:
        """Equal for copies, even where an archive has recompressed one without loss."""
        try:
            radiograph = self._read(location)
        except UnreadableImage:
            return location  # a damaged file must not hide a sound copy
        digest = hashlib.sha256(radiograph.render().data)
        if radiograph.overlay is not None:
            digest.update(radiograph.overlay.data)
        return radiograph.pixels.shape, digest.digest()


def _claim(metadata: Metadata) -> Hashable:
    return metadata.instance_uid, metadata.study_uid, metadata.stated_patient
