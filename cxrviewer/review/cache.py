"""Analyses kept by pixel content and models, and worklist rows kept by file. All of it can be computed again."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from cxrviewer import __version__
from cxrviewer.analysis.results import Analysis, Finding
from cxrviewer.review.database import Database, StorageError
from cxrviewer.review.reads import Opinion, opinion_from


@dataclass(frozen=True)
class Glimpse:
    """What the worklist shows of a film."""

    digest: str
    thumbnail: bytes
    opinion: Opinion


class ResultCache:
    """A store that fails only makes this forget: analysis goes on with a full disk."""

    def __init__(self, database: Database, session: int, models_checksum: str) -> None:
        self._database = database
        self._session = session
        # A new release may read a file or a map differently.
        self._models = f"{__version__} {models_checksum}"

    def glimpse(self, stamp: str) -> Glimpse | None:
        row = self._first("SELECT digest, thumbnail, opinion FROM files WHERE stamp = ? AND models = ?", stamp)
        return row and Glimpse(row[0], row[1], opinion_from(json.loads(row[2])))

    def analysis(self, content: str) -> Analysis | None:
        row = self._first("SELECT analysis FROM results WHERE content = ? AND models = ?", content)
        return row and _decode(row[0])

    def keep(self, stamp: str, content: str, glimpse: Glimpse, analysis: Analysis) -> None:
        result = [self._session, content, self._models, _encode(analysis)]
        file = [self._session, stamp, self._models, glimpse.digest, json.dumps(asdict(glimpse.opinion))]
        with suppress(StorageError), self._database.writing(durable=False) as connection:
            connection.execute("INSERT OR IGNORE INTO results VALUES (?, ?, ?, ?)", result)
            connection.execute("INSERT OR IGNORE INTO files VALUES (?, ?, ?, ?, ?, ?)", [*file, glimpse.thumbnail])

    def _first(self, query: str, key: str) -> Any:
        with suppress(StorageError):
            return next(iter(self._database.rows(query, key, self._models)), None)


def _encode(analysis: Analysis) -> str:
    findings = [vars(finding) | {"evidence": finding.evidence.tobytes().hex()} for finding in analysis.findings]
    return json.dumps(vars(analysis) | {"findings": findings})


def _decode(text: str) -> Analysis:
    return json.loads(text, object_hook=_revive)


def _revive(stored: dict[str, Any]) -> Any:
    fields = {name: _tuples(value) for name, value in stored.items()}
    if "evidence" in fields:
        cells = np.frombuffer(bytes.fromhex(fields["evidence"]), np.uint8)
        fields["evidence"] = cells.reshape(round(len(cells) ** 0.5), -1)
        return Finding(**fields)
    return Analysis(**fields) if "findings" in fields else fields


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
