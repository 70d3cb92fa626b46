"""Synthetic scenes of insulator strings, drawn locally. They check an install; they teach nothing about photos."""

import math
import random
from pathlib import Path

import yaml
from PIL import Image, ImageDraw

from insulator_plugins.datasets.samples import DATA_YAML
from insulator_plugins.files import staged_folder

CLASS_NAMES = ("insulator", "missing disc")
_SIZE = 256
_DISC_COLOURS = ((70, 160, 150), (235, 235, 225), (120, 60, 40), (170, 40, 40))  # glass, porcelain, polymer

Corners = tuple[float, float, float, float]


def make_demo(folder: Path, train: int = 128, val: int = 16) -> Path:
    """Write the scenes as a YOLO dataset, unless they are there already. Returns its data.yaml."""
    if (folder / DATA_YAML).is_file():
        return folder / DATA_YAML
    with staged_folder(folder, last=DATA_YAML) as draft:
        for split, count in (("train", train), ("val", val)):
            images, labels = draft / "images" / split, draft / "labels" / split
            images.mkdir(parents=True)
            labels.mkdir(parents=True)
            for number in range(count):
                picture, boxes = _scene(random.Random(f"{split}{number}"))
                picture.save(images / f"synthetic_{number:03}.jpg", quality=92)
                rows = "".join(_yolo_row(label, corners) for label, corners in boxes)
                (labels / f"synthetic_{number:03}.txt").write_text(rows, encoding="utf-8")
        description = {"train": "images/train", "val": "images/val", "names": list(CLASS_NAMES)}
        (draft / DATA_YAML).write_text(yaml.safe_dump(description), encoding="utf-8")
    return folder / DATA_YAML


def _scene(rng: random.Random) -> tuple[Image.Image, list[tuple[int, Corners]]]:
    landscape = Image.new("RGB", (5, 5))
    for pixel in range(25):
        landscape.putpixel(divmod(pixel, 5), (rng.randint(70, 150), rng.randint(100, 170), rng.randint(70, 190)))
    picture = landscape.resize((_SIZE, _SIZE), Image.Resampling.BICUBIC)
    draw = ImageDraw.Draw(picture)
    for _ in range(3):
        draw.line([(0, rng.uniform(0, _SIZE)), (_SIZE, rng.uniform(0, _SIZE))], fill=(60, 60, 65), width=2)
    upright = rng.random() < 0.5
    lanes = rng.sample((0.25, 0.75), rng.randint(1, 2))
    return picture, [box for lane in lanes for box in _string(draw, rng, lane * _SIZE, upright)]


def _string(draw: ImageDraw.ImageDraw, rng: random.Random, lane: float, upright: bool) -> list[tuple[int, Corners]]:
    count, pitch, radius = rng.randint(6, 9), rng.uniform(19, 25), rng.uniform(18, 28)
    start, slope = rng.uniform(4, _SIZE - 4 - count * pitch), math.tan(rng.uniform(-0.15, 0.15))

    def place(position: float, half_length: float, half_width: float) -> Corners:
        along, across = start + (position + 0.5) * pitch, lane + slope * (position - count / 2) * pitch
        corners = (along - half_length, across - half_width, along + half_length, across + half_width)
        return (corners[1], corners[0], corners[3], corners[2]) if upright else corners

    colour, missing = rng.choice(_DISC_COLOURS), rng.randint(1, count - 2) if rng.random() < 0.7 else None
    draw.line([place(0, 0, 0)[:2], place(count - 1, 0, 0)[:2]], fill=(40, 40, 40), width=6)
    discs = [place(position, 0.4 * pitch, radius) for position in range(count) if position != missing]
    for disc in discs:
        draw.ellipse(disc, fill=colour, outline=(30, 30, 30))
    left, top, right, bottom = zip(*discs, strict=True)
    boxes = [(0, (min(left), min(top), max(right), max(bottom)))]
    return boxes if missing is None else [*boxes, (1, place(missing, 0.75 * pitch, radius))]


def _yolo_row(label: int, corners: Corners) -> str:
    left, top, right, bottom = (value / _SIZE for value in corners)
    return f"{label} {(left + right) / 2:.5f} {(top + bottom) / 2:.5f} {right - left:.5f} {bottom - top:.5f}\n"
