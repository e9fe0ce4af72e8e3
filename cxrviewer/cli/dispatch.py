"""The `cxrviewer` command. Only the chosen command's module is imported, to keep start-up short."""

import argparse
import os
import sys
from types import ModuleType

from cxrviewer.cli.console import open_missing_streams, say
from cxrviewer.cli.options import COMMANDS
from cxrviewer.errors import UserError


def main(arguments: list[str] | None = None) -> int:
    """Run a command, or the window if none is named, and return the exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    # Our matrices are tiny, and BLAS threads spinning beside ONNX Runtime's slow both.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    open_missing_streams()
    name = arguments[0] if arguments and arguments[0] in COMMANDS else ""
    try:
        command = _module_of(name)
        parser = argparse.ArgumentParser(f"cxrviewer {name}".strip())
        command.add_options(parser)
        return command.run(parser.parse_args(arguments[1:] if name else arguments))
    except UserError as error:
        say(str(error))
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141


def _module_of(name: str) -> ModuleType:
    """Each has `add_options(parser)` and `run(options)`. The imports are spelled out for the frozen build to find."""
    command: ModuleType
    match name:
        case "analyze":
            from cxrviewer.cli import analyze as command
        case "render":
            from cxrviewer.cli import render as command
        case "models":
            from cxrviewer.cli import models as command
        case "export":
            from cxrviewer.cli import export_options as command
        case "pacs":
            from cxrviewer.cli import pacs as command
        case _:
            from cxrviewer.cli import view as command
    return command
