"""The `cxr-train` command."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from cxrviewer import __version__
from cxrviewer.analysis.cards import describe
from trainer.errors import TrainingError
from trainer.recipe import built_in_recipes, load_recipe


def main(arguments: list[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        options.run(options)
    except (TrainingError, OSError) as error:
        print(f"cxr-train: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("cxr-train: stopped. Add --resume to continue.", file=sys.stderr)
        return 130
    return 0


def _recipes(options: argparse.Namespace) -> None:
    for name in built_in_recipes():
        print(f"{name:10} {load_recipe(name).description}")


def _fit(options: argparse.Namespace) -> None:
    recipe = load_recipe(options.recipe)
    try:
        from trainer.fit import fit
    except ModuleNotFoundError as error:
        raise TrainingError(f'Training needs {error.name}, of the train extra: run pip install ".[train]".') from error
    recipe = replace(recipe, epochs=options.epochs or recipe.epochs)
    print(describe(fit(recipe, options.data, options.out, options.limit, options.resume)))


def positive_number(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="cxr-train", description="Train model packs for cxrviewer.")
    parser.add_argument("--version", action="version", version=f"cxr-train {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    commands.add_parser("recipes", help="list the built-in recipes").set_defaults(run=_recipes)
    fit = commands.add_parser("fit", help="train, calibrate, test and export a pack")
    fit.set_defaults(run=_fit)
    fit.add_argument("recipe", metavar="RECIPE", help="a built-in recipe's name, or a TOML file")
    fit.add_argument(
        "--data", type=Path, required=True, metavar="DIR", help="a data set's folder, or a CSV of paths and labels"
    )
    fit.add_argument("--out", type=Path, required=True, metavar="DIR", help="becomes the pack")
    fit.add_argument("--epochs", type=positive_number, metavar="N", help="in place of the recipe's number")
    fit.add_argument("--limit", type=positive_number, metavar="N", help="use only N films of each split")
    fit.add_argument("--resume", action="store_true", help="continue the run in the output folder")
    return parser
