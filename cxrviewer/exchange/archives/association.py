"""Calling a node. Everything here blocks, so the window runs it on a lane."""

import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydicom import Dataset
from pynetdicom import association, build_context, evt
from pynetdicom.pdu import A_ASSOCIATE_RJ
from pynetdicom.presentation import PresentationContext
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]

from cxrviewer.exchange.archives import transport
from cxrviewer.exchange.archives.settings import Node, PacsError, Settings

_WATCH_SECONDS = 0.05


class Association:
    """One errand to a node. Any thread may `cancel` it.

    It times out on silence rather than on duration, so a large film on a slow line still arrives.
    """

    def __init__(self, settings: Settings, node: Node) -> None:
        self.settings, self.node = settings, node
        self._cancelled = self._timed_out = self._connected = self._rejected = False
        self._heard_at = 0.0
        self._association: association.Association | None = None

    def cancel(self) -> None:
        self._cancelled = True

    def heard(self, event: object = None) -> None:
        self._heard_at = time.monotonic()

    def echo(self) -> None:
        with self.associated([build_context(Verification)]) as association:
            if (status := self.status(association.send_c_echo())) != transport.SUCCESS:
                raise self.refusal("the echo", status)

    @contextmanager
    def associated(
        self, contexts: list[PresentationContext], roles: list[Any] | None = None, handlers: list[Any] | None = None
    ) -> Iterator[association.Association]:
        if self._cancelled:
            raise self._lost()
        node, finished = self.node, threading.Event()
        local = transport.entity(self.settings)
        # `_watch` is to be the first to give up, so that the reason is known.
        local.dimse_timeout = local.network_timeout = None
        local.acse_timeout = 2 * self.settings.timeout + 5
        tls = (transport.tls_context(self.settings, ssl.Purpose.SERVER_AUTH), node.host) if node.tls else None
        watched = [
            (evt.EVT_ACSE_SENT, self._calling),
            (evt.EVT_CONN_OPEN, self._opened),
            (evt.EVT_PDU_RECV, self._received),
            (evt.EVT_DATA_RECV, self.heard),
            (evt.EVT_DATA_SENT, self.heard),
        ]
        self._timed_out = self._connected = self._rejected = False
        self.heard()
        watch = threading.Thread(target=self._watch, args=[finished], name="cxrviewer-pacs-watch")
        watch.start()
        try:
            try:
                association = local.associate(
                    node.host,
                    node.port,
                    contexts,
                    node.title,
                    transport.LARGEST_PDU,
                    roles,
                    tls_args=tls,
                    evt_handlers=[*watched, *(handlers or ())],
                )
            except OSError as error:
                raise PacsError(f"The host {node.host} of {node.name} was not found.") from error
            if not association.is_established:
                raise self._not_established(association)
            try:
                yield association
            except (RuntimeError, ValueError) as error:
                # pynetdicom's ways of saying that the association has ended, or does not cover the request.
                unsupported = PacsError(f"{node.name} does not offer this service.")
                raise (unsupported if association.is_established else self._lost()) from error
            association.release()
        finally:
            finished.set()
            watch.join()
            if self._association and self._association.is_established:
                transport.cut(self._association)
                self._association.kill()

    def status(self, response: Dataset) -> int:
        if "Status" not in response:
            raise self._lost()
        return int(response.Status)

    def refusal(self, what: str, status: int) -> PacsError:
        return PacsError(f"{self.node.name} refused or failed {what} (DICOM status {status:04X}).")

    def _calling(self, event: evt.Event) -> None:
        self._association = event.assoc

    def _opened(self, event: evt.Event) -> None:
        self._connected = True
        transport.tune_socket(event)

    def _received(self, event: evt.Event) -> None:
        """pynetdicom misses a rejection that comes, with the connection's end, before its caller's thread wakes."""
        self._rejected |= isinstance(event.pdu, A_ASSOCIATE_RJ)

    def _is_overdue(self) -> bool:
        return time.monotonic() - self._heard_at >= self.settings.timeout

    def _watch(self, finished: threading.Event) -> None:
        while not finished.wait(_WATCH_SECONDS):
            self._timed_out |= self._is_overdue()
            if self._association and (self._cancelled or self._timed_out):
                transport.cut(self._association)
                self._association.dimse.msg_queue.put((None, None))  # wakes whoever awaits a response

    def _lost(self) -> PacsError:
        if self._cancelled:
            return PacsError("Cancelled.")
        if self._timed_out or self._is_overdue():
            return PacsError(f"{self.node.name} did not answer for {self.settings.timeout} s.")
        return PacsError(f"{self.node.name} dropped the connection.")

    def _not_established(self, association: association.Association) -> PacsError:
        node = self.node
        if self._rejected:
            return PacsError(
                f"{node.name} refused the connection. Check that its AE title is {node.title}, "
                f"and that it lists this computer as {self.settings.title}."
            )
        if association.rejected_contexts:
            return PacsError(f"{node.name} does not offer this service.")
        if self._cancelled or self._timed_out or self._is_overdue():
            return self._lost()
        if self._connected:
            return PacsError(f"{self._lost()} Check the port, and its TLS settings.")
        tls = " It must speak TLS, with a trusted certificate that names this host." if node.tls else ""
        return PacsError(f"{node.name} cannot be reached at {node.host}, port {node.port}.{tls}")
