"""Draw score heat maps over photos."""

import hashlib
import os
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageOps

from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import Listing, scan, staged_folder
from insulator_plugins.imaging.photos import PhotoError, is_photo, open_photo
from insulator_plugins.terminal import progress

Mapper = Callable[[Image.Image], NDArray[np.float32]]

LONGEST_SIDE = 1600  # a heat map has no finer detail to show
_LONGEST_NAME = 255  # bytes


def write_heatmaps(source: Path, mappers: Mapping[str, Mapper], out: Path) -> list[PhotoError]:
    """One picture for each photo, with a panel for each model. Returns the photos that could not be read."""
    root, listing = (source.parent, Listing([source], [], {})) if source.is_file() else (source, scan(source))
    photos = [path for path in listing.files if path == source or is_photo(path)]
    if not photos:
        raise InsulatorError(f"{source} holds no photos.")
    failures = [
        PhotoError(folder, f"cannot be read ({error.strerror})") for folder, error in listing.unreadable.items()
    ]
    with staged_folder(out) as draft:
        for path in progress(photos, "Drawing"):
            try:
                picture = _panels(open_photo(path), mappers)
            except PhotoError as error:
                failures.append(error)
                continue
            target = draft / path.parent.relative_to(root) / _picture_name(path.name)
            target.parent.mkdir(parents=True, exist_ok=True)
            picture.save(target, quality=90)
    return failures


def _picture_name(photo: str) -> str:
    """With the photo's suffix, so that a.jpg and a.png stay apart. Shortened if no file system would take it."""
    name, spelled = f"{photo}.heatmap.jpg", os.fsencode(photo)
    if len(os.fsencode(name)) <= _LONGEST_NAME:
        return name
    return f"{photo[:50]}-{hashlib.sha256(spelled).hexdigest()[:8]}.heatmap.jpg"


def _panels(photo: Image.Image, mappers: Mapping[str, Mapper]) -> Image.Image:
    photo.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    picture = Image.new("RGB", (photo.width * len(mappers), photo.height))
    for index, (title, mapper) in enumerate(mappers.items()):
        panel = overlay(photo, mapper(photo))
        if len(mappers) > 1:
            ImageDraw.Draw(panel).text((6, 4), title, fill="white", stroke_width=2, stroke_fill="black")
        picture.paste(panel, (index * photo.width, 0))
    return picture


def overlay(photo: Image.Image, heat: NDArray[np.float32]) -> Image.Image:
    """Blue is a score of 0 and red of 1. The scale is fixed, so that photos and models can be compared."""
    levels = Image.fromarray((heat * 255).round().astype(np.uint8)).resize(photo.size, Image.Resampling.BILINEAR)
    return Image.blend(photo, ImageOps.colorize(levels, black="navy", mid="yellow", white="red"), 0.5)
