"""Analyses kept by pixel content and models, and worklist rows kept by file. All of it can be computed again."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import msgspec

from cxrviewer import __version__
from cxrviewer.analysis.results import Analysis
from cxrviewer.review.reads.read import StudySummary
from cxrviewer.review.storage.database import Database, StorageError
from cxrviewer.review.storage.migrations import RECOMPUTABLE_TABLES

ROWS_AT_ONCE = 500


@dataclass(frozen=True)
class FilmSummary:
    """What the worklist shows of a film."""

    digest: str
    thumbnail: bytes
    opinion: StudySummary


class ResultCache:
    """A store that fails only makes this forget: analysis goes on with a full disk."""

    def __init__(self, database: Database, session: int, models_checksum: str) -> None:
        self._database = database
        self._session = session
        # A new release may read a file or a map differently.
        self._models = f"{__version__} {models_checksum}"

    def summary(self, stamp: str) -> FilmSummary | None:
        row = self._first("SELECT digest, thumbnail, opinion FROM files WHERE stamp = ? AND models = ?", stamp)
        with suppress(msgspec.DecodeError):
            return row and FilmSummary(row[0], row[1], msgspec.json.decode(row[2], type=StudySummary))
        return None

    def analysis(self, content: str) -> Analysis | None:
        row = self._first("SELECT analysis FROM results WHERE content = ? AND models = ?", content)
        with suppress(msgspec.DecodeError):
            return row and Analysis.from_json(row[0])
        return None

    def keep(self, stamp: str, content: str, summary: FilmSummary, analysis: Analysis) -> None:
        result = [self._session, content, self._models, analysis.to_json()]
        file = [self._session, stamp, self._models, summary.digest, json.dumps(asdict(summary.opinion))]
        with suppress(StorageError), self._database.writing(durable=False) as connection:
            connection.execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)", result)
            connection.execute("INSERT OR IGNORE INTO files VALUES (?, ?, ?, ?, ?, ?)", [*file, summary.thumbnail])

    def forget_other_models(self) -> bool:
        """Remove some of what other packs and releases left, few enough not to hold up a read. False once done."""
        removed = 0
        with suppress(StorageError), self._database.writing(durable=False) as connection:
            for table in RECOMPUTABLE_TABLES:
                rows = f"SELECT rowid FROM {table} WHERE models != ? LIMIT {ROWS_AT_ONCE}"
                removed += connection.execute(f"DELETE FROM {table} WHERE rowid IN ({rows})", [self._models]).rowcount
        return removed > 0

    def _first(self, query: str, key: str) -> Any:
        with suppress(StorageError):
            return next(iter(self._database.rows(query, key, self._models)), None)
