"""`cxrviewer render`. The models are imported only when it runs."""

import argparse
from contextlib import closing
from pathlib import Path

from cxrviewer.analysis.maps.methods import METHODS, OWN_METHOD
from cxrviewer.analysis.packs.loading import ModelError, find_pack
from cxrviewer.cli.console import say
from cxrviewer.cli.options import add_model_options
from cxrviewer.errors import UserError
from cxrviewer.files import write_whole


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.description = "Save an image's default rendering."
    add_model_options(parser)
    parser.add_argument("path", type=Path, metavar="PATH")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.png")
    parser.add_argument("--overlay", metavar="FINDING", help="lay this finding's heatmap over it")
    parser.add_argument("--method", choices=METHODS, default=OWN_METHOD, help="all but the first need the gpu extra")


def run(options: argparse.Namespace) -> int:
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
        say(" ".join([f"{finding.name}: {finding.percent}, {finding.band}.", *phrases.cautions(analysis)]))
        if options.method != OWN_METHOD:
            with closing(analyser.device):
                finding = analyser.explain(rendering, finding, options.method)
        picture = overlay.blend(rendering, finding)
    write_whole(options.out, png_bytes(picture), overwrite=True)
    return 0
