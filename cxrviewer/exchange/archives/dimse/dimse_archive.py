"""An archive behind C-ECHO, C-FIND, C-GET or C-MOVE, and C-STORE."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from pydicom import Dataset
from pynetdicom import build_context
from pynetdicom.status import code_to_category

from cxrviewer.errors import UserError
from cxrviewer.exchange.archives.archive import Search, SearchReply
from cxrviewer.exchange.archives.dimse.association import Association, identifier
from cxrviewer.exchange.archives.dimse.contexts import FIND, PLAIN_SYNTAXES, VERIFICATION
from cxrviewer.exchange.archives.dimse.fetching import DimseFetch
from cxrviewer.exchange.archives.dimse.receiver import Receiver
from cxrviewer.exchange.archives.dimse.transport import SUCCESS
from cxrviewer.exchange.archives.retrieval import Retrieval
from cxrviewer.exchange.archives.settings import Node, Settings

_ALREADY_STORED = 0x0111  # duplicate SOP instance (PS3.7 C.5.8); our UIDs follow from the content


@dataclass
class DimseArchive:
    """The `Archive` of a node that has an AE title."""

    settings: Settings
    node: Node
    cancelled: threading.Event
    receiver: Receiver | None

    def echo(self) -> None:
        association = self._association()
        with association.established([build_context(VERIFICATION, PLAIN_SYNTAXES)]) as peer:
            if (status := association.status(peer.send_c_echo())) != SUCCESS:
                raise association.refusal("the echo", status)

    @contextmanager
    def searching(self) -> Iterator[Search]:
        association = self._association()

        def search(keys: Mapping[str, str], most: int) -> SearchReply:
            matches: list[Dataset] = []
            for response, match in peer.send_c_find(identifier(keys), FIND):
                status = association.status(response)
                if match is not None and len(matches) < most:
                    matches.append(match)
                    if len(matches) == most:
                        peer.send_c_cancel(1, query_model=FIND)
            # An archive that reaches its own limit ends with Cancel, a warning or a failure, after good matches.
            if code_to_category(status) == "Failure" and not matches and "SeriesInstanceUID" not in keys:
                raise association.refusal("the query", status)
            return SearchReply(matches, status == SUCCESS and len(matches) < most)

        with association.established([build_context(FIND, PLAIN_SYNTAXES)]) as peer:
            yield search

    def fetch(self, retrieval: Retrieval) -> None:
        fetch = DimseFetch(self.settings, self.node, self.cancelled, retrieval)
        if self.node.retrieve == "move":
            fetch.move(self.receiver)
        else:
            fetch.get()

    def store(self, objects: Sequence[Dataset]) -> Iterator[UserError | None]:
        association = self._association()
        classes = dict.fromkeys(each.SOPClassUID for each in objects)
        with association.established([build_context(kind, PLAIN_SYNTAXES) for kind in classes]) as peer:
            accepted = {context.abstract_syntax for context in peer.accepted_contexts}
            for dataset in objects:
                if dataset.SOPClassUID not in accepted:
                    yield UserError(f"{self.node.name} does not offer {dataset.SOPClassUID.name}.")
                    continue
                status = association.status(peer.send_c_store(dataset))
                is_stored = status == _ALREADY_STORED or code_to_category(status) in ("Success", "Warning")
                yield None if is_stored else association.refusal("to store it", status)

    def _association(self) -> Association:
        return Association(self.settings, self.node, self.cancelled)
