"""Listening for what the listed nodes push, or send in answer to a C-MOVE."""

import socket
import socketserver
import ssl
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pynetdicom import AllStoragePresentationContexts, build_context, evt
from pynetdicom.transport import ThreadedAssociationServer

from cxrviewer.errors import UserError
from cxrviewer.exchange.archives.dimse import transport
from cxrviewer.exchange.archives.dimse.contexts import SYNTAXES, VERIFICATION
from cxrviewer.exchange.archives.inbox import Inbox, ReceivedObject
from cxrviewer.exchange.archives.retrieval import Retrieval
from cxrviewer.exchange.archives.settings import Node, Settings
from cxrviewer.exchange.archives.tls import tls_context, tls_failure

_UNKNOWN_CALLER = (1, 1, 3)  # rejected for good, by the user, calling AE title not recognised (PS3.8 9.3.4)
_CLASSES = {VERIFICATION, *(context.abstract_syntax for context in AllStoragePresentationContexts)}
_POLL_SECONDS = 0.1


class _ExclusiveServer(ThreadedAssociationServer):
    def server_bind(self) -> None:
        """On Windows, SO_REUSEADDR would let a second program take the port, and with it the films."""
        assert self.socket is not None
        self.socket.setsockopt(socket.SOL_SOCKET, getattr(socket, "SO_EXCLUSIVEADDRUSE", socket.SO_REUSEADDR), True)
        self.socket.bind(self.server_address)

    def service_actions(self) -> None:
        """pynetdicom forces a full garbage collection here, which stalls the window."""


class Receiver:
    """Listens from its making until `close`, on threads of its own."""

    def __init__(self, settings: Settings, inbox: Inbox) -> None:
        self._nodes = [node for node in settings.nodes if not node.url]
        if not self._nodes:
            raise UserError("The receiver accepts only listed nodes that have an AE title, and none is listed.")
        self.heard_at = 0.0
        self.retrieval: Retrieval | None = None
        """A C-MOVE in progress, which takes the objects of its studies."""
        self.preferred: Sequence[str] = ()
        """The syntaxes to choose first, where a caller offers several for one context."""
        self.passed_over: set[str] = set()
        """The syntaxes that were offered and not chosen."""
        self._inbox = inbox
        self._tls = transport.watch_tls(tls_context(settings, True), self._tls_failed) if settings.receive_tls else None
        local = transport.entity(settings)
        local.require_called_aet = True
        local.add_supported_context(VERIFICATION)
        handlers: list[Any] = [
            (evt.EVT_CONN_OPEN, self._opened),
            (evt.EVT_REQUESTED, self._requested),
            (evt.EVT_DATA_RECV, self._heard),
            (evt.EVT_C_STORE, transport.take_object, [self._keep, inbox.report_error]),
            (evt.EVT_ABORTED, self._aborted),
        ]
        try:
            address = settings.address, settings.port
            self._server = local.make_server(address, evt_handlers=handlers, server_class=_ExclusiveServer)
        except OSError as error:
            where = f"{settings.address}, port {settings.port}"
            raise UserError(f"The receiver cannot listen on {where}: {error.strerror}.") from error
        threading.Thread(target=self._server.serve_forever, args=[_POLL_SECONDS], daemon=True).start()

    @property
    def is_receiving(self) -> bool:
        return any(association.is_established for association in self._server.active_associations)

    def close(self) -> None:
        socketserver.BaseServer.shutdown(self._server)  # pynetdicom's own works only for servers that it started
        self._server.server_close()
        for association in self._server.active_associations:
            association.unbind(evt.EVT_ABORTED, self._aborted)
            transport.cut(association)
            if association.is_established:  # it may be writing a file
                association.join()

    def _opened(self, event: evt.Event) -> None:
        wrapper = event.assoc.dul.socket
        assert wrapper is not None and wrapper.socket is not None
        if self._tls:
            # The handshake comes with the first read, on this caller's thread. pynetdicom's own would be on the
            # listening thread, where one silent caller keeps out all others.
            wrapper.socket = self._tls.wrap_socket(wrapper.socket, server_side=True, do_handshake_on_connect=False)
        transport.tune_socket(event)

    def _requested(self, event: evt.Event) -> None:
        """An AE title is no secret, so the caller's address must be that node's too."""
        caller = event.assoc.requestor
        title = caller.primitive.calling_ae_title.strip()  # type: ignore[union-attr]
        nodes = (node for node in self._nodes if node.title == title and (self._tls or not node.tls))
        if any(caller.address in _addresses(node) for node in nodes):
            self._choose_syntaxes(event)
        else:
            event.assoc.acse.send_reject(*_UNKNOWN_CALLER)
            event.assoc.kill()

    def _choose_syntaxes(self, event: evt.Event) -> None:
        """A sender names first the syntax that it holds, and may be unable to convert. pynetdicom goes by our order."""
        chosen: dict[str, list[str]] = {}
        for context in event.assoc.requestor.requested_contexts:
            offered = [syntax for syntax in context.transfer_syntax if syntax in SYNTAXES]
            if offered and context.abstract_syntax in _CLASSES:
                syntax = next((each for each in self.preferred if each in offered), offered[0])
                context.transfer_syntax = [syntax]
                chosen.setdefault(str(context.abstract_syntax), []).append(syntax)
                self.passed_over |= set(offered) - {syntax}
        event.assoc.acceptor.supported_contexts = [build_context(*pair) for pair in chosen.items()]

    def _keep(self, received: ReceivedObject) -> None:
        retrieval = self.retrieval
        (retrieval if retrieval and received.metadata.study_uid in retrieval.studies else self._inbox).keep(received)

    def _heard(self, event: evt.Event) -> None:
        self.heard_at = time.monotonic()

    def _aborted(self, event: evt.Event) -> None:
        if self.retrieval is None:  # a C-MOVE gives its own account
            self._inbox.report_error("A transfer to this computer broke off. What arrived whole is kept.")

    def _tls_failed(self, connection: ssl.SSLSocket, error: ssl.SSLError) -> None:
        with suppress(OSError):
            address = connection.getpeername()[0]
            if node := next((node for node in self._nodes if address in _addresses(node)), None):
                self._inbox.report_error(tls_failure(f"a caller at {node.host}", error))


def _addresses(node: Node) -> set[object]:
    with suppress(OSError):
        return {address[0] for *_, address in socket.getaddrinfo(node.host, None)}
    return set()
