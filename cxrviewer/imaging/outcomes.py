"""What a scan says of each file."""

from dataclasses import dataclass

from cxrviewer.imaging.location import Location
from cxrviewer.imaging.metadata import Metadata


@dataclass(frozen=True)
class Found:
    """An image whose header promises that it opens."""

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
