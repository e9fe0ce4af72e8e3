"""The models in use, and the one place where their answers are put on the worklist's films."""

from weakref import WeakSet

from psygnal import Signal

from cxrviewer.analysis.packs.loading import DEFAULT_PACK
from cxrviewer.analysis.runtimes.devices import Device
from cxrviewer.review.cached_analyser import CachedAnalyser
from cxrviewer.review.state.preferences import Preferences
from cxrviewer.review.state.sessions import Sessions
from cxrviewer.review.storage.database import Database
from cxrviewer.review.storage.result_cache import FilmSummary
from cxrviewer.review.worklist import Film


class ActiveAnalyser:
    """Lives on the UI thread. When `changed` comes, no film has a summary any longer."""

    changed = Signal()

    def __init__(self, database: Database, preferences: Preferences, sessions: Sessions, device: Device) -> None:
        self._database, self._preferences, self._sessions, self.device = database, preferences, sessions, device
        self._summarised: WeakSet[Film] = WeakSet()
        self._renew()
        sessions.changed.connect(self._renew)

    def choose(self, id_or_folder: str) -> None:
        self._preferences.update(pack=id_or_folder)
        self._renew()

    def record(self, film: Film, summary: FilmSummary | None, source: CachedAnalyser) -> None:
        """A late answer from models that have since been replaced is dropped."""
        if source is self.current:
            film.summary, film.digest = summary, summary.digest if summary else film.digest
            self._summarised.add(film)

    def _renew(self) -> None:
        pack = self._preferences.get("pack", DEFAULT_PACK)
        self.current = CachedAnalyser(pack, self._database, self._sessions.current.id, self.device)
        for film in list(self._summarised):
            self.record(film, None, self.current)
        self.changed.emit()
