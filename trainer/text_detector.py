"""Trains the network that finds burned-in text, on made-up text drawn onto training films.

    python -m trainer.text_detector ../shared/data/nih resources/text_detector.onnx --fonts FOLDER...

It answers with a logit for each 4 x 4 pixels: whether they lie in a line of text.
"""

import argparse
import random
import string
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from torch import Tensor, nn
from torch.nn import functional

from trainer.packs.onnx_export import drop_stack_traces

CROP, STRIDE, BATCH, FILMS = 96, 4, 32, 4000
IGNORED = -1.0
_CYRILLIC = "".join(map(chr, range(0x410, 0x450)))
_EAST_ASIAN = "".join(map(chr, [*range(0x3042, 0x3094), *range(0x4E00, 0x9000, 61), *range(0xAC00, 0xD700, 97)]))
_ALPHABETS = (string.ascii_uppercase, string.ascii_lowercase, string.digits, string.digits + "-/.:", _CYRILLIC)

type Plane = NDArray[np.float32]


def _block(before: int, after: int, stride: int = 1, dilation: int = 1, size: int = 3) -> nn.Module:
    convolution = nn.Conv2d(before, after, size, stride, dilation * (size - 1) // 2, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True))


class TextNetwork(nn.Module):
    """Fully convolutional. It takes grey levels from 0 to 255, with sides that are multiples of 8."""

    def __init__(self) -> None:
        super().__init__()
        self.strokes = nn.Sequential(_block(1, 16, 2, size=4), _block(16, 24, 2), _block(24, 24))
        self.words = nn.Sequential(_block(24, 40, 2), _block(40, 40), _block(40, 40, dilation=2), _block(40, 24))
        self.head = nn.Sequential(_block(24, 16), nn.Conv2d(16, 1, 1))

    def forward(self, greys: Tensor) -> Tensor:
        # Less its surroundings, faint text looks the same over lung and over bone.
        coarse = functional.avg_pool2d(functional.avg_pool2d(greys, 4), 5, 1, 2, count_include_pad=False)
        detail = (greys - functional.interpolate(coarse, scale_factor=4.0, mode="bilinear")) / 32
        strokes = self.strokes(detail)
        return self.head(strokes + functional.interpolate(self.words(strokes), scale_factor=2.0))


def load_film(path: Path) -> tuple[Image.Image, Image.Image]:
    """A film, and where it may hold real text, which must not be taught as background."""
    film = Image.open(path).convert("L")
    greys = torch.from_numpy(np.asarray(film, np.float32))[None]
    opened = functional.max_pool2d(-functional.max_pool2d(-greys, 5, 1, 2), 5, 1, 2)
    thin_and_bright = (greys - opened > 55).float()
    height, width = greys.shape[1:]
    thin_and_bright[:, int(0.3 * height) : int(0.92 * height), int(0.18 * width) : int(0.82 * width)] = 0
    return film, Image.fromarray(functional.max_pool2d(thin_and_bright, 9, 1, 4)[0].byte().numpy())


def draw_lettering(fonts: Sequence[Path]) -> tuple[Image.Image, Image.Image]:
    """The ink of one to three lines of random words, and a box for each line."""
    path = random.choice(fonts)
    size = round(7 * 4.6 ** random.random())
    font = ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)
    ink, boxes = (Image.new("L", (16 * size, 6 * size)) for _ in range(2))
    pen, leading = ImageDraw.Draw(ink), random.uniform(1.05, 1.6)
    pen.fontmode = "1" if random.random() < 0.25 else "L"
    for row in range(random.choice((1, 1, 2, 3))):
        alphabets = [_EAST_ASIAN if "CJK" in path.name else random.choice(_ALPHABETS) for _ in range(3)]
        words = ["".join(random.choices(alphabet, k=random.randint(2, 7))) for alphabet in alphabets]
        line = random.choice((" ", ", ", ": ", "^")).join(words[: random.randint(1, 3)])
        line, corner = line.title() if random.random() < 0.2 else line, (2, 2 + round(row * leading * size))
        pen.text(corner, line, 255, font)
        ImageDraw.Draw(boxes).rectangle(pen.textbbox(corner, line, font), 255)
    return ink.crop(boxes.getbbox()), boxes.crop(boxes.getbbox())


def _draw_hardware() -> Plane:
    """Wires, clips, rings and edges: as sharp as text, and not text."""
    ink = Image.new("L", (2 * CROP, 2 * CROP))
    pen = ImageDraw.Draw(ink)
    for _ in range(random.randint(1, 4)):
        start, kind, width = np.random.uniform(0, 2 * CROP, 2), random.random(), random.randint(1, 7)
        if kind < 0.55:
            headings = random.uniform(0, 6.3) + np.cumsum(np.random.normal(0, random.choice((0.02, 0.2, 0.6)), 60))
            path = start + np.cumsum(5 * np.stack([np.cos(headings), np.sin(headings)], 1), 0)
            pen.line(path[: random.choice((4, 20, 60))].ravel().tolist(), 255, width)
        else:
            shape = pen.ellipse if kind < 0.85 else pen.rectangle
            corners = [*start, *start + np.random.uniform(8, 60 if kind < 0.85 else 300, 2)]
            shape(corners, random.choice((None, 255)), 255, width)
    return np.asarray(ink.reduce(2).filter(ImageFilter.GaussianBlur(random.uniform(0, 1))), np.float32) / 255


def make_example(
    film: Image.Image, doubtful: Image.Image, letterings: Sequence[tuple[Image.Image, Image.Image]]
) -> tuple[Plane, Plane]:
    """A crop at a random scale, with or without text, and its target."""
    side = CROP / random.choice((0.8, 1, 1, 1.3, 2, 4))
    left, top = (random.uniform(0, extent - side) for extent in film.size)
    box = left, top, left + side, top + side
    greys = np.asarray(film.resize((CROP, CROP), Image.Resampling.BICUBIC, box), np.float32)
    greys = (greys - 128) * random.uniform(0.6, 1.5) + random.uniform(100, 156)
    greys += np.random.normal(0, 7 * random.random() ** 2, greys.shape)
    if random.random() < 0.3:
        greys += _draw_hardware() * random.uniform(20, 140)
    greys = (255 - greys if random.random() < 0.15 else greys).clip(0, 255)
    cells = (CROP // STRIDE,) * 2
    target = IGNORED * np.asarray(doubtful.resize(cells, Image.Resampling.NEAREST, box), np.float32)
    if random.random() < 0.6:
        layers = random.choice(letterings)
        if random.random() < 0.25:
            angle = random.choice((90, 180, 270, random.uniform(-12, 12)))
            layers = (layers[0].rotate(angle, Image.Resampling.BILINEAR, True), layers[1].rotate(angle, expand=True))
        x, y = (random.randint(min(-8, CROP - 20 - extent), CROP - 20) for extent in layers[0].size)
        ink, boxes = (layer.crop((-x, -y, CROP - x, CROP - y)) for layer in layers)
        lines = np.asarray(boxes.reduce(STRIDE), np.float32) / 255
        inside = np.asarray(boxes) > 0
        if inside.any():
            if random.random() < 0.12:
                greys[np.asarray(boxes.filter(ImageFilter.MaxFilter(5))) > 0] = random.choice((0, 0, 255))
            behind = float(greys[inside].mean())
            shades = [shade for shade in (255, 255, 255, 0, *random.sample(range(256), 3)) if abs(shade - behind) > 30]
            cover = np.asarray(ink.filter(ImageFilter.GaussianBlur(random.choice((0, 0, 0.5, 0.8)))), np.float32) / 255
            greys += cover * (random.choice(shades) - greys)
            target = np.where(lines > 0, lines, target)
    return greys, target


def train(paths: Sequence[Path], fonts: Sequence[Path], seconds: float) -> TextNetwork:
    """The learning rate follows the clock, so that a run of any length ends settled."""
    started = time.monotonic()
    films = [load_film(path) for path in random.sample(paths, min(FILMS, len(paths)))]
    letterings = [draw_lettering(fonts) for _ in range(1000)]
    network = TextNetwork().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02)
    step = 0
    while (progress := (time.monotonic() - started) / seconds) < 1:
        step += 1
        optimiser.param_groups[0]["lr"] = 6e-3 * min(step / 50, 1, 1.5 * (1 - progress))
        letterings[step % len(letterings)] = draw_lettering(fonts)
        examples = [make_example(*random.choice(films), letterings) for _ in range(BATCH)]
        greys, target = (torch.from_numpy(np.stack(part)).float()[:, None] for part in zip(*examples, strict=True))
        loss = functional.binary_cross_entropy_with_logits(network(greys), target.clamp(0), (target >= 0).float())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if step % 200 == 0:
            print(f"{progress:.0%}: step {step}, loss {loss.item():.4f}", flush=True)
    return network.eval()


def export(network: TextNetwork, path: Path) -> None:
    """One file, for pictures of any size, without the exporter's notes of this machine's paths."""
    sides = dict.fromkeys((2, 3), torch.export.Dim.DYNAMIC)
    program = torch.onnx.export(network, (torch.zeros(1, 1, 96, 128),), input_names=["greys"], dynamic_shapes=[sides])
    assert program is not None
    model = program.model_proto
    drop_stack_traces(model)
    for tensor in model.graph.initializer:
        del tensor.metadata_props[:]
    path.write_bytes(model.SerializeToString())


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the detector of burned-in text.")
    parser.add_argument("films", type=Path, help="a folder with images/ and train_list.txt")
    parser.add_argument("out", type=Path)
    parser.add_argument("--fonts", type=Path, nargs="+", required=True, help="folders of .ttf and .ttc files")
    parser.add_argument("--minutes", type=float, default=14)
    options = parser.parse_args()
    random.seed(0)
    np.random.seed(0)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    names = (options.films / "train_list.txt").read_text().split()
    paths = [(options.films / "images" / name).with_suffix(".jpg") for name in names]
    fonts = sorted(path for folder in options.fonts for path in folder.glob("*.tt[fc]") if "Math" not in path.name)
    export(train(paths, fonts, 60 * options.minutes), options.out)


if __name__ == "__main__":
    main()
