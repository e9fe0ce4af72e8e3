"""Where an image lies: in a file, or in a member of a ZIP archive."""

from dataclasses import dataclass
from pathlib import Path, PurePosixPath


@dataclass(frozen=True)
class Location:
    """A file, or the `member` of that name in a ZIP archive."""

    path: Path
    member: str | None = None

    @property
    def name(self) -> str:
        return self.path.name if self.member is None else PurePosixPath(self.member).name

    def __str__(self) -> str:
        return str(self.path) if self.member is None else f"{self.path}/{self.member}"
