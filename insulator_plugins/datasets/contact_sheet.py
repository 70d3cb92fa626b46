"""One picture of some photos with their boxes, to check by eye that the labels were read right."""

import colorsys
import math
from itertools import chain, zip_longest

from PIL import Image, ImageDraw

from insulator_plugins.datasets.samples import Sample, Splits
from insulator_plugins.imaging.photos import open_photo

CONTACT_SHEET = "contact_sheet.jpg"
_COLUMNS, _ROWS = 4, 6
_WIDTH, _HEIGHT, _CAPTION = 400, 300, 18


def draw_contact_sheet(splits: Splits, names: list[str]) -> Image.Image:
    chosen = _choose(splits)
    rows = math.ceil(len(chosen) / _COLUMNS)
    sheet = Image.new("RGB", (_COLUMNS * _WIDTH, rows * (_HEIGHT + _CAPTION)))
    for position, (split, sample) in enumerate(chosen):
        row, column = divmod(position, _COLUMNS)
        left, top = column * _WIDTH, row * (_HEIGHT + _CAPTION)
        sheet.paste(_draw_sample(sample, names), (left, top + _CAPTION))
        ImageDraw.Draw(sheet).text((left + 4, top + 4), _drawable(f"{split}: {sample.file_name}"), "white")
    return sheet


def _choose(splits: Splits) -> list[tuple[str, Sample]]:
    """Takes turns among the classes of each split, rotated photos and tiles, where mistakes would show."""
    kinds: dict[object, list[tuple[str, Sample]]] = {}
    for split, samples in splits.items():
        for sample in samples:
            for name in dict.fromkeys(box.name for box in sample.boxes):
                kinds.setdefault((split, name, sample.orientation, bool(sample.tile)), []).append((split, sample))
    in_turn = filter(None, chain.from_iterable(zip_longest(*kinds.values())))
    return list(dict.fromkeys(in_turn))[: _COLUMNS * _ROWS]


def _draw_sample(sample: Sample, names: list[str]) -> Image.Image:
    scale = min(_WIDTH / sample.width, _HEIGHT / sample.height)
    size = math.ceil(sample.width * scale), math.ceil(sample.height * scale)
    picture = open_photo(sample.path, at_least=None if sample.tile else _WIDTH).resize(size, box=sample.tile)
    draw = ImageDraw.Draw(picture)
    for box in sample.boxes:
        name, x1, y1, x2, y2, outline = box.mapped(lambda x, y: (x * scale, y * scale))
        number = names.index(name)
        hue = number * 0.618 % 1  # Steps of the golden ratio keep any number of hues apart.
        colour = tuple(round(255 * value) for value in colorsys.hsv_to_rgb(hue, 0.7, 1))
        draw.rectangle((x1, y1, x2, y2), outline=colour, width=1 if outline else 2)
        for polygon in outline:
            draw.line((*polygon, polygon[0]), colour, width=2)
        text, corner = _drawable(f"{number} {name}"), (x1, max(y1 - 13, 0))
        draw.rectangle(draw.textbbox(corner, text), fill=colour)
        draw.text(corner, text, "black")
    return picture


def _drawable(text: str) -> str:
    """Pillow's built-in font has few letters, so the class number goes beside each name."""
    return text.encode("ascii", "replace").decode()
