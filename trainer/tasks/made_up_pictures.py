"""Made-up pictures that are no radiograph, standing in for photographs, charts and test cards."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from cxrviewer.analysis.geometry import enlarge


def made_up_picture(side: int, random: np.random.Generator) -> NDArray[np.uint8]:
    roughness = random.uniform(0.3, 1.6)
    octaves = [cells for cells in (2, 4, 8, 16, 32, 64, 128) if random.random() < 0.7] or [2]
    noise = np.sum([enlarge(random.normal(size=(n, n)), side) / n**roughness for n in octaves], axis=0)
    clouds = (noise - noise.min()) / np.ptp(noise)
    picture = Image.fromarray((255 * clouds).astype(np.uint8))
    draw = ImageDraw.Draw(picture)
    # Overlapping shapes of all sizes have much the same statistics as a photograph.
    for _ in range(random.choice([0, 3, 20, 150])):
        centre, reach = random.uniform(0, side, 2), side * 0.4 * random.random(2) * random.random() + 1
        shape = (draw.ellipse, draw.rectangle, draw.line)[random.integers(3)]
        shape([*(centre - reach), *(centre + reach)], fill=int(random.integers(256)))
    texture = random.uniform(0, 0.6)
    return ((1 - texture) * np.asarray(picture) + texture * 255 * clouds).astype(np.uint8)
