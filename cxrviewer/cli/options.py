"""The commands' names, and the options that several of them take."""

import argparse

from cxrviewer.analysis.packs.loading import DEFAULT_PACK

COMMANDS = ("analyze", "render", "models", "export", "pacs")
PATHS_HELP = "files, folders, a DICOMDIR or a ZIP"


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default=DEFAULT_PACK, metavar="ID", help="a bundled pack's id, or a pack's folder")
    parser.add_argument("--force", action="store_true", help="analyse images that would be declined")


def add_report_options(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    parser.add_argument("--session", metavar="NAME", help="include this session's reads")
    parser.add_argument("--appendix", action="store_true", help="add the model's flags to a read")
