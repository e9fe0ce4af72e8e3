"""`cxrviewer pacs`: its options. What carries them out is imported only when it runs."""

import argparse
from collections.abc import Callable
from datetime import date
from pathlib import Path

from cxrviewer.cli.options import PATHS_HELP, add_report_options


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.description = "Exchange studies and results with a PACS that you set up."
    actions = parser.add_subparsers(dest="action", required=True)

    def action(name: str, summary: str, *parents: argparse.ArgumentParser) -> argparse.ArgumentParser:
        return actions.add_parser(name, help=summary, description=summary, parents=parents)

    _add_set_up(action)
    _add_transfers(action)


def run(options: argparse.Namespace) -> int:
    from cxrviewer.cli import pacs_actions

    return pacs_actions.run(options)


def _add_set_up(action: Callable[..., argparse.ArgumentParser]) -> None:
    add = action("add", "List a node, or change the one of that name.")
    add.add_argument("name", metavar="NAME")
    where = add.add_mutually_exclusive_group(required=True)
    where.add_argument("--host", help="of a DIMSE node, with --port and --title")
    where.add_argument("--url", help="of a DICOMweb node, such as https://pacs.example.org/dicom-web")
    add.add_argument("--port", type=int, help="104 if not given")
    add.add_argument("--title", help="the node's AE title")
    add.add_argument("--retrieve", choices=("get", "move"), help="by C-GET (the default) or C-MOVE")
    add.add_argument("--tls", action="store_true", default=None)
    add.add_argument("--auth", choices=("basic", "bearer"), help="the secret is asked for, or read from standard input")
    add.add_argument("--user", help="for basic authentication")
    add.add_argument("--connections", type=int, metavar="N", help="the most that a retrieval opens; 4 if not given")

    action("remove", "Take a node off the list.").add_argument("name", metavar="NAME")
    action("show", "Print the nodes and this computer's settings.")

    local = action("set", "Change this computer's settings.")
    local.add_argument("--title", help="this computer's AE title")
    local.add_argument("--address", help="the address that the receiver listens on")
    local.add_argument("--port", type=int, help="the port that the receiver listens on")
    local.add_argument("--receive", action=argparse.BooleanOptionalAction, help="receive while the window is open")
    local.add_argument("--receive-tls", action=argparse.BooleanOptionalAction, help="receive over TLS only")
    local.add_argument(
        "--fetch-ahead", action=argparse.BooleanOptionalAction, help="the window fetches the next studies' priors"
    )
    local.add_argument("--authority", metavar="FILE", help="PEM certificates to trust, in place of the system's")
    local.add_argument("--certificate", metavar="FILE", help="this computer's PEM certificate")
    local.add_argument("--key", metavar="FILE", help="its private key")
    local.add_argument("--timeout", type=int, metavar="SECONDS", help="how long a node may stay silent")
    local.add_argument("--send-on-signing", metavar="NODE", help="file each report there when it is signed")
    local.add_argument("--no-send-on-signing", dest="send_on_signing", action="store_const", const="")


def _add_transfers(action: Callable[..., argparse.ArgumentParser]) -> None:
    node, out, search = (argparse.ArgumentParser(add_help=False) for _ in range(3))
    node.add_argument("--node", metavar="NAME", help="needed if several are listed")
    out.add_argument("--out", type=Path, required=True, metavar="DIR")
    search.add_argument("--name", default="", help="parts of the patient's name, family name first")
    search.add_argument("--id", default="", help="the whole patient ID")
    search.add_argument("--accession", default="", help="the whole accession number")
    search.add_argument("--list", choices=("today", "yesterday", "week"), help="the chest films of those days")
    search.add_argument("--since", type=date.fromisoformat, metavar="YYYY-MM-DD")
    search.add_argument("--until", type=date.fromisoformat, metavar="YYYY-MM-DD")
    search.add_argument("--modality", nargs="+", default=[], type=str.upper, metavar="CODE", help="such as CR DX")

    action("echo", "Check that a node answers.", node)
    action("query", "List the studies that match.", node, search)
    retrieve = action("retrieve", "Fetch the studies that are named, or those that match.", node, search, out)
    retrieve.add_argument("studies", nargs="*", metavar="STUDY_UID")
    priors = action("priors", "Fetch the earlier radiographs of a film's patient.", node, out)
    priors.add_argument("path", type=Path, metavar="FILE")
    send = action("send", "Analyse films and send the results to their studies.", node)
    add_report_options(send)
    send.add_argument("paths", nargs="+", type=Path, metavar="PATH", help=PATHS_HELP)
    send.add_argument(
        "--as",
        dest="kinds",
        action="append",
        choices=("sr", "sc", "gsps", "epdf"),
        help="repeatable; all but epdf if not given",
    )
    action("receive", "Take in what the listed nodes push, until interrupted.", out)
    outbox = action("outbox", "List the signed reports that the archive does not have yet.")
    outbox.add_argument("--send", action="store_true", help="try to send them first")
