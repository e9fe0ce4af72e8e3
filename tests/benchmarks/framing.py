"""Whether the answer survives a margin, a screenshot or a photograph, and whether spoiled films are declined.

python -m tests.benchmarks.framing NIH_FOLDER [PACK] [FILMS]

The pictures are drawn here with Pillow, apart from the code that made the gate's training pictures.
"""

import io
import sys
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from cxrviewer.analysis.packs.loading import find_pack
from cxrviewer.analysis.pipeline import Analyser
from cxrviewer.imaging import Metadata

SIDE = 512


def pasted(film, size, corner, grey):
    picture = Image.new("L", size, grey)
    picture.paste(film, corner)
    return picture


def black_margin(film):
    return pasted(film, (830, 830), (159, 159), 0), lambda x, y: (x - 159, y - 159)


def off_centre_on_white(film):
    return pasted(film, (900, 700), (350, 30), 255), lambda x, y: (x - 350, y - 30)


def screenshot(film):
    picture = pasted(film, (1040, 600), (330, 60), 12)
    draw = ImageDraw.Draw(picture)
    draw.rectangle((0, 0, 1040, 34), 70)
    draw.rectangle((0, 0, 170, 600), 48)
    draw.multiline_text((10, 50), "Series 1  CHEST PA\n\n" * 12, 220, font_size=15)
    return picture, lambda x, y: (x - 330, y - 60)


def photograph(film, degrees=5):
    wall = pasted(film, (800, 900), (144, 194), 120).rotate(degrees, Image.Resampling.BICUBIC, fillcolor=120)
    lit = np.asarray(wall) * np.linspace(0.78, 1.0, 800) + 10
    Image.fromarray(lit.clip(0, 255).astype(np.uint8)).save(saved := io.BytesIO(), "JPEG", quality=80)

    def back(x, y):
        point = complex(x - 400, y - 450) * np.exp(1j * np.radians(degrees))
        return point.real + SIDE / 2, point.imag + SIDE / 2

    return Image.open(saved), back


def mirrored(film):
    return ImageOps.mirror(film), lambda x, y: (SIDE - x, y)


def side_by_side(film):
    picture = pasted(film, (2 * SIDE, SIDE), (0, 0), 0)
    picture.paste(film, (SIDE, 0))
    return picture


def with_box(film, box, grey):
    film = film.copy()
    ImageDraw.Draw(film).rectangle([share * SIDE for share in box], grey)
    return film


FRAMINGS = (black_margin, off_centre_on_white, screenshot, photograph, mirrored)
SPOILED = {
    "two side by side": side_by_side,
    "the top half": lambda film: film.crop((0, 0, SIDE, SIDE // 2)),
    "one side": lambda film: film.crop((0, 0, SIDE // 2, SIDE)),
    "a lung under a black box": lambda film: with_box(film, (0.08, 0.12, 0.48, 0.8), 0),
    "washed out, flat": lambda film: film.point(lambda grey: 200 + grey // 5),
    "washed out, clipped": lambda film: film.point(lambda grey: min(255, 150 + grey * 3 // 2)),
    "half copied": lambda film: with_box(film, (0, 0.5, 1, 1), 128),
}


def framings(analyse, films):
    plain = list(map(analyse, films))
    for frame in FRAMINGS:
        counts, ratios, moves = Counter(), [], []
        for film, before in zip(films, plain, strict=True):
            picture, back = frame(film)
            after = analyse(picture)
            counts["declined"] += bool(after.declined and not before.declined)
            for flag in before.flags:
                again = after.finding(flag.label)
                counts["flags"] += 1
                if again and again.band == "flagged":
                    (x, y), (left, top, width, height) = back(*again.peak), flag.box
                    counts["survive"] += 1
                    counts["in place"] += left <= x <= left + width and top <= y <= top + height
            ratios += [abs(after.ctr - before.ctr)] if after.ctr and before.ctr else []
            moves += [
                abs(each.probability - after.finding(each.label).probability)
                for each in before.findings
                if after.findings
            ]
        print(
            f"{frame.__name__}: {dict(counts)}; the ratio moved by {np.mean(ratios or [np.nan]):.3f}, under 0.02 on "
            f"{np.sum(np.less(ratios, 0.02))} of {len(ratios)}; probabilities by {np.mean(moves):.4f}",
            flush=True,
        )


if __name__ == "__main__":
    folder, (name, count) = Path(sys.argv[1]), (sys.argv[2:] + ["default", "200"][len(sys.argv[2:]) :])
    names = (folder / "test_list.txt").read_text().split()
    paths = [
        (folder / "images" / each).with_suffix(".jpg") for each in names[:: len(names) // int(count)][: int(count)]
    ]
    films = [Image.open(path).convert("L").resize((SIDE, SIDE), Image.Resampling.BICUBIC) for path in paths]
    analyser = Analyser(find_pack(name))

    def analyse(picture):
        return analyser.analyse(np.asarray(picture), Metadata())

    for title, spoil in SPOILED.items():
        reasons = Counter((analyse(spoil(film)).declined or "passed")[:32] for film in films)
        print(f"{title}: {dict(reasons.most_common())}", flush=True)
    framings(analyse, films)
