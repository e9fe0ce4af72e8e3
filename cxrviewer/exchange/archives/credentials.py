"""DICOMweb passwords and tokens, kept in the system's keyring. A locked keyring blocks until the user answers it."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from types import ModuleType

from cxrviewer.errors import UserError
from cxrviewer.exchange.archives.settings import Node, Settings

SERVICE = "cxrviewer"


def account_of(node: Node) -> str:
    """The keyring's entry. It names the URL, so that a node that is pointed elsewhere leaves its secret behind."""
    return f"{node.auth}:{node.user}@{node.url}"


def secret_name(node: Node) -> str:
    return "password" if node.auth == "basic" else "token"


def secret_of(node: Node) -> str:
    """The node's password or token; empty if it takes none."""
    if node.auth == "none":
        return ""
    with _keyring() as keyring:
        secret = keyring.get_password(SERVICE, account_of(node))
    if not secret:
        raise UserError(f"The keyring holds no {secret_name(node)} for {node.name}. Enter it in the node's set-up.")
    check_secret(node, secret)
    return secret


def check_secret(node: Node, secret: str) -> None:
    """Refuse what cannot stand in an HTTP header, whose library would quote it in its error."""
    if not (re.fullmatch(r"[!-~]+", secret) if node.auth == "bearer" else secret and secret.isprintable()):
        raise UserError(f"The {secret_name(node)} is empty, or holds a character that it cannot have.")


def update_secrets(before: Settings, after: Settings, secrets: Mapping[str, str]) -> None:
    """Store the new `secrets`, by account, and delete those of nodes that are gone or have another address or user."""
    old, new = ({account_of(node) for node in each.nodes if node.auth != "none"} for each in (before, after))
    for account in new & secrets.keys():
        with _keyring() as keyring:
            keyring.set_password(SERVICE, account, secrets[account])
    for account in old - new:
        with suppress(UserError), _keyring() as keyring:  # it is gone already, or there is no keyring to hold it
            keyring.delete_password(SERVICE, account)


@contextmanager
def _keyring() -> Iterator[ModuleType]:
    import keyring.errors  # slow to import, and most sites need none

    try:
        yield keyring
    except keyring.errors.KeyringError as error:
        raise UserError("The system's keyring is missing or locked, and secrets are kept nowhere else.") from error
