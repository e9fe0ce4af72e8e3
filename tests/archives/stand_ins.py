"""Archives that misbehave on request, on loopback, and a keyring in memory."""

import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from keyring.backend import KeyringBackend
from keyring.errors import PasswordDeleteError
from pynetdicom import AE, ALL_TRANSFER_SYNTAXES, evt, sop_class
from pynetdicom.transport import ThreadedAssociationServer

from cxrviewer.exchange.archives.dimse.contexts import DOCUMENT_CLASSES, FILM_CLASSES
from tests.archives.servers import LOOPBACK

PENDING = 0xFF00


class MemoryKeyring(KeyringBackend):
    priority = 0

    def __init__(self):
        super().__init__()
        self.secrets = {}

    def get_password(self, service, account):
        return self.secrets.get(account)

    def set_password(self, service, account, secret):
        self.secrets[account] = secret

    def delete_password(self, service, account):
        if self.secrets.pop(account, None) is None:
            raise PasswordDeleteError


@contextmanager
def closed_port():
    """A port of ours on which nothing listens."""
    with socket.socket() as holder:
        holder.bind((LOOPBACK, 0))
        yield holder.getsockname()[1]


@contextmanager
def stand_in(tls=None, storing=(*FILM_CLASSES, *DOCUMENT_CLASSES), most_associations=10, **handlers):
    """Yields a DIMSE archive's port. A handler is named for its service: get, find, move or store."""
    archive = AE("ARCHIVE")
    archive.require_called_aet = True
    archive.maximum_associations = most_associations
    archive.add_supported_context(sop_class.Verification)
    for service in handlers.keys() - {"store"}:
        archive.add_supported_context(getattr(sop_class, f"StudyRootQueryRetrieveInformationModel{service.title()}"))
    for kind in storing:
        archive.add_supported_context(kind, ALL_TRANSFER_SYNTAXES, scu_role=True, scp_role=True)
    bound = [(getattr(evt, f"EVT_C_{service.upper()}"), handler) for service, handler in handlers.items()]
    server = archive.make_server((LOOPBACK, 0), ssl_context=tls, evt_handlers=bound, server_class=_QuickServer)
    archive._servers.append(server)
    with _serving(server):
        yield server.server_address[1]


class _QuickServer(ThreadedAssociationServer):
    def service_actions(self):
        """Without pynetdicom's garbage collection."""


@contextmanager
def web_stand_in(answer, tls=None):
    """Yields a URL. `answer` takes the request, with its `body`, and returns a status, headers and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, body = answer(self)
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        server.handle_error = lambda *arguments: None
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        with _serving(server):
            yield f"{'https' if tls else 'http'}://{LOOPBACK}:{server.server_address[1]}/web"


@contextmanager
def _serving(server):
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield
    finally:
        server.shutdown()
