"""The chosen models, with the cache in front of them. Its methods run on background threads."""

import os
import threading
import time
import zlib
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property

from cxrviewer.analysis.packs.loading import ModelError, Pack, find_pack
from cxrviewer.analysis.pipeline import RULES_REVISION, Analyser, supporting_packs
from cxrviewer.analysis.results import Analysis
from cxrviewer.analysis.runtimes.devices import Device
from cxrviewer.imaging import Metadata
from cxrviewer.review.alignment import Grey
from cxrviewer.review.freed_memory import keeping_little_memory, release_freed_memory
from cxrviewer.review.reads.read import StudySummary
from cxrviewer.review.rendered_film import Picture, open_picture, thumbnail_of
from cxrviewer.review.storage.database import Database
from cxrviewer.review.storage.result_cache import FilmSummary, ResultCache
from cxrviewer.review.worklist import Film, digest_of


@dataclass(frozen=True)
class Examined:
    analysis: Analysis
    pack: Pack
    summary: FilmSummary
    seconds: float | None
    """None for a result that had been kept."""
    device: str


class CachedAnalyser:
    def __init__(self, pack: str, database: Database, session: int, device: Device) -> None:
        self.choice, self.device = pack, device
        self._database = database
        self._session = session
        self._verifying, self._loading, self._cpu_turn = threading.Lock(), threading.Lock(), threading.Lock()
        self._verified_cache: ResultCache | None = None
        self._analyser: Analyser | None = None

    @cached_property
    def pack(self) -> Pack:
        return find_pack(self.choice)

    @property
    def _cache(self) -> ResultCache:
        """Several threads ask at the start, and one of them verifies the packs."""
        with self._verifying:
            if self._verified_cache is None:
                packs = (self.pack, *supporting_packs())
                # A damaged pack gives no scores, not even those that it gave while it was whole.
                for pack in packs:
                    pack.verify()
                checksum = digest_of(RULES_REVISION, *(pack.checksum for pack in packs))
                self._verified_cache = ResultCache(self._database, self._session, checksum)
            return self._verified_cache

    def load(self) -> Analyser:
        with self._loading:
            if self._analyser is None:
                # One core is left to the window.
                threads = max(1, min(4, (os.cpu_count() or 1) - 1))
                with keeping_little_memory():
                    self._analyser = Analyser(self.pack, self.device, threads)
            return self._analyser

    @property
    def is_loading(self) -> bool:
        return self._analyser is None and self._loading.locked()

    def remembered(self, film: Film) -> FilmSummary | None:
        return self._cache.summary(film.stamp)

    def forget_other_models(self) -> bool:
        return self._cache.forget_other_models()

    def summarise(self, film: Film) -> FilmSummary:
        if summary := self.remembered(film):
            return summary
        picture = open_picture(film, for_screen=False)
        seen = picture.digest, picture.rendering, picture.radiograph.metadata
        del picture  # its pixels need not be held while the film waits for its turn
        return self._examine(film, *seen, force=False).summary

    def examine(self, film: Film, picture: Picture, force: bool = False) -> Examined:
        return self._examine(film, picture.digest, picture.rendering, picture.radiograph.metadata, force)

    def _examine(self, film: Film, digest: str, rendering: Grey, metadata: Metadata, force: bool) -> Examined:
        tags = metadata.modality, metadata.view, metadata.age_years, metadata.orientation, metadata.for_processing
        # The film's own digest outlasts corrections to how it is drawn, and a result must not.
        content = digest_of(digest, zlib.crc32(rendering.data), *tags)
        thumbnail, seconds = thumbnail_of(rendering), None
        with ExitStack() as turn:
            analysis = None if force else self._cache.analysis(content)
            if analysis is None and not self.device.gpu:
                # Each film that is under way on the CPU takes working memory, which ONNX Runtime then keeps.
                turn.enter_context(self._cpu_turn)
                # The film before it in the line may have been this one.
                analysis = None if force else self._cache.analysis(content)
            if analysis is None:
                analysis, seconds = self._analyse(rendering, metadata, force)
            summary = FilmSummary(digest, thumbnail, StudySummary.of(analysis))
            if not force:
                self._cache.keep(film.stamp, content, summary, analysis)
        return Examined(analysis, self.pack, summary, seconds, self.device.name)

    def _analyse(self, rendering: Grey, metadata: Metadata, force: bool) -> tuple[Analysis, float]:
        """With the seconds that it took."""
        analyser, started = self.load(), time.perf_counter()
        try:
            analysis = analyser.analyse(rendering, metadata, force)
        except ModelError as error:
            analysis = Analysis(self.pack.id, declined=str(error))
        seconds = time.perf_counter() - started
        release_freed_memory()
        return analysis, seconds
