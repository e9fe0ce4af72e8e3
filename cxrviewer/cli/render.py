"""`cxrviewer render`. The models are imported only when it runs."""

import argparse
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from cxrviewer.analysis.maps.methods import METHODS, OWN_METHOD
from cxrviewer.analysis.packs.loading import find_pack
from cxrviewer.cli.console import say
from cxrviewer.cli.options import add_model_options
from cxrviewer.errors import UserError
from cxrviewer.files import write_whole

if TYPE_CHECKING:
    from PIL.Image import Image


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.description = "Save an image's default rendering."
    add_model_options(parser)
    parser.add_argument("path", type=Path, metavar="PATH")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.png")
    parser.add_argument("--overlay", metavar="FINDING", help="lay this finding's heatmap over it")
    parser.add_argument("--method", choices=METHODS, default=OWN_METHOD, help="all but the first need the gpu extra")


def run(options: argparse.Namespace) -> int:
    from PIL.Image import fromarray

    from cxrviewer.exchange.png import is_replaceable, png_bytes
    from cxrviewer.imaging import Location, UnreadableImage, read_radiograph

    try:
        is_plain = options.overlay is None
        picture = fromarray(read_radiograph(Location(options.path)).render()) if is_plain else _with_heatmap(options)
    except UnreadableImage as error:
        raise UserError(f"{options.path}: {error}") from error
    if options.out.exists() and (options.out.samefile(options.path) or not is_replaceable(options.out)):
        raise UserError(f"{options.out} already exists and may be a film. Choose another name.")
    write_whole(options.out, png_bytes(picture), overwrite=True)
    return 0


def _with_heatmap(options: argparse.Namespace) -> Image:
    from cxrviewer.analysis import overlay, phrases
    from cxrviewer.analysis.batch import analyse_file
    from cxrviewer.analysis.pipeline import Analyser
    from cxrviewer.imaging import Location

    pack = find_pack(options.model)
    labels = {label.casefold(): label for label in pack.card.labels}
    if (label := labels.get(options.overlay.replace(" ", "_").casefold())) is None:
        raise UserError(f"There is no finding {options.overlay}. Choose from {', '.join(labels.values())}.")
    analyser = Analyser(pack)
    _, rendering, analysis = analyse_file(analyser, Location(options.path), options.force)
    if (finding := analysis.finding(label)) is None:
        raise UserError(f"{analysis.declined} Add --force to analyse it anyway.")
    say(" ".join([f"{finding.name}: {finding.percent}, {finding.band}.", *phrases.cautions(analysis)]))
    if options.method != OWN_METHOD:
        with closing(analyser.device):
            finding = analyser.explain(rendering, finding, options.method)
    return overlay.blend(rendering, finding)
