"""What calling and being called have in common: the application entity, its sockets and TLS."""

import logging
import socket
import ssl
import sys
from contextlib import suppress
from functools import partial

from pydicom import uid
from pynetdicom import AE, _config
from pynetdicom.association import Association
from pynetdicom.events import Event

from cxrviewer.exchange.archives.settings import PacsError, Settings

# pynetdicom logs queries and their answers, which name patients.
logging.getLogger("pynetdicom").propagate = False
_config.LOG_HANDLER_LEVEL = "none"
_config.LOG_REQUEST_IDENTIFIERS = _config.LOG_RESPONSE_IDENTIFIERS = False

PLAIN_SYNTAXES: list[str] = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
# Those that `imaging` decodes. Lossy ones come last, so that a sender who offers a choice is never asked for one.
SYNTAXES = [
    *PLAIN_SYNTAXES,
    uid.JPEGLosslessSV1,
    uid.JPEGLossless,
    uid.JPEGLSLossless,
    uid.JPEG2000Lossless,
    uid.HTJ2KLossless,
    uid.HTJ2KLosslessRPCL,
    uid.RLELossless,
    uid.DeflatedExplicitVRLittleEndian,
    uid.ExplicitVRBigEndian,
    uid.JPEGLSNearLossless,
    uid.JPEG2000,
    uid.HTJ2K,
    uid.JPEGExtended12Bit,
    uid.JPEGBaseline8Bit,
]
SUCCESS = 0x0000
LARGEST_PDU = 2**20


def entity(settings: Settings) -> AE:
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
    wrapper.recv = partial(_receive, wrapper.socket)  # type: ignore[method-assign]


def _receive(connection: socket.socket, count: int) -> bytearray:
    content = bytearray()
    while len(content) < count and (chunk := connection.recv(min(count - len(content), LARGEST_PDU))):
        content += chunk
    if sys.platform == "linux":  # many archives hold back the end of a message until the rest is acknowledged
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, True)
    return content


def cut(association: Association) -> None:
    """Ends an association at once, from any thread. An A-ABORT would wait its turn behind a stalled transfer."""
    wrapper = association.dul.socket
    if wrapper and (connection := wrapper.socket):
        with suppress(OSError):
            socket.socket.shutdown(connection, socket.SHUT_RDWR)  # beneath TLS, which would otherwise be switched off


def tls_context(settings: Settings, purpose: ssl.Purpose) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(purpose, cafile=settings.authority or None)
        if settings.certificate:
            context.load_cert_chain(settings.certificate, settings.key or None, password="")
    except OSError as error:
        raise PacsError(
            f"The TLS files cannot be used. They must be PEM, with no password: {error.strerror}"
        ) from error
    if settings.authority:
        context.verify_mode = ssl.CERT_REQUIRED
    return context
