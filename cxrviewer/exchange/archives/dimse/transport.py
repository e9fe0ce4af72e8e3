"""What calling and being called have in common: the application entity, its sockets, and taking a C-STORE."""

import logging
import socket
import ssl
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from pynetdicom import AE, _config
from pynetdicom.association import Association
from pynetdicom.events import Event

from cxrviewer.errors import UserError
from cxrviewer.exchange.archives.inbox import ReceivedObject
from cxrviewer.exchange.archives.settings import Settings
from cxrviewer.imaging import UnreadableImage

# pynetdicom logs queries and their answers, which name patients.
logging.getLogger("pynetdicom").propagate = False
_config.LOG_HANDLER_LEVEL = "none"
_config.LOG_REQUEST_IDENTIFIERS = _config.LOG_RESPONSE_IDENTIFIERS = False

SUCCESS = 0x0000
OUT_OF_RESOURCES, _CANNOT_UNDERSTAND = 0xA700, 0xC000  # PS3.4 B.2.3
LARGEST_PDU = 2**20


def entity(settings: Settings) -> AE:
    """This computer's application entity."""
    local = AE(settings.title)
    local.maximum_pdu_size = LARGEST_PDU
    local.connection_timeout = local.acse_timeout = local.network_timeout = settings.timeout
    return local


def tune_socket(event: Event) -> None:
    """For EVT_CONN_OPEN. pynetdicom's own sockets wait for ever in mid-message, and read 4 kB at a time."""
    wrapper = event.assoc.dul.socket
    assert wrapper is not None and wrapper.socket is not None
    wrapper.socket.settimeout(event.assoc.connection_timeout)
    wrapper.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    wrapper.recv = partial(_receive, wrapper.socket)  # type: ignore[method-assign, assignment]


def _receive(connection: socket.socket, count: int) -> bytes:
    chunks = []
    while count and (chunk := connection.recv(min(count, LARGEST_PDU))):
        chunks.append(chunk)
        count -= len(chunk)
        # Many archives hold back the end of a message until the rest is acknowledged, which is otherwise put off.
        if sys.platform == "linux":
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, True)
    return b"".join(chunks)


def keep_responses_for_the_caller(association: Association) -> None:
    """pynetdicom's own thread also polls for messages, and just after one request it may take the next one's answer."""
    take = association.dimse.get_msg
    association.dimse.get_msg = lambda block=False: take(block) if block else (None, None)  # type: ignore[method-assign]


def cut(association: Association) -> None:
    """Ends an association at once, from any thread. An A-ABORT would wait its turn behind a stalled transfer."""
    wrapper = association.dul.socket
    if wrapper and (connection := wrapper.socket):
        with suppress(OSError):
            socket.socket.shutdown(connection, socket.SHUT_RDWR)  # beneath TLS, which would otherwise be switched off


def take_object(event: Event, keep: Callable[[ReceivedObject], object], report_error: Callable[[str], object]) -> int:
    """For EVT_C_STORE, which comes only once the whole object is here. Returns the status to answer with."""
    try:
        keep(ReceivedObject.parse(event.encoded_dataset()))
    except UnreadableImage as error:
        report_error(f"An object from the PACS was turned away. {error}")
        return _CANNOT_UNDERSTAND
    except UserError as error:
        report_error(f"An object from the PACS could not be saved: {error}")
        return OUT_OF_RESOURCES
    return SUCCESS


def watch_tls(context: ssl.SSLContext, failed: Callable[[ssl.SSLSocket, ssl.SSLError], object]) -> ssl.SSLContext:
    """Has the context's sockets tell of their TLS errors, which pynetdicom only logs."""

    class WatchedSocket(ssl.SSLSocket):
        def do_handshake(self, block: bool = False) -> None:
            self._watched(super().do_handshake, block)

        def read(self, *arguments: Any) -> Any:
            return self._watched(super().read, *arguments)

        def _watched(self, method: Callable[..., Any], *arguments: Any) -> Any:
            try:
                return method(*arguments)
            except ssl.SSLError as error:
                failed(self, error)
                raise

    context.sslsocket_class = WatchedSocket
    return context
