"""The other end of a transfer: a real Orthanc, and a stand-in that misbehaves on request. Both on loopback."""

import json
import shutil
import socket
import subprocess
import time
from contextlib import closing, contextmanager, suppress

from pynetdicom import AE, ALL_TRANSFER_SYNTAXES, StoragePresentationContexts, evt, sop_class

from cxrviewer.exchange.archives.association import Association
from cxrviewer.exchange.archives.settings import Node, PacsError, Settings

LOOPBACK = "127.0.0.1"
ORTHANC = shutil.which("Orthanc") or shutil.which("Orthanc", path="/usr/sbin")


def free_port():
    with closing(socket.create_server((LOOPBACK, 0))) as listener:
        return listener.getsockname()[1]


def settings_for(port, title="ARCHIVE", local=None, **node):
    nodes = (Node("Archive", LOOPBACK, port, title, **node),)
    return Settings(nodes, **{"address": LOOPBACK, "port": free_port(), "timeout": 20, **(local or {})})


def link_to(settings):
    return Association(settings, settings.node())


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


@contextmanager
def orthanc(folder):
    """Yields settings that reach it.

    Orthanc has no setting that binds its DICOM port to loopback, so it is told to serve only our AE title from there.
    """
    settings = settings_for(free_port(), "ORTHANC")
    configuration = {
        "StorageDirectory": str(folder),
        "IndexDirectory": str(folder),
        "HttpServerEnabled": False,
        "DicomAet": "ORTHANC",
        "DicomPort": settings.node().port,
        "DicomCheckCalledAet": True,
        "DicomCheckModalityHost": True,
        "DicomAlwaysAllowEcho": False,
        "DicomAlwaysAllowStore": False,
        "DefaultEncoding": "Utf8",
        "SyncStorageArea": False,
        "DicomModalities": {"viewer": [settings.title, LOOPBACK, settings.port]},
    }
    (folder / "orthanc.json").write_text(json.dumps(configuration))

    def answers():
        assert process.poll() is None, "Orthanc did not start"
        with suppress(PacsError):
            link_to(settings).echo()
            return True

    with subprocess.Popen([ORTHANC, folder / "orthanc.json"], stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(answers)
            yield settings
        finally:
            process.kill()


def push(datasets, port, called, calling="CXRVIEWER", tls=None):
    """The status of each C-STORE, or None if the association was refused."""
    sender = AE(calling)
    sender.acse_timeout = 10
    for kind, syntax in {(each.SOPClassUID, each.file_meta.TransferSyntaxUID) for each in datasets}:
        sender.add_requested_context(kind, syntax)
    association = sender.associate(LOOPBACK, port, ae_title=called, tls_args=tls and (tls, LOOPBACK))
    if not association.is_established:
        return None
    statuses = [association.send_c_store(each).Status for each in datasets]
    association.release()
    return statuses


@contextmanager
def stand_in(tls=None, storing=None, **handlers):
    """Yields its port. A handler is named for its service: get, find, move or store."""
    archive = AE("ARCHIVE")
    archive.require_called_aet = True
    archive.add_supported_context(sop_class.Verification)
    for service in handlers.keys() - {"store"}:
        archive.add_supported_context(getattr(sop_class, f"StudyRootQueryRetrieveInformationModel{service.title()}"))
    for kind in storing or [context.abstract_syntax for context in StoragePresentationContexts]:
        archive.add_supported_context(kind, ALL_TRANSFER_SYNTAXES, scu_role=True, scp_role=True)
    bound = [(getattr(evt, f"EVT_C_{service.upper()}"), handler) for service, handler in handlers.items()]
    server = archive.start_server((LOOPBACK, 0), block=False, ssl_context=tls, evt_handlers=bound)
    try:
        yield server.server_address[1]
    finally:
        server.shutdown()
