"""Fetching studies by C-GET or C-MOVE.

An archive that cannot convert a film often fails it rather than use the context that fits. So studies are first
asked for with every syntax on offer, and those that fall short again, for one compressed syntax at a time.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import partial
from typing import Any

from pydicom import Dataset
from pynetdicom import build_context, build_role, evt

from cxrviewer.errors import UserError
from cxrviewer.exchange.archives.archive import CANCELLED
from cxrviewer.exchange.archives.dimse import contexts, transport
from cxrviewer.exchange.archives.dimse.association import WATCH_SECONDS, Association, identifier
from cxrviewer.exchange.archives.dimse.receiver import Receiver
from cxrviewer.exchange.archives.retrieval import Request, Retrieval, request_each
from cxrviewer.exchange.archives.settings import Node, Settings

_UNKNOWN_DESTINATION = 0xA801
_COUNTS = [f"NumberOf{kind}Suboperations" for kind in ("Failed", "Completed", "Warning", "Remaining")]
_QUIET_SECONDS = 2  # after which a study of unstated size is taken to have come


class DimseFetch:
    """One retrieval from one node."""

    def __init__(self, settings: Settings, node: Node, cancelled: threading.Event, retrieval: Retrieval) -> None:
        self._settings, self._node, self._cancelled, self._retrieval = settings, node, cancelled, retrieval
        self._sizes: dict[str, int] = {}
        """Objects in each study, by the archive's own count; 0 where it gave none."""
        self._short: list[str] = []
        self._awaited: list[str] = []

    def get(self) -> None:
        accepted: set[str] = set()
        self._in_rounds(partial(self._getting, accepted), accepted)
        for study in self._awaited:
            self._retrieval.finish(study, f"{self._node.name} has no such study, or sent only a part of it.")

    def move(self, listening: Receiver | None) -> None:
        """Without a receiver that listens already, one listens for the duration."""
        if self._node.tls and not self._settings.receive_tls:
            raise UserError(f"{self._node.name} uses TLS, so a C-MOVE needs the receiver to use TLS too.")
        own = nullcontext(listening) if listening else closing(Receiver(self._settings, self._retrieval.inbox))
        with own as receiver:
            receiver.retrieval = self._retrieval
            try:
                self._in_rounds(partial(self._moving, receiver), receiver.passed_over)
                self._await_late_objects(receiver)
            finally:
                receiver.retrieval, receiver.preferred = None, ()

    def _in_rounds(self, connect: Callable[[Sequence[str]], AbstractContextManager[Request]], known: set[str]) -> None:
        """`known` fills, during the first round, with the syntaxes that the archive can send."""
        request_each(self._retrieval.studies, partial(connect, contexts.SYNTAXES), self._node.connections)
        self._retrieval.is_repeat = True
        for syntax in contexts.COMPRESSED_SYNTAXES:
            if self._short and syntax in known:
                request_each(list(self._short), partial(connect, [syntax]), self._node.connections)

    @contextmanager
    def _getting(self, accepted: set[str], syntaxes: Sequence[str]) -> Iterator[Request]:
        # With a context for each syntax, a capable archive sends a film as it is stored.
        pairs = [(kind, syntax) for kind in contexts.FILM_CLASSES for syntax in syntaxes]
        pairs += [
            (kind, each) for kind in contexts.DOCUMENT_CLASSES for each in syntaxes if each in contexts.PLAIN_SYNTAXES
        ]
        proposed = [build_context(contexts.GET, contexts.PLAIN_SYNTAXES), *(build_context(*pair) for pair in pairs)]
        roles = [build_role(kind, scp_role=True) for kind in dict(pairs)]
        store = evt.EVT_C_STORE, transport.take_object, [self._retrieval.keep, self._retrieval.inbox.report_error]
        association = Association(self._settings, self._node, self._cancelled)
        with association.established(proposed, roles, [store]) as peer:
            accepted.update(context.transfer_syntax[0] for context in peer.accepted_contexts)
            yield partial(self._request, association, partial(peer.send_c_get, query_model=contexts.GET))

    @contextmanager
    def _moving(self, receiver: Receiver, syntaxes: Sequence[str]) -> Iterator[Request]:
        receiver.preferred = syntaxes
        association = Association(self._settings, self._node, self._cancelled, lambda: receiver.heard_at)
        with association.established([build_context(contexts.MOVE, contexts.PLAIN_SYNTAXES)]) as peer:
            send = partial(peer.send_c_move, move_aet=self._settings.title, query_model=contexts.MOVE)
            yield partial(self._request, association, send)

    def _request(
        self, association: Association, send: Callable[[Dataset], Iterator[tuple[Dataset, Any]]], study: str
    ) -> None:
        responses = [response for response, _ in send(identifier({"StudyInstanceUID": study}))]
        status, name = association.status(responses[-1]), self._node.name
        if self._retrieval.is_repeat:
            if self._has_come(study):
                self._short.remove(study)
                self._retrieval.finish(study)
            return
        self._sizes[study] = max(sum(response.get(count) or 0 for count in _COUNTS) for response in responses)
        if status == _UNKNOWN_DESTINATION:
            advice = "List this computer there, or use C-GET."
            self._retrieval.finish(study, f"{name} does not know where {self._settings.title} is. {advice}")
        elif failed := responses[-1].get(_COUNTS[0]):
            self._short.append(study)
            self._retrieval.finish(study, f"{name} could not deliver {failed} of a study's objects.")
        elif status != transport.SUCCESS and not (self._sizes[study] and self._has_come(study)):
            self._retrieval.finish(study, str(association.refusal("the retrieval", status)))
        elif self._has_come(study) and (self._sizes[study] or self._node.retrieve == "get"):
            self._retrieval.finish(study)
        else:
            self._awaited.append(study)

    def _has_come(self, study: str) -> bool:
        return self._retrieval.arrived[study] >= max(self._sizes[study], 1)

    def _await_late_objects(self, receiver: Receiver) -> None:
        """Some archives report success when they have only queued a C-MOVE."""
        started = time.monotonic()
        while (
            self._awaited and (silence := time.monotonic() - max(started, receiver.heard_at)) < self._settings.timeout
        ):
            is_over = silence >= _QUIET_SECONDS and not receiver.is_receiving
            for study in [each for each in self._awaited if self._has_come(each) and (self._sizes[each] or is_over)]:
                self._awaited.remove(study)
                self._retrieval.finish(study)
            if self._cancelled.wait(WATCH_SECONDS):
                raise UserError(CANCELLED)
        advice = f"Check that it has the study, and its address for {self._settings.title}."
        for study in self._awaited:
            missing = f"{self._node.name} reported a study as sent that did not arrive here. {advice}"
            self._retrieval.finish(study, None if self._has_come(study) else missing)
