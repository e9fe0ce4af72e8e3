"""`cxrviewer pacs`. It shares its settings with the window, through the review store."""

import argparse
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

from cxrviewer.cli.console import say, show
from cxrviewer.cli.export import for_each_report, open_store
from cxrviewer.exchange.archives.association import Association
from cxrviewer.exchange.archives.inbox import Inbox
from cxrviewer.exchange.archives.query import COLUMNS, Matches, Query, columns, find, find_priors
from cxrviewer.exchange.archives.receiver import Receiver
from cxrviewer.exchange.archives.retrieve import retrieve
from cxrviewer.exchange.archives.settings import Node, PacsError, Settings, known_fields
from cxrviewer.exchange.exporting import DICOM_KINDS
from cxrviewer.imaging import Location, UnreadableImage, read_radiograph


def run(options: argparse.Namespace) -> int:
    with open_store() as store:
        settings = Settings.among(store.preferences())
        if options.action in _CHANGES:
            store.prefer(**_CHANGES[options.action](settings, options).as_preference())
            return 0
    if options.action == "show":
        return _show(settings)
    if options.action == "receive":
        return _receive(settings, options.out)
    return _ERRANDS[options.action](Association(settings, settings.node(options.node)), options)


def _add(settings: Settings, options: argparse.Namespace) -> Settings:
    return settings.with_node(Node(**known_fields(Node, vars(options))))


def _remove(settings: Settings, options: argparse.Namespace) -> Settings:
    return settings.without(settings.node(options.name).name)


def _set(settings: Settings, options: argparse.Namespace) -> Settings:
    changes = known_fields(Settings, vars(options))
    for name in filter(changes.get, ("authority", "certificate", "key")):
        changes[name] = str(Path(changes[name]).absolute())
    return replace(settings, **changes)


def _show(settings: Settings) -> int:
    for name, value in asdict(settings).items():
        if name != "nodes":
            show(name, str(value))
    for node in settings.nodes:
        way = f"C-{node.retrieve.upper()}"
        show("node", node.name, f"{node.title} at {node.host}, port {node.port}", way, "TLS" if node.tls else "no TLS")
    return 0


def _receive(settings: Settings, folder: Path) -> int:
    with closing(Receiver(settings, _inbox(folder))):
        say(f"receiving as {settings.title} on {settings.address}, port {settings.port}. Press Ctrl+C to stop.")
        while True:
            time.sleep(1)


def _echo(link: Association, options: argparse.Namespace) -> int:
    link.echo()
    show(f"{link.node.name} answers.")
    return 0


def _query(link: Association, options: argparse.Namespace) -> int:
    matches = find(link, _query_of(options))
    show(*COLUMNS, "Study UID")
    for study in matches.studies:
        show(*columns(study), study.study_uid)
    _remark(matches)
    return 0


def _retrieve(link: Association, options: argparse.Namespace) -> int:
    query = _query_of(options)
    if bool(options.studies) == (query != Query()):
        raise PacsError("Either name the studies by UID, or give a patient, date or modality to match.")
    return _fetch(link, options.studies or _uids(find(link, query)), options.out)


def _priors(link: Association, options: argparse.Namespace) -> int:
    try:
        film = read_radiograph(Location(options.path))
    except UnreadableImage as error:
        raise PacsError(f"{options.path}: {error}") from error
    return _fetch(link, _uids(find_priors(link, film.metadata)), options.out)


def _send(link: Association, options: argparse.Namespace) -> int:
    from cxrviewer.exchange.archives.send import send  # highdicom is slow to import

    kinds = options.kinds or list(DICOM_KINDS)
    return for_each_report(
        options, lambda report: show(str(report.picture.radiograph.location), send(link, report, kinds))
    )


def _query_of(options: argparse.Namespace) -> Query:
    return Query(options.name.strip(), options.id.strip(), options.since, options.until, tuple(options.modality))


def _remark(matches: Matches) -> None:
    for remark in filter(None, ["" if matches.studies else "No study matches.", matches.remark]):
        say(remark)


def _uids(matches: Matches) -> list[str]:
    _remark(matches)
    return [study.study_uid for study in matches.studies]


def _fetch(link: Association, studies: Sequence[str], folder: Path) -> int:
    if studies:
        retrieve(link, studies, _inbox(folder))
    return 0


def _inbox(folder: Path) -> Inbox:
    """It prints each study's folder once."""
    return Inbox(lambda: folder, cache(lambda study: show(str(study))), say)


_CHANGES: dict[str, Callable[[Settings, argparse.Namespace], Settings]] = {"add": _add, "remove": _remove, "set": _set}
_ERRANDS: dict[str, Callable[[Association, argparse.Namespace], int]] = {
    "echo": _echo,
    "query": _query,
    "retrieve": _retrieve,
    "priors": _priors,
    "send": _send,
}
