"""The `cxr-train` command: its arguments, and how failures are reported."""

import argparse
import sys
import tomllib
from pathlib import Path
from typing import Any

from cxrviewer import __version__
from cxrviewer.errors import UserError


def main(arguments: list[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        from trainer import commands

        getattr(commands, {"import": "import_model"}.get(options.command, options.command))(options)
    except ModuleNotFoundError as error:
        print(
            f"cxr-train: This needs {error.name}, of the train extra: run it with uv run --extra train.",
            file=sys.stderr,
        )
        return 1
    except (UserError, OSError) as error:
        print(f"cxr-train: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        advice = {"fit": " Add --resume to continue.", "tune": " The same command continues the search."}
        print(f"cxr-train: Stopped.{advice.get(options.command, '')}", file=sys.stderr)
        return 130
    return 0


def positive_number(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def probability(text: str) -> float:
    if not 0 < float(text) < 1:
        raise argparse.ArgumentTypeError("must lie between 0 and 1")
    return float(text)


def setting(text: str) -> dict[str, Any]:
    """A line of TOML, in which text needs no quotes."""
    key, _, value = text.partition("=")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return tomllib.loads(f"{key} = '''{value.strip()}'''")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="cxr-train", description="Train and evaluate model packs for cxrviewer.")
    parser.add_argument("--version", action="version", version=f"cxr-train {__version__}")
    commands = parser.add_subparsers(required=True, dest="command", metavar="COMMAND")
    commands.add_parser("recipes", help="list the built-in recipes")

    def command(name: str, purpose: str, out: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")
        data = "a data set's folder, or a CSV of paths and labels; given twice, the sets are merged"
        added.add_argument("--data", type=Path, action="append", required=True, metavar="DIR", help=data)
        added.add_argument("--out", type=Path, required=True, metavar="DIR", help=out)
        added.add_argument("--limit", type=positive_number, metavar="N", help="use only N films of each split")
        uncertain = "what CheXpert's uncertain labels count as"
        added.add_argument("--uncertain", choices=("ones", "zeros", "ignore"), help=uncertain)
        added.add_argument(
            "--agreement", type=int, choices=(1, 2, 3), help="VinDr-CXR radiologists needed for a finding"
        )
        return added

    fit = command("fit", "train, calibrate, test and export a pack", "becomes the pack")
    tune = command("tune", "search for the learning rate and the focal loss's settings", "for trials.csv and best.toml")
    evaluate = command("evaluate", "measure a pack or a table of predictions", "for metrics.csv, plots and report.html")
    calibrate = command(
        "calibrate", "refit a pack's probabilities and thresholds to your films", "becomes the new pack"
    )
    ensemble = command("ensemble", "join packs into one that averages them", "becomes the pack")

    for trains in (fit, tune):
        trains.add_argument("recipe", metavar="RECIPE", help="a built-in recipe's name, or a TOML file")
        trains.add_argument("--epochs", type=positive_number, metavar="N", help="in all, shared among the phases")
        trains.add_argument("--from", dest="start", metavar="PACK", help="start from this pack's network and weights")
        teacher = "learn this pack's answers and maps; given several times, their mean"
        trains.add_argument("--teacher", action="append", default=[], metavar="PACK", help=teacher)
        trains.add_argument(
            "--set", type=setting, action="append", default=[], metavar="KEY=VALUE", help="change a key of the recipe"
        )
    for writes_figures in (fit, ensemble):
        writes_figures.add_argument("--against", type=Path, metavar="CSV", help="a peer's predictions, for the card")
    fit.add_argument("--resume", action="store_true", help="continue the run in the output folder")
    tune.add_argument("--trials", type=positive_number, default=15, metavar="N", help="in all (default: 15)")

    evaluate.add_argument("model", metavar="PACK|PREDICTIONS.csv", help="a pack's id or folder, or a CSV")
    evaluate.add_argument("--split", choices=("train", "val", "test", "all"), default="test", help="(default: test)")
    evaluate.add_argument("--against", metavar="PACK|CSV", help="a second model, for a paired comparison")
    evaluate.add_argument("--threshold", type=probability, metavar="P", help="in place of the model's own thresholds")
    calibrate.add_argument("pack", metavar="PACK", help="a pack's id or folder")
    calibrate.add_argument("--id", help="the new pack's id (default: the old one with -local)")
    ensemble.add_argument("packs", nargs="+", metavar="PACK", help="a pack's id or folder")
    ensemble.add_argument("--id", default="ensemble", help="the new pack's id (default: ensemble)")
    ensemble.add_argument("--description", default="The average of several models", help="for its card")
    ensemble.add_argument("--smooth-maps", action="store_true", help="blur the maps a little, but not the scores")
    leave_out = "a backbone of a pack that has several"
    ensemble.add_argument("--leave-out", action="append", default=[], metavar="BACKBONE", help=leave_out)
    imports = command("import", "make a pack of another's classifier, calibrated on your films", "becomes the pack")
    imports.add_argument("file", type=Path, metavar="FILE", help="the weights: .safetensors, .pt or .pth")
    imports.add_argument("--network", required=True, metavar="NAME", help="torchxrayvision, or a timm name")
    imports.add_argument("--labels", metavar="A,B,...", help="its outputs in their order; a blank skips one")
    imports.add_argument("--size", type=positive_number, metavar="PIXELS", help="the side of its input")
    for name in ("--mean", "--deviation"):
        imports.add_argument(name, type=float, nargs="+", help="of each input channel, where white is 1")
    imports.add_argument("--preprocessing", choices=("whole-film-square", "centre-square"))
    imports.add_argument("--id", help="the pack's id (default: the file's name)")
    return parser
