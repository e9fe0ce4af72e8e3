"""Model packs: finding them, and refusing damaged ones."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from cxrviewer import RESOURCES
from cxrviewer.analysis.packs.card import AnyCard, Card, FindingsCard
from cxrviewer.errors import UserError

FORMAT_VERSION = 2
CARD, WEIGHTS, GRAPH = "card.json", "weights.safetensors", "graph.onnx"
BUNDLED = RESOURCES / "models"
DEFAULT_PACK = "default"


class ModelError(UserError):
    """A model cannot be used; the text says why."""


@dataclass(frozen=True, eq=False)
class Pack[Kind: Card = FindingsCard]:
    folder: Path
    card: Kind

    @property
    def id(self) -> str:
        return self.card.id

    @property
    def task(self) -> str:
        return self.card.task

    @property
    def input_size(self) -> int:
        return self.card.input_size

    @property
    def checksum(self) -> str:
        """Covers the card and, through it, the weights and the graph."""
        return self.card.card_checksum

    def read(self, name: str) -> bytes:
        """A file's verified content. Runtimes load these bytes, so what was checked is what runs."""
        content = _read(self.folder, name)
        if file_checksum(content) != self.card.checksums[name]:
            raise _damaged(self.folder, f"{name} does not match its checksum")
        return content

    def verify(self) -> None:
        for name in (WEIGHTS, GRAPH):
            self.read(name)


def file_checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def card_checksum(card: dict[str, Any]) -> str:
    """Calibration and thresholds decide the answer as much as the weights do, so the card is summed too."""
    rest = {key: value for key, value in card.items() if key != "card_checksum"}
    return file_checksum(json.dumps(rest, sort_keys=True).encode())


def open_pack(folder: Path) -> Pack[Any]:
    """The pack in a folder, whatever its task. A card that the viewer cannot honour is refused."""
    try:
        card = json.loads(_read(folder, CARD))
        if card["format_version"] > FORMAT_VERSION:
            raise ModelError(f"The model pack in {folder} needs a newer release of cxrviewer.")
        if card["card_checksum"] != card_checksum(card):
            raise _damaged(folder, f"{CARD} does not match its checksum")
    except (ValueError, KeyError, TypeError) as error:
        raise _damaged(folder, f"{CARD} is not a model card") from error
    try:
        return Pack(folder, msgspec.convert(card, AnyCard))
    except msgspec.ValidationError as error:
        raise ModelError(f"The model pack in {folder} cannot be used. Its card is not valid: {error}.") from error


def pack_folders(user_folders: Iterable[Path] = ()) -> list[Path]:
    """The bundled packs, then those that each user folder is or holds."""
    patterns = (CARD, f"*/{CARD}")
    roots = (BUNDLED, *user_folders)
    return [card.parent for root in roots for pattern in patterns for card in sorted(root.glob(pattern))]


def find_pack(id_or_folder: str, task: str = "findings") -> Pack[Any]:
    """A bundled pack by its id, or any pack by its folder."""
    bundled = {folder.name: folder for folder in pack_folders()}
    folder = bundled.get(id_or_folder, Path(id_or_folder))
    if not folder.is_dir():
        raise ModelError(f"There is no model pack {id_or_folder}. `cxrviewer models` lists the bundled ones.")
    pack = open_pack(folder)
    if pack.task != task:
        raise ModelError(f"The pack {pack.id} holds a model of {pack.task}, not of {task}.")
    return pack


def _read(folder: Path, name: str) -> bytes:
    try:
        return (folder / name).read_bytes()
    except OSError as error:
        raise _damaged(folder, f"{name} cannot be read ({error.strerror})") from error


def _damaged(folder: Path, cause: str) -> ModelError:
    return ModelError(f"The model pack in {folder} is damaged: {cause}. Install or copy it again.")
