"""What `cxrviewer pacs` does. It shares its settings with the window, through the review store."""

import argparse
import getpass
import sys
import time
from contextlib import closing
from datetime import date, datetime
from functools import cache
from pathlib import Path
from typing import Any

from msgspec import structs

from cxrviewer.cli.console import say, show
from cxrviewer.errors import UserError
from cxrviewer.exchange.archives.archive import Archive
from cxrviewer.exchange.archives.connecting import open_archive
from cxrviewer.exchange.archives.credentials import account_of, check_secret, secret_name, update_secrets
from cxrviewer.exchange.archives.inbox import Inbox
from cxrviewer.exchange.archives.outbox import Outbox
from cxrviewer.exchange.archives.prior_retrieval import fetch_priors
from cxrviewer.exchange.archives.query import COLUMNS, Matches, Query, columns, find
from cxrviewer.exchange.archives.retrieval import Retrieval
from cxrviewer.exchange.archives.settings import Node, Settings
from cxrviewer.imaging import Location, UnreadableImage, read_radiograph
from cxrviewer.review.storage.database import Database
from cxrviewer.review.storage.store import Store, default_path


def run(options: argparse.Namespace) -> int:
    with closing(Database(default_path())) as database:
        store = Store(database)
        settings = Settings.among(store.preferences())
        if change := {"add": _add, "remove": _remove, "set": _set}.get(options.action):
            changed = change(settings, options)
            update_secrets(settings, changed, _ask_secret(changed.node(options.name)) if change is _add else {})
            store.prefer(**changed.as_preference())
            return 0
    if local := {"show": _show, "receive": _receive, "outbox": _outbox}.get(options.action):
        return local(settings, options)
    remote = {"echo": _echo, "query": _query, "retrieve": _retrieve, "priors": _priors, "send": _send}[options.action]
    return remote(open_archive(settings, settings.node(options.node)), options)


def _given(kind: type[Node | Settings], options: argparse.Namespace) -> dict[str, Any]:
    return {
        name: value for name, value in vars(options).items() if name in kind.__struct_fields__ and value is not None
    }


def _add(settings: Settings, options: argparse.Namespace) -> Settings:
    given = _given(Node, options)
    if options.url and given.keys() & {"port", "title", "retrieve", "tls"}:
        raise UserError("A DICOMweb node takes no --port, --title, --retrieve or --tls: its URL says it all.")
    given.setdefault("auth", "basic" if options.user else "none")
    return settings.with_node(Node(**given))


def _ask_secret(node: Node) -> dict[str, str]:
    """By account. It is never an option, which the shell's history and the list of processes would show."""
    if node.auth == "none":
        return {}
    is_typed = sys.stdin is None or sys.stdin.isatty()
    secret = getpass.getpass(f"{secret_name(node).title()}: ") if is_typed else sys.stdin.readline().rstrip("\r\n")
    check_secret(node, secret)
    return {account_of(node): secret}


def _remove(settings: Settings, options: argparse.Namespace) -> Settings:
    name = settings.node(options.name).name
    if name == settings.send_on_signing:
        say("Signed reports are no longer sent anywhere.")
    return settings.without(name)


def _set(settings: Settings, options: argparse.Namespace) -> Settings:
    changes = _given(Settings, options)
    for name in filter(changes.get, ("authority", "certificate", "key")):
        changes[name] = str(Path(changes[name]).absolute())
    return structs.replace(settings, **changes)


def _show(settings: Settings, options: argparse.Namespace) -> int:
    for name, value in structs.asdict(settings).items():
        if name != "nodes":
            show(name, str(value))
    for node in settings.nodes:
        show("node", *node.columns())
    return 0


def _receive(settings: Settings, options: argparse.Namespace) -> int:
    from cxrviewer.exchange.archives.dimse.receiver import Receiver

    with closing(Receiver(settings, _inbox(options.out))):
        say(f"receiving as {settings.title} on {settings.address}, port {settings.port}. Press Ctrl+C to stop.")
        while True:
            time.sleep(1)


def _outbox(settings: Settings, options: argparse.Namespace) -> int:
    outbox = Outbox(default_path())
    if options.send:
        outbox.deliver(settings, failed_too=True)
    unsent = [entry for entry in outbox.entries() if entry.state != "sent"]
    for entry in unsent:
        report = outbox.read(entry)
        show(f"{datetime.fromtimestamp(entry.queued_ns / 1e9):%Y-%m-%d %H:%M}", entry.state, report.node, report.reason)
    if not unsent:
        say("No report is waiting.")
    return int(bool(unsent))


def _echo(archive: Archive, options: argparse.Namespace) -> int:
    archive.echo()
    show(f"{archive.node.name} answers.")
    return 0


def _query(archive: Archive, options: argparse.Namespace) -> int:
    matches = _find(archive, _query_of(options))
    show(*COLUMNS, "Study UID")
    for study in matches.studies:
        show(*columns(study), study.study_uid)
    return 0


def _retrieve(archive: Archive, options: argparse.Namespace) -> int:
    query = _query_of(options)
    if bool(options.studies) == (query != Query()):
        raise UserError("Either name the studies by UID, or give a patient, accession, date or modality to match.")
    matches = Matches([]) if options.studies else _find(archive, query)
    Retrieval(options.studies or [each.study_uid for each in matches.studies], _inbox(options.out)).run(archive.fetch)
    return int(not matches.complete)


def _priors(archive: Archive, options: argparse.Namespace) -> int:
    try:
        film = read_radiograph(Location(options.path))
    except UnreadableImage as error:
        raise UserError(f"{options.path}: {error}") from error
    priors = fetch_priors(archive, film.metadata, _inbox(options.out))
    _remark(priors.count, priors.remark)
    return 0


def _send(archive: Archive, options: argparse.Namespace) -> int:
    # The models and highdicom are slow to import.
    from cxrviewer.cli.export import for_each_report
    from cxrviewer.exchange.archives.send import send

    kinds = options.kinds or ["sr", "sc", "gsps"]
    return for_each_report(
        options, lambda report: show(str(report.images[0].picture.radiograph.location), send(archive, report, kinds))
    )


def _query_of(options: argparse.Namespace) -> Query:
    name, patient_id, accession = options.name.strip(), options.id.strip(), options.accession.strip()
    query = Query(name, patient_id, options.since, options.until, tuple(options.modality), accession)
    if options.list and (options.since or options.until):
        raise UserError("A list has its own dates: leave out --since and --until.")
    return query.within_list(options.list, date.today()) if options.list else query


def _find(archive: Archive, query: Query) -> Matches:
    matches = find(archive, query)
    _remark(len(matches.studies), matches.remark)
    return matches


def _remark(count: int, remark: str) -> None:
    for sentence in filter(None, ["" if count else "No study matches.", remark]):
        say(sentence)


def _inbox(folder: Path) -> Inbox:
    """It prints each study's folder once."""
    return Inbox(lambda: folder, cache(lambda study: show(str(study))), say)
