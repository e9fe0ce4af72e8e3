"""`cxrviewer export`, and the reports that `cxrviewer pacs send` shares with it."""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from cxrviewer.analysis.batch import Batch, ahead, share_cores
from cxrviewer.analysis.packs.loading import find_pack
from cxrviewer.analysis.pipeline import Analyser
from cxrviewer.analysis.results import Analysis
from cxrviewer.analysis.runtimes.devices import Device
from cxrviewer.cli.console import say, show
from cxrviewer.cli.formats import as_csv
from cxrviewer.errors import UserError
from cxrviewer.exchange import exporting
from cxrviewer.exchange.report import wording
from cxrviewer.exchange.report.content import Report
from cxrviewer.exchange.report.study_reports import load_reports
from cxrviewer.exchange.spreadsheet import csv_file
from cxrviewer.imaging import Location, UnreadableImage
from cxrviewer.review.cached_analyser import CachedAnalyser
from cxrviewer.review.listing import load_studies
from cxrviewer.review.reads.templates import ReportingSettings
from cxrviewer.review.rendered_film import Picture
from cxrviewer.review.storage.database import Database
from cxrviewer.review.storage.store import Session, Store, default_path
from cxrviewer.review.worklist import Film, Study


def export(options: argparse.Namespace) -> int:
    if options.kind == "csv" and bool(options.paths) == bool(options.session):
        raise UserError("A CSV is made either of films or of a session: give PATH or --session.")
    if options.kind == "csv":
        return _export_table(options)
    if not options.paths:
        raise UserError("Name the files or folders to export.")
    if not options.identity:
        say(wording.WHAT_GOES)

    def write(report: Report) -> None:
        for path in exporting.export(report, [options.kind], options.out, options.overwrite):
            show(str(path))

    return for_each_report(options, write, options.identity)


def for_each_report(options: argparse.Namespace, use: Callable[[Report], None], identity: bool = True) -> int:
    """A file that fails is reported and the rest go on. The exit status is 1 if any failed or none was used."""
    studies, letterhead = _studies_and_letterhead(options)
    workers, threads = share_cores(options.paths)
    analyser = Analyser(find_pack(options.model), threads=threads)

    def analyse(film: Film, picture: Picture) -> Analysis:
        return analyser.analyse(picture.rendering, picture.radiograph.metadata, options.force)

    def prepare(study: Study) -> list[Report]:
        reports = load_reports(study, letterhead, analyse, options.appendix) if not study.failed else []
        return [replace(report, identity=identity) for report in reports]

    used = failed = False
    for study, prepared in ahead(prepare, studies, workers):
        errors = [f"{film.location}: {film.error}" for film in study.films if film.error]
        with _noting_errors(study.films[0].location, errors):
            for report in prepared.result():
                location = report.images[0].picture.radiograph.location
                if report.analysis and not report.analysis.findings:
                    say(f"{location}: {report.analysis.declined} Add --force to export it anyway.")
                    continue
                with _noting_errors(location, errors):
                    use(report)
                    used = True
        for message in errors:
            say(message)
        failed |= bool(errors)
    return int(failed or not used)


@contextmanager
def open_store() -> Iterator[Store]:
    with closing(Database(default_path())) as database:
        yield Store(database)


@contextmanager
def _noting_errors(location: Location, errors: list[str]) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        errors.append(f"{location}: {_advice(error)}")


def _studies_and_letterhead(options: argparse.Namespace) -> tuple[list[Study], str]:
    if options.session:
        with open_store() as store:
            studies, passed_over = load_studies(options.paths, store, _session(store, options.session))
            letterhead = ReportingSettings.among(store.preferences()).letterhead
    else:
        (studies, passed_over), letterhead = load_studies(options.paths), ""
    for reason, count in Counter(each.reason for each in passed_over).items():
        say(f"passed over {count}: {reason}")
    return studies, letterhead


def _export_table(options: argparse.Namespace) -> int:
    errors: list[str] = []
    if options.session:
        write = partial(exporting.export_session, options.session, _session_studies(options), options.identity)
    else:
        pack = find_pack(options.model)
        results = list(Batch(options.paths, pack, Device()).results(options.force))
        errors = [f"{result.location}: {result.error}" for result in results if result.error]
        if not options.identity:  # files and folders are often named after patients
            results = [replace(each, location=Location(Path(f"film-{row}"))) for row, each in enumerate(results, 1)]
        write = partial(exporting.write_files, {"results.csv": csv_file(as_csv(results, pack.card.labels))})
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
        studies, _ = load_studies([path for path in session.sources if path.exists()], store, session, missing=True)
        analyser = CachedAnalyser(options.model, store.database, session.id, Device())
        for film in (film for study in studies for film in study.films if not film.error):
            try:
                film.summary = analyser.summarise(film)
            except UnreadableImage as error:
                film.error = str(error)
    return studies


def _session(store: Store, name: str) -> Session:
    sessions = {session.name: session for session in store.sessions()}
    if name not in sessions:
        raise UserError(f"There is no session called {name}. The sessions are: {', '.join(sessions) or 'none'}.")
    return sessions[name]


def _advice(error: Exception) -> str:
    return f"{error} Add --overwrite to replace it." if isinstance(error, exporting.AlreadyThere) else str(error)
