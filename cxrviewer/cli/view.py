"""`cxrviewer [PATH...]`, which opens the window."""

import argparse
import os
import sys
from pathlib import Path

from cxrviewer import INTENDED_USE, __version__
from cxrviewer.cli.options import COMMANDS, PATHS_HELP
from cxrviewer.errors import UserError


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.description = f"Open chest radiographs with an offline second opinion. {INTENDED_USE}."
    parser.epilog = f"Without a window: cxrviewer {{{','.join(COMMANDS)}}} --help"
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help=PATHS_HELP)
    parser.add_argument("--version", action="version", version=f"cxrviewer {__version__}")


def run(options: argparse.Namespace) -> int:
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise UserError("there is no display for the window. `cxrviewer analyze PATH` needs none.")
    from cxrviewer.ui import application

    return application.run(options.paths)
