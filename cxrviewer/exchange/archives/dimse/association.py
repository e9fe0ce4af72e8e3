"""One connection to a DIMSE node, and the true reason when it fails."""

import ssl
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from pydicom import DataElement, Dataset, config
from pydicom.datadict import dictionary_VR
from pynetdicom import association, evt
from pynetdicom.pdu import A_ASSOCIATE_RJ
from pynetdicom.presentation import PresentationContext

from cxrviewer.errors import UserError
from cxrviewer.exchange.archives.archive import CANCELLED, ArchiveUnavailable
from cxrviewer.exchange.archives.dimse import transport
from cxrviewer.exchange.archives.settings import Node, Settings
from cxrviewer.exchange.archives.tls import tls_context, tls_failure

WATCH_SECONDS = 0.05
_REJECTED_FOR_NOW = 2  # PS3.8 9.3.4


def identifier(keys: Mapping[str, str]) -> Dataset:
    """A Study Root identifier (PS3.4 C.6.2), at the series level if the keys name one."""
    dataset = Dataset()
    dataset.QueryRetrieveLevel = "SERIES" if "SeriesInstanceUID" in keys else "STUDY"
    if not all(map(str.isascii, keys.values())):
        dataset.SpecificCharacterSet = "ISO_IR 192"
    for keyword, value in keys.items():
        dataset.add(DataElement(keyword, dictionary_VR(keyword), value, validation_mode=config.IGNORE))
    return dataset


class Association:
    """It times out on silence rather than on duration, so a large film on a slow line still arrives.

    `heard_elsewhere` gives the time at which the node last sent on another connection, as it does in a C-MOVE.
    """

    def __init__(
        self,
        settings: Settings,
        node: Node,
        cancelled: threading.Event,
        heard_elsewhere: Callable[[], float] = lambda: 0.0,
    ) -> None:
        self._settings, self._node, self._cancelled, self._heard_elsewhere = settings, node, cancelled, heard_elsewhere
        self._timed_out = self._connected = False
        self._rejection: A_ASSOCIATE_RJ | None = None
        self._tls_error: ssl.SSLError | None = None
        self._heard_at = 0.0
        self._peer: association.Association | None = None

    @contextmanager
    def established(
        self, contexts: list[PresentationContext], roles: list[Any] | None = None, handlers: Sequence[Any] = ()
    ) -> Iterator[association.Association]:
        """pynetdicom's association, which is released at the end, or cut if the block raises."""
        if self._cancelled.is_set():
            raise self._lost()
        finished = threading.Event()
        self._heard()
        watch = threading.Thread(target=self._watch, args=[finished], name="cxrviewer-pacs-watch")
        watch.start()
        try:
            peer = self._associate(contexts, roles, handlers)
            try:
                yield peer
            except (RuntimeError, ValueError) as error:
                # pynetdicom's ways of saying that the association has ended, or does not cover the request.
                raise (self._unsupported() if peer.is_established else self._lost()) from error
            peer.release()
        finally:
            finished.set()
            watch.join()
            if self._peer and self._peer.is_established:
                transport.cut(self._peer)
                self._peer.kill()

    def status(self, response: Dataset) -> int:
        """A response without one is pynetdicom's sign that the connection has ended."""
        if "Status" not in response:
            raise self._lost()
        return int(response.Status)

    def refusal(self, what: str, status: int) -> UserError:
        kind = ArchiveUnavailable if status & 0xFF00 == transport.OUT_OF_RESOURCES else UserError
        return kind(f"{self._node.name} refused or failed {what} (DICOM status {status:04X}).")

    def _associate(
        self, contexts: list[PresentationContext], roles: list[Any] | None, handlers: Sequence[Any]
    ) -> association.Association:
        node, local = self._node, transport.entity(self._settings)
        # `_watch` is to be the first to give up, so that the reason is known.
        local.dimse_timeout = local.network_timeout = None
        local.acse_timeout = 2 * self._settings.timeout + 5
        tls = (transport.watch_tls(tls_context(self._settings), self._tls_failed), node.host) if node.tls else None
        watched = [
            (evt.EVT_ACSE_SENT, self._calling),
            (evt.EVT_CONN_OPEN, self._opened),
            (evt.EVT_PDU_RECV, self._received),
            (evt.EVT_DATA_SENT, self._heard),
            *handlers,
        ]
        try:
            peer = local.associate(
                node.host, node.port, contexts, node.title, transport.LARGEST_PDU, roles, None, tls, watched
            )
        except OSError as error:
            raise ArchiveUnavailable(f"The host {node.host} of {node.name} was not found.") from error
        if not peer.is_established:
            raise self._not_established(peer)
        transport.keep_responses_for_the_caller(peer)
        return peer

    def _heard(self, event: object = None) -> None:
        self._heard_at = time.monotonic()

    def _calling(self, event: evt.Event) -> None:
        self._peer = event.assoc

    def _opened(self, event: evt.Event) -> None:
        self._connected = True
        transport.tune_socket(event)

    def _received(self, event: evt.Event) -> None:
        """pynetdicom misses a rejection that comes, with the connection's end, before its caller's thread wakes."""
        self._heard()
        if isinstance(event.pdu, A_ASSOCIATE_RJ):
            self._rejection = event.pdu

    def _tls_failed(self, connection: ssl.SSLSocket, error: ssl.SSLError) -> None:
        if not isinstance(error, ssl.SSLEOFError):
            self._tls_error = self._tls_error or error

    def _is_overdue(self) -> bool:
        silence = time.monotonic() - max(self._heard_at, self._heard_elsewhere())
        return self._timed_out or silence >= self._settings.timeout

    def _watch(self, finished: threading.Event) -> None:
        while not finished.wait(WATCH_SECONDS):
            self._timed_out = self._is_overdue()
            if self._peer and (self._cancelled.is_set() or self._timed_out):
                transport.cut(self._peer)
                self._peer.dimse.msg_queue.put((None, None))  # wakes whoever awaits a response

    def _unsupported(self) -> UserError:
        return UserError(f"{self._node.name} does not offer this service.")

    def _lost(self) -> UserError:
        if self._cancelled.is_set():
            return ArchiveUnavailable(CANCELLED)
        if self._is_overdue():
            return ArchiveUnavailable(f"{self._node.name} did not answer for {self._settings.timeout} s.")
        if self._tls_error:
            return UserError(tls_failure(self._node.name, self._tls_error))
        return ArchiveUnavailable(f"{self._node.name} dropped the connection.")

    def _not_established(self, peer: association.Association) -> UserError:
        node = self._node
        if self._rejection and self._rejection.result == _REJECTED_FOR_NOW:
            return ArchiveUnavailable(f"{node.name} is too busy to take a connection.")
        if self._rejection:
            return UserError(
                f"{node.name} refused the connection. Check that its AE title is {node.title}, "
                f"and that it lists this computer as {self._settings.title}."
            )
        if peer.rejected_contexts:
            return self._unsupported()
        if self._cancelled.is_set() or self._is_overdue() or self._tls_error:
            return self._lost()
        if self._connected:
            return ArchiveUnavailable(f"{self._lost()} Check the port, and its TLS settings.")
        tls = " It must speak TLS on that port." if node.tls else ""
        return ArchiveUnavailable(f"{node.name} cannot be reached at {node.host}, port {node.port}.{tls}")
