"""The nodes that the user listed, and how this computer presents itself to them."""

import re
from collections.abc import Mapping
from typing import Any, Literal
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import replace

from cxrviewer.errors import UserError

PREFERENCE = "pacs"
USUAL_PORT = 104
LONGEST_TIMEOUT = 3600
USUAL_CONNECTIONS, MOST_CONNECTIONS = 4, 8
_HOST = r"[\w:-]{1,63}(\.[\w-]{1,63})*\.?"
_THIS_COMPUTER = r"localhost|127(\.\d+){3}|::1"


class Node(msgspec.Struct, frozen=True):
    """An archive: a DICOMweb one if it has a `url`, else a DIMSE one."""

    name: str
    host: str = ""
    port: int = USUAL_PORT
    title: str = ""
    retrieve: Literal["get", "move"] = "get"
    tls: bool = False
    url: str = ""
    auth: Literal["none", "basic", "bearer"] = "none"
    user: str = ""
    connections: int = USUAL_CONNECTIONS

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise UserError("A node needs a name.")
        if not 1 <= self.connections <= MOST_CONNECTIONS:
            raise UserError(f"{self.name} needs from 1 to {MOST_CONNECTIONS} connections.")
        if self.url:
            self._check_url()
        else:
            _check_endpoint(self.name, self.host, self.port, self.title)
        if self.auth != "none" and not self.url:
            raise UserError(f"{self.name} needs a DICOMweb URL to take a password or token.")
        if (self.auth == "basic") != bool(self.user) or ":" in self.user:
            raise UserError(f"{self.name} needs a user name, without a colon, for basic authentication and no other.")

    def _check_url(self) -> None:
        try:
            parts = urlsplit(self.url)
            is_usable = parts.port != 0 and re.fullmatch(_HOST, parts.hostname or "", re.ASCII)
        except ValueError:
            is_usable = False
        if not is_usable or not re.fullmatch(r"https?://[!-~]+", self.url):
            raise UserError(f"{self.name} needs a URL such as https://pacs.example.org/dicom-web.")
        if "@" in parts.netloc or re.search("[?#]", self.url):
            raise UserError(f"{self.name} needs a URL without a password or a query. Secrets go in the keyring.")
        if self.auth != "none" and parts.scheme == "http" and not re.fullmatch(_THIS_COMPUTER, parts.hostname or ""):
            raise UserError(f"{self.name} needs an https URL, or its password or token would travel unencrypted.")

    def columns(self) -> list[str]:
        """Its name, address, protocol and security, for a list of nodes."""
        security = "TLS" if (self.url.startswith("https") if self.url else self.tls) else "no TLS"
        if self.url:
            login = {"none": "", "basic": f", user {self.user}", "bearer": ", token"}[self.auth]
            return [self.name, self.url, "DICOMweb", security + login]
        return [self.name, f"{self.title} at {self.host}, port {self.port}", f"C-{self.retrieve.upper()}", security]


class Settings(msgspec.Struct, frozen=True):
    """Stored as JSON under these field names, so a field may be added, with a default, but not renamed."""

    nodes: tuple[Node, ...] = ()
    title: str = "CXRVIEWER"
    address: str = "0.0.0.0"
    port: int = 11112
    receive: bool = False
    receive_tls: bool = False
    authority: str = ""
    certificate: str = ""
    key: str = ""
    timeout: int = 30
    send_on_signing: str = ""
    """The name of the node that signed reports go to, if any."""
    fetch_ahead: bool = True
    """Whether the window asks the first node for the priors of the studies that are read next."""

    def __post_init__(self) -> None:
        _check_endpoint("This computer", self.address, self.port, self.title)
        names = {node.name for node in self.nodes}
        if len(names) < len(self.nodes):
            raise UserError("Two nodes have the same name.")
        if not 1 <= self.timeout <= LONGEST_TIMEOUT:
            raise UserError(f"The time-out must be from 1 to {LONGEST_TIMEOUT} seconds.")
        if self.receive_tls and not self.certificate:
            raise UserError("To receive over TLS, this computer needs a certificate.")
        if self.send_on_signing not in {"", *names}:
            raise UserError(f"Signed reports cannot go to {self.send_on_signing}, which is not a listed node.")

    @classmethod
    def among(cls, preferences: Mapping[str, Any]) -> Settings:
        """The settings among the store's preferences. What a later release has added is passed over."""
        try:
            return msgspec.convert(preferences.get(PREFERENCE) or {}, cls)
        except msgspec.ValidationError as error:
            raise UserError(f"The stored PACS settings cannot be read: {error}.") from error

    def as_preference(self) -> dict[str, Any]:
        return {PREFERENCE: msgspec.to_builtins(self)}

    def node(self, name: str | None = None) -> Node:
        """The node of this name; without a name, the only one."""
        if not self.nodes:
            raise UserError("No PACS is set up. List one with `cxrviewer pacs add`.")
        matches = [node for node in self.nodes if name in (None, node.name)]
        if len(matches) != 1:
            raise UserError(f"Choose one of the nodes: {', '.join(node.name for node in self.nodes)}.")
        return matches[0]

    def without(self, name: str) -> Settings:
        """Taking away the node that signed reports go to turns that sending off."""
        nodes = tuple(node for node in self.nodes if node.name != name)
        return replace(self, nodes=nodes, send_on_signing="" if name == self.send_on_signing else self.send_on_signing)

    def with_node(self, node: Node, replacing: str | None = None) -> Settings:
        """With a further node, which takes the place of the one called `replacing`, or else of its namesake."""
        old = node.name if replacing is None else replacing
        destination = node.name if old and old == self.send_on_signing else self.send_on_signing
        return replace(self, nodes=(*self.without(old).nodes, node), send_on_signing=destination)


def _check_endpoint(who: str, host: str, port: int, title: str) -> None:
    if not re.fullmatch(_HOST, host, re.ASCII):
        raise UserError(f"{who} needs a host name or an IP address.")
    if not 1 <= port <= 65535:
        raise UserError(f"{who} needs a port from 1 to 65535.")
    if not re.fullmatch(r"[ -\[\]-~]{1,16}", title) or title != title.strip():
        raise UserError(f"{who} needs an AE title of 1 to 16 ASCII characters, without a backslash.")
