"""Writing a card beside a pack's weights and graph."""

import json
from pathlib import Path
from typing import Any

import msgspec

from cxrviewer.analysis.packs.loading import CARD, FORMAT_VERSION, Pack, card_checksum, open_pack
from cxrviewer.files import write_whole


def write_card(fields: dict[str, Any], folder: Path) -> Pack[Any]:
    card = json.loads(msgspec.json.encode(fields | {"format_version": FORMAT_VERSION}))
    text = json.dumps(card | {"card_checksum": card_checksum(card)}, indent=1)
    write_whole(folder / CARD, f"{text}\n".encode(), overwrite=True)
    return open_pack(folder)
