"""Whether a findings pack leans on things that are not disease: chest drains, and how a hospital's films look.

python -m tests.benchmarks.shortcuts NIH_FOLDER [PACK]
"""

import io
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from cxrviewer.analysis.packs.loading import find_pack
from cxrviewer.analysis.preprocess import to_square
from cxrviewer.analysis.probabilities import finding_probabilities, triage_probabilities
from trainer.data import nih, read_data
from trainer.data.films import NO_FINDING, labels_of, limited
from trainer.data.rows import LabelTable
from trainer.evaluation import metrics
from trainer.evaluation.answers import predictor
from trainer.recipe import Reading

ALTERED_FILMS = 300


def answers(pack, films, change=lambda picture: picture):
    pictures = (change(Image.open(film.path).convert("L")) for film in films)
    logits, _, triage = predictor(pack)([to_square(np.asarray(picture), pack.input_size) for picture in pictures])
    return finding_probabilities(logits, pack.card), triage_probabilities(triage, pack.card)


def drains(pack, folder, films):
    """No film is labelled for drains. One taken just after a film with a pneumothorax will often show one."""
    rows = LabelTable(max(folder.glob(nih.TABLES)), "path", "findings")
    positive = {tuple(map(int, row["path"][:12].split("_"))) for row in rows if "Pneumothorax" in row["findings"]}
    groups = {}
    for film in films:
        patient, visit = map(int, film.path.stem.split("_"))
        follows, is_first = (patient, visit - 1) in positive, not any((patient, n) in positive for n in range(visit))
        if follows or is_first:
            name = "pneumothorax" if (patient, visit) in positive else "no pneumothorax"
            groups.setdefault(f"{name}, {'just after one' if follows else 'none before'}", []).append(film)
    for name, members in sorted(groups.items()):
        chances = answers(pack, limited(members, ALTERED_FILMS))[0][:, pack.card["labels"].index("Pneumothorax")]
        print(f"{name}: flagged", metrics.counted(chances >= pack.card["thresholds"]["Pneumothorax"]["flagged"]))


def labelled(picture):
    ImageDraw.Draw(picture).text((6, 4), "PORTABLE AP\nSUPINE 0930", fill=255)
    return ImageOps.expand(picture, 16)


def compressed(picture):
    picture.filter(ImageFilter.UnsharpMask(2, 100, 0)).save(saved := io.BytesIO(), "JPEG", quality=70)
    return Image.open(saved)


def looks(pack, films):
    changes = {
        "as filed": lambda picture: picture,
        "equalised": ImageOps.equalize,
        "sharpened, as JPEG at quality 70": compressed,
        "with text and a margin": labelled,
    }
    labels, normal, first = labels_of(films, pack.card["labels"]), labels_of(films, [NO_FINDING]), None
    for name, change in changes.items():
        chances, triage = answers(pack, films, change)
        first = chances if first is None else first
        aucs = f"mean AUC {metrics.mean_auc(labels, chances):.3f}, triage {metrics.mean_auc(normal, triage[:, :1]):.3f}"
        print(f"{name}: {aucs}, probabilities moved by {np.abs(chances - first).mean():.3f} on average", flush=True)


if __name__ == "__main__":
    folder, pack = Path(sys.argv[1]), find_pack([*sys.argv[2:], "default"][0])
    splits = read_data([folder], Reading()).splits
    drains(pack, folder, splits["val"] + splits["test"])
    looks(pack, limited(splits["test"], ALTERED_FILMS))
