"""`cxrviewer models`."""

import argparse
from pathlib import Path

from cxrviewer.analysis.packs.loading import ModelError, open_pack, pack_folders
from cxrviewer.cli.console import say, write


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.description = "List the model packs and their figures."
    parser.add_argument("folders", nargs="*", type=Path, metavar="DIR", help="a further pack, or a folder of packs")


def run(options: argparse.Namespace) -> int:
    from cxrviewer.analysis.packs.card_text import describe

    status = 0
    for folder in pack_folders(options.folders):
        try:
            pack = open_pack(folder)
            pack.verify()
            write(describe(pack) + "\n\n")
        except ModelError as error:
            say(str(error))
            status = 1
    return status
