"""`cxrviewer export`, and the reports that `cxrviewer pacs send` shares with it."""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from cxrviewer.analysis.batch import Batch, ahead, share_cores
from cxrviewer.analysis.packs.loading import ModelError, find_pack
from cxrviewer.analysis.pipeline import Analyser
from cxrviewer.analysis.runtimes.devices import Device
from cxrviewer.cli.console import printable
from cxrviewer.errors import UserError
from cxrviewer.exchange import exporting
from cxrviewer.exchange.report import wording
from cxrviewer.exchange.report.content import Report
from cxrviewer.exchange.tables import batch_csv
from cxrviewer.imaging import PassedOver, UnreadableImage
from cxrviewer.review.cached_analyser import CachedAnalyser
from cxrviewer.review.listing import list_films
from cxrviewer.review.reads.read import ReviewError
from cxrviewer.review.rendered_film import open_picture
from cxrviewer.review.storage.database import Database
from cxrviewer.review.storage.store import Session, Store, default_path
from cxrviewer.review.worklist import Film, Study


def export(options: argparse.Namespace) -> int:
    if options.kind == "csv" and bool(options.paths) == bool(options.session):
        raise UserError("A CSV is made either of films or of a session: give PATH or --session.")
    if options.kind != "csv" and not options.paths:
        raise UserError("Name the files or folders to export.")
    if not options.identity:
        say(wording.WHAT_STAYS)
    if options.kind == "csv":
        return _export_table(options)

    def write(report: Report) -> None:
        for path in exporting.export(report, [options.kind], options.out, options.overwrite):
            show(str(path))

    return for_each_report(options, write, options.identity)


def for_each_report(options: argparse.Namespace, use: Callable[[Report], None], identity: bool = True) -> int:
    """A film that fails is reported and the rest go on. The exit status is 1 if any failed or none was used."""
    studies: dict[str, Study] = {}
    blind = False
    if options.session:
        with open_store() as store:
            session = _session(store, options.session)
            studies, blind = _read_studies(store, session), session.blind
    workers, threads = share_cores(options.paths)
    analyser = Analyser(find_pack(options.model), threads=threads)
    passed_over: Counter[str] = Counter()

    def films() -> Iterator[tuple[Study, Film]]:
        for entry in list_films(options.paths):
            if isinstance(entry, PassedOver):
                passed_over[entry.reason] += 1
            else:
                yield studies.get(entry[0]) or Study(entry[0], [], blind), entry[1]

    def prepare(entry: tuple[Study, Film]) -> Report:
        study, film = entry
        if film.error:
            raise UnreadableImage(film.error)
        picture = open_picture(film, for_screen=False)
        metadata = picture.radiograph.metadata
        analysis = None if study.concealed else analyser.analyse(picture.rendering, metadata, options.force)
        return Report(picture, analysis, study.read, identity)

    used = failed = False
    for (study, film), prepared in ahead(prepare, films(), workers):
        try:
            report = prepared.result()
            if report.analysis and not report.analysis.findings and study.read.state == "unread":
                say(f"{film.location}: {report.analysis.declined} Add --force to export it anyway.")
                continue
            use(report)
            used = True
        except (UnreadableImage, ModelError, UserError) as error:
            say(f"{film.location}: {_advice(error)}")
            failed = True
    for reason, count in passed_over.items():
        say(f"passed over {count}: {reason}")
    return int(failed or not used)


def _export_table(options: argparse.Namespace) -> int:
    errors: list[str] = []
    if options.session:
        write = partial(exporting.export_session, options.session, _session_studies(options), options.identity)
    else:
        pack = find_pack(options.model)
        results = list(Batch(options.paths, pack, Device()).results(options.force))
        errors = [f"{result.location}: {result.error}" for result in results if result.error]
        table = batch_csv(results, pack.card.labels, options.identity)
        write = partial(exporting.write_files, {"results.csv": table})
    try:
        (path,) = write(options.out, options.overwrite)
    except UserError as error:
        raise UserError(_advice(error)) from error
    show(str(path))
    for message in errors:
        say(message)
    return int(bool(errors))


def _session_studies(options: argparse.Namespace) -> list[Study]:
    """What the window would list: the studies at the session's sources, and every one that has a read."""
    with open_store() as store:
        session = _session(store, options.session)
        studies = _read_studies(store, session)
        engine = CachedAnalyser(options.model, store.database, session.id, Device())
        for entry in list_films([path for path in session.sources if path.exists()]):
            if not isinstance(entry, PassedOver):
                key, film = entry
                studies.setdefault(key, Study(key, [], session.blind)).add(film)
                try:
                    film.summary = None if film.error else engine.summarise(film)
                except UnreadableImage as error:
                    film.error = str(error)
    return list(studies.values())


def _session(store: Store, name: str) -> Session:
    sessions = {session.name: session for session in store.sessions()}
    if name not in sessions:
        raise UserError(f"There is no session called {name}. The sessions are: {', '.join(sessions) or 'none'}.")
    return sessions[name]


def _read_studies(store: Store, session: Session) -> dict[str, Study]:
    return {key: Study(key, [], session.blind, read, label) for key, (label, read) in store.reads(session.id).items()}


def _advice(error: Exception) -> str:
    return f"{error} Add --overwrite to replace it." if isinstance(error, exporting.AlreadyThere) else str(error)


@contextmanager
def open_store() -> Iterator[Store]:
    try:
        database = Database(default_path())
        try:
            yield Store(database)
        finally:
            database.close()
    except ReviewError as error:
        raise UserError(str(error)) from error


def show(*columns: str) -> None:
    sys.stdout.buffer.write("\t".join(map(printable, columns)).encode() + b"\n")
    sys.stdout.buffer.flush()


def say(message: str) -> None:
    print(f"cxrviewer: {printable(message)}", file=sys.stderr)
