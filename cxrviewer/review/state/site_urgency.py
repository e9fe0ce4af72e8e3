"""The urgency table in use, and the file beside the store that holds a site's own."""

from functools import partial
from pathlib import Path

from cxrviewer.errors import UserError
from cxrviewer.files import write_whole
from cxrviewer.review.state.background_store import BackgroundStore
from cxrviewer.review.state.messages import Messages
from cxrviewer.review.state.worklist_model import WorklistModel
from cxrviewer.review.urgency import UrgencyTable, table_text

FILE_NAME = "urgency.toml"


class SiteUrgency:
    """Lives on the UI thread."""

    def __init__(self, storage: BackgroundStore, worklist: WorklistModel, messages: Messages) -> None:
        self._storage, self._worklist, self._messages = storage, worklist, messages
        store = storage.store.database.path
        self.path: Path | None = store and store.with_name(FILE_NAME)
        self.text = table_text(None)
        try:
            self.text = table_text(self.path)
            worklist.use_urgency(UrgencyTable.parse(self.text))
        except UserError as error:
            worklist.use_urgency(UrgencyTable.parse(table_text(None)))
            messages.alarm(f"{error} The usual table is in use.", FILE_NAME)

    def save(self, text: str) -> None:
        table, path = UrgencyTable.parse(text), self._storage.store.database.check_lasting().with_name(FILE_NAME)
        table.check_findings(self._worklist.finding_labels())

        def saved(nothing: object) -> None:
            self.text = text
            self._worklist.use_urgency(table)
            self._messages.clear(FILE_NAME)

        self._storage.run(partial(write_whole, path, text.encode(), overwrite=True), saved)
