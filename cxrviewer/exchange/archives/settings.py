"""The nodes that the user listed, and how this computer presents itself to them."""

import re
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from cxrviewer.errors import UserError

PREFERENCE = "pacs"
LONGEST_TIMEOUT = 3600


class PacsError(UserError):
    """An exchange with a PACS failed; the text says why, without patient details."""


@dataclass(frozen=True)
class Node:
    name: str
    host: str
    port: int
    title: str
    retrieve: str = "get"
    tls: bool = False

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise PacsError("A node needs a name.")
        _check_endpoint(self.name, self.host, self.port, self.title)


@dataclass(frozen=True)
class Settings:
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

    def __post_init__(self) -> None:
        _check_endpoint("This computer", self.address, self.port, self.title)
        if len({node.name for node in self.nodes}) < len(self.nodes):
            raise PacsError("Two nodes have the same name.")
        if not 1 <= self.timeout <= LONGEST_TIMEOUT:
            raise PacsError(f"The time-out must be from 1 to {LONGEST_TIMEOUT} seconds.")
        if self.receive_tls and not self.certificate:
            raise PacsError("To receive over TLS, this computer needs a certificate.")

    @classmethod
    def among(cls, preferences: dict[str, Any]) -> Settings:
        stored = preferences.get(PREFERENCE) or {}
        nodes = tuple(Node(**known_fields(Node, node)) for node in stored.get("nodes", ()))
        return cls(**known_fields(cls, {**stored, "nodes": nodes}))

    def as_preference(self) -> dict[str, Any]:
        return {PREFERENCE: asdict(self)}

    def node(self, name: str | None = None) -> Node:
        """The node of this name; without a name, the only one."""
        if not self.nodes:
            raise PacsError("No PACS is set up. List one with `cxrviewer pacs add`.")
        matches = [node for node in self.nodes if name in (None, node.name)]
        if len(matches) != 1:
            raise PacsError(f"Choose one of the nodes: {', '.join(node.name for node in self.nodes)}.")
        return matches[0]

    def without(self, name: str) -> Settings:
        return replace(self, nodes=tuple(node for node in self.nodes if node.name != name))

    def with_node(self, node: Node) -> Settings:
        return replace(self, nodes=(*self.without(node.name).nodes, node))


def known_fields(kind: type[Node | Settings], values: dict[str, Any]) -> dict[str, Any]:
    """What a later release has added is passed over."""
    return {field.name: values[field.name] for field in fields(kind) if values.get(field.name) is not None}


def _check_endpoint(who: str, host: str, port: int, title: str) -> None:
    if not re.fullmatch(r"[\w:-]{1,63}(\.[\w-]{1,63})*\.?", host, re.ASCII):
        raise PacsError(f"{who} needs a host name or an IP address.")
    if not 1 <= port <= 65535:
        raise PacsError(f"{who} needs a port from 1 to 65535.")
    if not re.fullmatch(r"[ -\[\]-~]{1,16}", title) or title != title.strip():
        raise PacsError(f"{who} needs an AE title of 1 to 16 ASCII characters, without a backslash.")
