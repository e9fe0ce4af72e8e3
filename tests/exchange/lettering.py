"""Made-up identities drawn onto films, and what Tesseract makes of them."""

import io
import os
import re
import subprocess
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

# The detector was trained on none of these families.
FONTS = sorted(
    path
    for family in ("crosextra", "lato", "inconsolata")
    for path in Path("/usr/share/fonts/truetype", family).glob("*.?tf")
    if "Hairline" not in path.name
)
SYLLABLES = ("bar", "ken", "wood", "son", "mi", "ra", "tov", "li", "gar", "zan", "del", "por", "quin", "ash", "by")


@dataclass(frozen=True)
class Secret:
    text: str
    box: tuple
    turns: int


def lettered(film, chance):
    """The film with two names and two IDs, each in its own font, size, shade and place."""
    film, secrets = film.copy(), []
    for number in range(4):
        name = " ".join("".join(chance.choices(SYLLABLES, k=chance.randint(2, 3))) for _ in range(2))
        text = chance.choice((name.upper(), name.title())) if number % 2 else f"{chance.randrange(10**7, 10**9)}"
        size = max(11, round(film.height * chance.uniform(0.01, 0.035)))
        font = ImageFont.truetype(chance.choice(FONTS), size) if FONTS else ImageFont.load_default(size)
        ink = Image.new("L", (round(font.getlength(text)) + 4, round(1.4 * size)))
        ImageDraw.Draw(ink).text((2, 0), text, 255, font)
        turns = chance.choice((0, 0, 0, 0, 0, 1, 3))
        ink = ink.rotate(90 * turns, expand=True)
        # One to a quarter of the film, so that none is hidden by another.
        left, top = (
            half * whole // 2 + chance.randint(0, max(0, whole // 2 - extent))
            for half, whole, extent in zip(divmod(number, 2), film.size, ink.size, strict=True)
        )
        box = left, top, left + ink.width, top + ink.height
        behind = np.asarray(film.crop(box)).mean()
        film.paste(chance.choice([shade for shade in (0, 200, 255, 255) if abs(shade - behind) > 50]), box, ink)
        secrets.append(Secret(text, box, turns))
    return np.asarray(film), secrets


def recovered(greys, secrets):
    """Those of which Tesseract reads five characters in a row. It is shown each one cut out, upright and enlarged."""
    lines = []
    for secret in secrets:
        line = Image.fromarray(greys).crop(secret.box).rotate(-90 * secret.turns, expand=True)
        lines.append(line.resize((line.width * 48 // line.height, 48), Image.Resampling.BICUBIC))
    lines[0].save(pages := io.BytesIO(), "TIFF", save_all=True, append_images=lines[1:])
    done = subprocess.run(
        ["tesseract", "-", "-", "--psm", "7"],
        input=pages.getvalue(),
        capture_output=True,
        check=True,
        env=os.environ | {"OMP_THREAD_LIMIT": "1"},
    )
    read = _plain(done.stdout.decode())
    return [
        each for each in secrets if SequenceMatcher(None, _plain(each.text), read, False).find_longest_match().size >= 5
    ]


def _plain(text):
    return re.sub(r"[^\w\n]", "", text.casefold())
