"""The `cxrviewer` command. Each command imports what it needs when it runs, to keep start-up short."""

import argparse
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from cxrviewer import INTENDED_USE, __version__
from cxrviewer.analysis.maps.methods import METHODS, OWN_METHOD
from cxrviewer.analysis.packs.loading import DEFAULT_PACK, ModelError, find_pack, open_pack, pack_folders
from cxrviewer.cli.options import add_commands
from cxrviewer.errors import UserError
from cxrviewer.files import write_whole

if TYPE_CHECKING:
    from cxrviewer.analysis.batch import Batch, Result

COMMANDS = ("analyze", "render", "models", "export", "pacs")
# The CPU is done with fewer before torch has started.
FEWEST_FILMS_FOR_A_GPU = 50


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    # Our matrices are tiny, and BLAS threads spinning beside ONNX Runtime's slow both.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    is_command = bool(arguments) and arguments[0] in COMMANDS
    options = (_command_parser() if is_command else _window_parser()).parse_args(arguments)
    try:
        return options.run(options)
    except UserError as error:
        _say(str(error))
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141


def _say(message: str) -> None:
    from cxrviewer.cli.formats import printable

    print(f"cxrviewer: {printable(message)}", file=sys.stderr)


def _window(options: argparse.Namespace) -> int:
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        _say("there is no display for the window. `cxrviewer analyze PATH` needs none.")
        return 1
    from cxrviewer.ui.application import run

    return run(options.paths)


def _analyze(options: argparse.Namespace) -> int:
    from cxrviewer.analysis.batch import Batch
    from cxrviewer.analysis.runtimes.devices import Device

    pack = find_pack(options.model)
    with closing(Device(_say)) as device:
        batch = Batch(options.paths, pack, device)
        if options.device in ("cuda", "mps"):
            device.require(options.device)
        elif options.device == "auto" and len(batch.films) >= FEWEST_FILMS_FOR_A_GPU:
            device.look_for_gpu()
        return _print_results(batch, pack.card.labels, options)


def _print_results(batch: Batch, labels: list[str], options: argparse.Namespace) -> int:
    from collections import Counter

    from cxrviewer.cli.formats import FORMATS

    failures = 0

    def counting(results: Iterable[Result]) -> Iterator[Result]:
        nonlocal failures
        for result in results:
            failures += result.error is not None
            yield result

    results, write = counting(batch.results(options.force)), _write
    if len(batch.films) > 1 or any(path.is_dir() for path in options.paths):
        from tqdm import tqdm

        results = iter(
            tqdm(results, total=len(batch.films), unit="film", mininterval=0.2 if sys.stderr.isatty() else 10)
        )
        if sys.stdout.isatty():
            write = tqdm.external_write_mode()(_write)
    for text in FORMATS[options.format](results, labels):
        write(text)
    for reason, count in Counter(outcome.reason for outcome in batch.passed_over).items():
        _say(f"passed over {count}: {reason}")
    return int(failures > 0)


def _write(text: str) -> None:
    sys.stdout.buffer.write(text.encode("utf-8", "backslashreplace"))
    sys.stdout.buffer.flush()


def _render(options: argparse.Namespace) -> int:
    from PIL import Image

    from cxrviewer.analysis import phrases
    from cxrviewer.analysis.maps import overlay
    from cxrviewer.analysis.pipeline import Analyser
    from cxrviewer.exchange.png import is_replaceable, png_bytes
    from cxrviewer.imaging import Location, UnreadableImage, read_radiograph

    try:
        radiograph = read_radiograph(Location(options.path))
    except UnreadableImage as error:
        raise UserError(f"{options.path}: {error}") from error
    if options.out.exists() and (options.out.samefile(options.path) or not is_replaceable(options.out)):
        raise UserError(f"{options.out} already exists and may be a film. Choose another name.")
    rendering = radiograph.render()
    picture = Image.fromarray(rendering)
    if options.overlay is not None:
        pack = find_pack(options.model)
        labels = {label.casefold(): label for label in pack.card.labels}
        label = labels.get(options.overlay.replace(" ", "_").casefold(), "")
        if not label:
            raise ModelError(f"There is no finding {options.overlay}. Choose from {', '.join(labels.values())}.")
        analyser = Analyser(pack)
        analysis = analyser.analyse(rendering, radiograph.metadata, options.force)
        finding = analysis.finding(label)
        if finding is None:
            raise ModelError(f"{analysis.declined} Add --force to analyse it anyway.")
        _say(" ".join([f"{finding.name}: {finding.percent}, {finding.band}.", *phrases.cautions(analysis)]))
        if options.method != OWN_METHOD:
            with closing(analyser.device):
                finding = analyser.explain(rendering, finding, options.method)
        picture = overlay.blend(rendering, finding)
    write_whole(options.out, png_bytes(picture), overwrite=True)
    return 0


def _models(options: argparse.Namespace) -> int:
    from cxrviewer.analysis.packs.card_text import describe

    status = 0
    for folder in pack_folders(options.folders):
        try:
            pack = open_pack(folder)
            pack.verify()
            _write(describe(pack) + "\n\n")
        except ModelError as error:
            _say(str(error))
            status = 1
    return status


def _window_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="cxrviewer",
        description=f"Open chest radiographs with an offline second opinion. {INTENDED_USE}.",
        epilog=f"Without a window: cxrviewer {{{','.join(COMMANDS)}}} --help",
    )
    parser.set_defaults(run=_window)
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="files, folders, a DICOMDIR or a ZIP")
    parser.add_argument("--version", action="version", version=f"cxrviewer {__version__}")
    return parser


def _command_parser() -> argparse.ArgumentParser:
    model = argparse.ArgumentParser(add_help=False)
    model.add_argument("--model", default=DEFAULT_PACK, metavar="ID", help="a bundled pack's id, or a pack's folder")
    model.add_argument("--force", action="store_true", help="analyse images that would be declined")
    parser = argparse.ArgumentParser(prog="cxrviewer")
    commands = parser.add_subparsers(required=True)

    analyze = commands.add_parser("analyze", parents=[model], description="Print each image's findings.")
    analyze.set_defaults(run=_analyze)
    analyze.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="files, folders, a DICOMDIR or a ZIP")
    analyze.add_argument("--format", choices=("table", "jsonl", "csv"), default="table")
    analyze.add_argument("--device", choices=("auto", "cpu", "cuda", "mps"), default="auto")

    render = commands.add_parser("render", parents=[model], description="Save an image's default rendering.")
    render.set_defaults(run=_render)
    render.add_argument("path", type=Path, metavar="PATH")
    render.add_argument("--out", type=Path, required=True, metavar="FILE.png")
    render.add_argument("--overlay", metavar="FINDING", help="lay this finding's heatmap over it")
    render.add_argument("--method", choices=METHODS, default=OWN_METHOD, help="all but the first need the gpu extra")

    models = commands.add_parser("models", description="List the model packs and their figures.")
    models.set_defaults(run=_models)
    models.add_argument("folders", nargs="*", type=Path, metavar="DIR", help="a further pack, or a folder of packs")
    add_commands(commands, model)
    return parser
