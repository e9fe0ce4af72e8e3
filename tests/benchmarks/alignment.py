"""How well a prior's lungs overlap the current film's, before and after aligning, on NIH patients with two PA films.

python -m tests.benchmarks.alignment ../shared/data/nih [PAIRS]

The outlines that are scored are the ones that were fitted. So the likeness of the two films' fine detail, mostly ribs,
is given too: the fit never sees it.
"""

import csv
import gzip
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from cxrviewer.analysis.packs.loading import DEFAULT_PACK, find_pack
from cxrviewer.analysis.pipeline import Analyser
from cxrviewer.imaging import Location, read_radiograph
from cxrviewer.review.alignment import align, dice, fit_lungs


def pairs_in(folder):
    """The first two PA films of each patient of the validation and test lists."""
    listed = {name for part in ("val", "test") for name in (folder / f"{part}_list.txt").read_text().split()}
    films = defaultdict(list)
    with gzip.open(folder / "Data_Entry_2017_v2020.csv.gz", "rt") as table:
        for row in csv.DictReader(table):
            if row["Image Index"] in listed and row["View Position"] == "PA":
                films[row["Patient ID"]].append((folder / "images" / row["Image Index"]).with_suffix(".jpg"))
    return [sorted(paths)[:2] for paths in films.values() if len(paths) > 1]


def likeness(prior, current, matrix, lungs):
    """The correlation of the two films' fine detail, in the box around the lungs."""
    back = np.linalg.inv(matrix)[:, :2].T.ravel().tolist()
    warped = Image.fromarray(prior).transform(current.shape[::-1], Image.AFFINE, back, Image.BILINEAR)
    points = np.concatenate(lungs).astype(int)
    (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
    details = [
        np.subtract(*(np.asarray(image.filter(ImageFilter.GaussianBlur(radius)), float) for radius in (1, 4)))
        for image in (warped, Image.fromarray(current))
    ]
    return np.corrcoef([detail[top:bottom, left:right].ravel() for detail in details])[0, 1]


def main(folder, most):
    analyser, pairs, rows = Analyser(find_pack(DEFAULT_PACK), threads=1), pairs_in(folder)[:most], []
    for paths in pairs:
        films = [read_radiograph(Location(path)) for path in paths]
        greys = [film.render() for film in films]
        prior, current = (analyser.analyse(grey, film.metadata) for grey, film in zip(greys, films, strict=True))
        if prior.organs and current.organs:
            before, now = ([np.array(lung) for lung in each.organs[:2]] for each in (prior, current))
            fitted = fit_lungs(prior.organs[:2], current.organs[:2])
            details = [likeness(*greys, matrix, now) for matrix in (np.eye(3), fitted.matrix)]
            rows.append([dice(before, now), fitted.overlap, *details, align(prior, current) is not None])
    *columns, used = np.array(rows).T
    print(f"{len(pairs)} pairs: {len(rows)} with lungs outlined on both films, {used.sum():.0f} aligned in the window")
    for name, values in zip(("Dice before", "Dice after", "Detail before", "Detail after"), columns, strict=True):
        print(f"{name}: mean {values.mean():.3f}, median {np.median(values):.3f}, least {values.min():.3f}")
    print(f"Dice of 0.9 or more: {(columns[0] >= 0.9).sum()} before, {(columns[1] >= 0.9).sum()} after")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 100)
