"""Real archives, started for a test and reached on loopback: Orthanc and DCMTK's dcmqrscp.

Neither has a setting that binds it to loopback, so each is told to serve only our AE title from there.
"""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace
from pynetdicom import AE, evt

from cxrviewer.errors import UserError
from cxrviewer.exchange.archives.connecting import open_archive
from cxrviewer.exchange.archives.dimse.transport import tune_socket
from cxrviewer.exchange.archives.settings import Node, Settings

LOOPBACK = "127.0.0.1"
ORTHANC = shutil.which("Orthanc") or shutil.which("Orthanc", path="/usr/sbin")
DICOMWEB_PLUGIN = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")
HAS_ORTHANC = bool(ORTHANC and DICOMWEB_PLUGIN.exists())
DCMQRSCP = shutil.which("dcmqrscp")
USER, PASSWORD = "reader", "correct hörse:battery"


def dcmtk_tool(name):
    """From beside dcmqrscp: pynetdicom installs programs of the same names."""
    return Path(DCMQRSCP).with_name(name)


def free_port():
    with closing(socket.create_server((LOOPBACK, 0))) as listener:
        return listener.getsockname()[1]


def settings_for(port, title="ARCHIVE", local=None, **node):
    return settings_with(Node("Archive", LOOPBACK, port, title, **node), **local or {})


def settings_with(node, **local):
    return Settings((node,), **{"address": LOOPBACK, "port": free_port(), "timeout": 20, **local})


def retrieving_by(way, settings):
    return settings.with_node(replace(settings.node(), retrieve=way))


def archive_of(settings, cancelled=None):
    return open_archive(settings, settings.node(), cancelled, secret=PASSWORD if settings.node().user else None)


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def push(datasets, port, called, calling="CXRVIEWER", tls=None):
    """The status of each C-STORE, or None if the association was refused."""
    sender = AE(calling)
    sender.acse_timeout = 10
    for kind, syntax in {(each.SOPClassUID, each.file_meta.TransferSyntaxUID) for each in datasets}:
        sender.add_requested_context(kind, syntax)
    handlers = [(evt.EVT_CONN_OPEN, tune_socket)]
    association = sender.associate(
        LOOPBACK, port, ae_title=called, tls_args=tls and (tls, LOOPBACK), evt_handlers=handlers
    )
    if not association.is_established:
        return None
    statuses = [association.send_c_store(each).Status for each in datasets]
    association.release()
    return statuses


@contextmanager
def _running(command, reached_by, **environment):
    def answers():
        assert process.poll() is None, f"{command[0]} did not start"
        with suppress(UserError):
            for settings in reached_by:
                archive_of(settings).echo()
            return True

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | environment, **quiet) as process:
        try:
            wait_until(answers)
            yield
        finally:
            process.kill()


@contextmanager
def orthanc(folder, ways=None, **changes):
    """Yields settings that reach it, by way: get, move and web. Given those `ways`, it starts on the same ports again.

    Its character set is the stock one, Latin-1.
    """
    ways = ways or ways_to_orthanc()
    settings = ways["get"]
    configuration = {
        "StorageDirectory": str(folder),
        "IndexDirectory": str(folder),
        "Plugins": [str(DICOMWEB_PLUGIN)],
        "HttpPort": int(ways["web"].node().url.split(":")[2].partition("/")[0]),
        "RemoteAccessAllowed": False,
        "AuthenticationEnabled": True,
        "RegisteredUsers": {USER: PASSWORD},
        "DicomAet": "ORTHANC",
        "DicomPort": settings.node().port,
        "DicomCheckCalledAet": True,
        "DicomCheckModalityHost": True,
        "DicomAlwaysAllowEcho": False,
        "DicomAlwaysAllowStore": False,
        "SyncStorageArea": False,
        "DicomModalities": {"viewer": [settings.title, LOOPBACK, settings.port]},
    }
    (folder / "orthanc.json").write_text(json.dumps(configuration | changes))
    with _running([ORTHANC, folder / "orthanc.json"], [settings, ways["web"]]):
        yield ways


def ways_to_orthanc():
    settings = settings_for(free_port(), "ORTHANC")
    web = Node("Archive", url=f"http://{LOOPBACK}:{free_port()}/dicom-web", auth="basic", user=USER)
    return {"get": settings, "move": retrieving_by("move", settings), "web": settings.with_node(web)}


@contextmanager
def dcmqrscp(folder, *options):
    """Yields settings that reach it. It keeps each object in the syntax in which it came, and converts none."""
    settings = settings_for(free_port())
    # It knows a caller by the name that its address resolves to.
    viewer = ", ".join(f"({settings.title}, {host}, {settings.port})" for host in (LOOPBACK, "localhost"))
    (folder / "dcmqrscp.cfg").write_text(
        f"NetworkTCPPort = {settings.node().port}\nMaxPDUSize = 16384\nMaxAssociations = 16\n"
        f"HostTable BEGIN\nviewer = {viewer}\nHostTable END\n"
        "VendorTable BEGIN\nVendorTable END\n"
        f"AETable BEGIN\nARCHIVE {folder} RW (500, 1024mb) viewer\nAETable END\n"
    )
    with _running([DCMQRSCP, "-c", folder / "dcmqrscp.cfg", *options], [settings], TCP_NODELAY="1"):
        yield settings
