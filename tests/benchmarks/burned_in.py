"""How much made-up identity Tesseract still reads after the blackout, and how often a clean film's lungs are touched.

python -m tests.benchmarks.burned_in ../shared/data/nih [--films 150] [--clean 1000] [--list test_list.txt]
"""

import argparse
import random
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from cxrviewer.analysis.burned_in import blacked_out, find_text
from cxrviewer.analysis.packs.loading import find_pack
from cxrviewer.analysis.pipeline import Analyser
from cxrviewer.imaging import Metadata
from tests.exchange.lettering import FONTS, lettered, recovered


def measure_leaks(paths):
    chance, counts = random.Random(0), np.zeros(3, int)
    for path in paths:
        side = chance.choice((768, 1024, 2048))
        film = Image.open(path).convert("L").resize((side, side), Image.Resampling.BICUBIC)
        greys, secrets = lettered(film, chance)
        counts += (
            len(secrets),
            len(recovered(greys, secrets)),
            len(recovered(blacked_out(greys, find_text(greys)), secrets)),
        )
    print(f"{len(paths)} films, {len(FONTS)} fonts that were not trained on, {counts[0]} names and IDs")
    print(f"  Tesseract reads {counts[1]} before the blackout and {counts[2]} after it")


def measure_clean(paths):
    analyser, outlined, touched = Analyser(find_pack("fast"), threads=1), 0, []
    for path in paths:
        greys = np.asarray(Image.open(path).convert("L"))
        lungs = Image.new("L", greys.shape[::-1])
        for outline in analyser.analyse(greys, Metadata()).organs[:2]:
            ImageDraw.Draw(lungs).polygon(outline, 255)
        outlined += bool(lungs.getbbox())
        if (blacked_out(np.asarray(lungs), find_text(greys)) != lungs).any():
            touched.append(path.name)
    print(f"Of {len(paths)} films as they are, {outlined} had their lungs outlined")
    print(f"  a box touches the lungs on {len(touched)}: {' '.join(touched)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--films", type=int, default=150)
    parser.add_argument("--clean", type=int, default=1000)
    parser.add_argument("--list", default="test_list.txt")
    options = parser.parse_args()
    names = (options.folder / options.list).read_text().split()
    random.Random(0).shuffle(names)
    paths = [(options.folder / "images" / name).with_suffix(".jpg") for name in names]
    measure_leaks(paths[: options.films])
    measure_clean(paths[: options.clean] + sorted((options.folder / "originals").iterdir()))


if __name__ == "__main__":
    main()
