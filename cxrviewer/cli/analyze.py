"""`cxrviewer analyze`. The models are imported only when it runs."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from cxrviewer.analysis.packs.loading import find_pack
from cxrviewer.cli.console import say, write
from cxrviewer.cli.options import PATHS_HELP, add_model_options

if TYPE_CHECKING:
    from cxrviewer.analysis.batch import Batch, Result

# The CPU is done with fewer before torch has started.
FEWEST_FILMS_FOR_A_GPU = 50


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.description = "Print each image's findings."
    add_model_options(parser)
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help=PATHS_HELP)
    parser.add_argument("--format", choices=("table", "jsonl", "csv"), default="table")
    parser.add_argument("--device", choices=("auto", "cpu", "cuda", "mps"), default="auto")


def run(options: argparse.Namespace) -> int:
    from cxrviewer.analysis.batch import Batch
    from cxrviewer.analysis.runtimes.devices import Device

    pack = find_pack(options.model)
    with closing(Device(say)) as device:
        batch = Batch(options.paths, pack, device)
        if options.device in ("cuda", "mps"):
            device.require(options.device)
        elif options.device == "auto" and len(batch.films) >= FEWEST_FILMS_FOR_A_GPU:
            device.look_for_gpu()
        return _print_results(batch, pack.card.labels, options)


def _print_results(batch: Batch, labels: list[str], options: argparse.Namespace) -> int:
    from cxrviewer.cli.formats import FORMATS

    failures = 0

    def counting(results: Iterable[Result]) -> Iterator[Result]:
        nonlocal failures
        for result in results:
            failures += result.error is not None
            yield result

    results, emit = counting(batch.results(options.force)), write
    if len(batch.films) > 1 or any(path.is_dir() for path in options.paths):
        from tqdm import tqdm

        results = iter(
            tqdm(results, total=len(batch.films), unit="film", mininterval=0.2 if sys.stderr.isatty() else 10)
        )
        if sys.stdout.isatty():
            emit = tqdm.external_write_mode()(write)
    for text in FORMATS[options.format](results, labels):
        emit(text)
    for reason, count in Counter(outcome.reason for outcome in batch.passed_over).items():
        say(f"passed over {count}: {reason}")
    return int(failures > 0)
