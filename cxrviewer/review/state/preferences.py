"""The user's preferences, as JSON values by name."""

from functools import partial
from typing import Any

from cxrviewer.review.state.background_store import BackgroundStore


class Preferences:
    """A change holds at once, and reaches the disk in the background."""

    def __init__(self, storage: BackgroundStore) -> None:
        self._storage = storage
        self.values = storage.store.preferences()

    def reload(self) -> None:
        self.values = self._storage.store.preferences()

    def get(self, name: str, default: Any = None) -> Any:
        return self.values.get(name, default)

    def update(self, **values: Any) -> None:
        self.values |= values
        self._storage.run(partial(self._storage.store.prefer, **values))
