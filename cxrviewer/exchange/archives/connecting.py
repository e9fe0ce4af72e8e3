"""From a listed node to the archive behind it."""

import threading
from typing import TYPE_CHECKING

from cxrviewer.exchange.archives.archive import Archive
from cxrviewer.exchange.archives.settings import Node, Settings

if TYPE_CHECKING:
    from cxrviewer.exchange.archives.dimse.receiver import Receiver


def open_archive(
    settings: Settings,
    node: Node,
    cancelled: threading.Event | None = None,
    receiver: Receiver | None = None,
    secret: str | None = None,
) -> Archive:
    """Imports the protocol's library, which is slow, and connects to nothing yet.

    Any thread may set `cancelled`. `receiver` is one that listens already, and `secret` stands in for the keyring's.
    """
    cancelled = cancelled or threading.Event()
    if node.url:
        from cxrviewer.exchange.archives.web.web_archive import WebArchive

        return WebArchive(settings, node, cancelled, secret)
    from cxrviewer.exchange.archives.dimse.dimse_archive import DimseArchive

    return DimseArchive(settings, node, cancelled, receiver)
