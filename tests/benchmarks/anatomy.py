"""The outlines and the ratio as the viewer gives them, from the chest's square, on the anatomy model's test films.

python -m tests.benchmarks.anatomy ANATOMY_FOLDER
"""

import csv
import sys
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from cxrviewer.analysis.maps.anatomy import ORGANS
from cxrviewer.analysis.packs.loading import find_pack
from cxrviewer.analysis.pipeline import Analyser
from cxrviewer.imaging import Metadata
from trainer.data.films import split_folder


def dice(outline, size, theirs):
    ImageDraw.Draw(ours := Image.new("1", size)).polygon(outline, 1)
    return 2 * (np.asarray(ours) & theirs).sum() / (np.sum(ours) + theirs.sum())


if __name__ == "__main__":
    folder, analyser, overlaps, errors = Path(sys.argv[1]), Analyser(find_pack("fast")), [], []
    ratios = {row["image"]: row["ctr"] for row in csv.DictReader((folder / "ctr.csv").read_text().splitlines())}
    paths, declined = split_folder(folder / "images", None)["test"], Counter()
    for path in paths:
        film = Image.open(path).convert("L")
        analysis = analyser.analyse(np.asarray(film), Metadata())
        declined[analysis.declined] += 1
        if analysis.ctr:
            mask = np.asarray(Image.open(folder / "masks" / f"{path.stem}.png").resize(film.size, Image.NEAREST))
            overlaps.append([dice(each, film.size, mask == n) for n, each in enumerate(analysis.organs, 1)])
            errors += [analysis.ctr - float(ratios[path.name])] if ratios.get(path.name) else []
    print("Declined:", dict(declined))
    print(f"A ratio for {len(overlaps)} of {len(paths)}. Dice:", *ORGANS, np.mean(overlaps, 0).round(3))
    print(f"On {len(errors)} with the authors' ratio: error {np.abs(errors).mean():.3f}, bias {np.mean(errors):.3f}")
