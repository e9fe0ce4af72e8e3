"""The options of `cxrviewer export`."""

import argparse
from pathlib import Path

from cxrviewer.cli.options import PATHS_HELP, add_report_options


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.description = "Write a report of each study, or a table."
    add_report_options(parser)
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help=f"{PATHS_HELP}; none for a session's CSV")
    parser.add_argument("--as", dest="kind", required=True, choices=("pdf", "epdf", "sr", "sc", "gsps", "text", "csv"))
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--no-identity", dest="identity", action="store_false", help="leave the patient's identity out")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier exports of the same name")


def run(options: argparse.Namespace) -> int:
    from cxrviewer.cli.export import export

    return export(options)
