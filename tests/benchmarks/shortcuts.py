"""Whether a findings pack leans on things that are not disease: chest drains, and how a hospital's films look.

python -m tests.benchmarks.shortcuts NIH_FOLDER [PACK]
"""

import io
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from cxrviewer.analysis.packs.loading import find_pack
from cxrviewer.analysis.pipeline import Analyser
from cxrviewer.analysis.vocabulary import usual_labels
from cxrviewer.imaging import Metadata
from trainer.data import read_data
from trainer.data.films import labels_of, limited
from trainer.evaluation import metrics
from trainer.recipe import Reading

ALTERED_FILMS = 300


def analyses(analyser, films, change=lambda picture: picture):
    pictures = (np.asarray(change(Image.open(film.path).convert("L"))) for film in films)
    return [analyser.analyse(picture, Metadata(), force=True) for picture in pictures]


def drains(analyser, films):
    """No film is labelled for drains. One taken just after a film with a pneumothorax will often show one."""
    groups = {}
    for film in films:
        follows = bool(film.before and film.before["Pneumothorax"])
        if follows or "Pneumothorax" not in film.ever_before:
            name = "pneumothorax" if film.labels["Pneumothorax"] else "no pneumothorax"
            groups.setdefault(f"{name}, {'just after one' if follows else 'none before'}", []).append(film)
    for name, members in sorted(groups.items()):
        found = [each.finding("Pneumothorax") for each in analyses(analyser, limited(members, ALTERED_FILMS))]
        print(f"{name}: flagged", metrics.counted([each.band == "flagged" for each in found]), flush=True)


def labelled(picture):
    ImageDraw.Draw(picture).text((6, 4), "PORTABLE AP\nSUPINE 0930", fill=255)
    return ImageOps.expand(picture, 16)


def compressed(picture):
    picture.filter(ImageFilter.UnsharpMask(2, 100, 0)).save(saved := io.BytesIO(), "JPEG", quality=70)
    return Image.open(saved)


def looks(analyser, films):
    changes = {
        "as filed": lambda picture: picture,
        "equalised": ImageOps.equalize,
        "sharpened, as JPEG at quality 70": compressed,
        "with text and a margin": labelled,
    }
    names, first = usual_labels(), None
    for name, change in changes.items():
        chances = np.array(
            [[each.finding(label).probability for label in names] for each in analyses(analyser, films, change)]
        )
        first = chances if first is None else first
        auc, moved = metrics.mean_auc(labels_of(films, names), chances), np.abs(chances - first).mean()
        print(f"{name}: mean AUC {auc:.3f}, probabilities moved by {moved:.3f} on average", flush=True)


if __name__ == "__main__":
    analyser = Analyser(find_pack([*sys.argv[2:], "default"][0]))
    splits = read_data([Path(sys.argv[1])], Reading()).splits
    drains(analyser, splits["val"] + splits["test"])
    looks(analyser, limited(splits["test"], ALTERED_FILMS))
