"""Listening for what the listed nodes push, or send in answer to a C-MOVE."""

import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pynetdicom import AllStoragePresentationContexts, evt
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]

from cxrviewer.exchange.archives import transport
from cxrviewer.exchange.archives.inbox import Inbox
from cxrviewer.exchange.archives.settings import Node, PacsError, Settings

_UNKNOWN_CALLER = (1, 1, 3)  # rejected for good, by the user, calling AE title not recognised (PS3.8 9.3.4)


class Receiver:
    """Listens from its making until `close`, on threads of its own."""

    def __init__(self, settings: Settings, inbox: Inbox) -> None:
        if not settings.nodes:
            raise PacsError("The receiver accepts only listed nodes, and none is listed.")
        self.heard: Callable[[], object] = lambda: None
        self._settings, self._inbox = settings, inbox
        self._tls = transport.tls_context(settings, ssl.Purpose.CLIENT_AUTH) if settings.receive_tls else None
        local = transport.entity(settings)
        local.require_called_aet = True
        local.add_supported_context(Verification)
        for context in AllStoragePresentationContexts:
            local.add_supported_context(str(context.abstract_syntax), transport.SYNTAXES)
        handlers: list[Any] = [
            (evt.EVT_CONN_OPEN, self._opened),
            (evt.EVT_REQUESTED, self._vet),
            (evt.EVT_DATA_RECV, lambda event: self.heard()),
            (evt.EVT_C_STORE, inbox.keep),
            (evt.EVT_ABORTED, self._aborted),
        ]
        try:
            server = local.start_server((settings.address, settings.port), block=False, evt_handlers=handlers)
        except OSError as error:
            where = f"{settings.address}, port {settings.port}"
            raise PacsError(f"The receiver cannot listen on {where}: {error.strerror}.") from error
        assert server is not None
        self._server = server

    def close(self) -> None:
        self._server.shutdown()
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

    def _vet(self, event: evt.Event) -> None:
        """An AE title is no secret, so the caller's address must be that node's too."""
        caller = event.assoc.requestor
        title = caller.primitive.calling_ae_title.strip()  # type: ignore[union-attr]
        nodes = (node for node in self._settings.nodes if node.title == title and (self._tls or not node.tls))
        if not any(caller.address in _addresses(node) for node in nodes):
            event.assoc.acse.send_reject(*_UNKNOWN_CALLER)
            event.assoc.kill()

    def _aborted(self, event: evt.Event) -> None:
        self._inbox.trouble("A transfer to this computer broke off. What arrived whole is kept.")


def _addresses(node: Node) -> set[object]:
    with suppress(OSError):
        return {address[0] for *_, address in socket.getaddrinfo(node.host, None)}
    return set()
