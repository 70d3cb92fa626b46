"""Heat maps: where in a photo an Ultralytics checkpoint's scores are high."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageOps

from insulator_plugins.detection.heatmap import score_map
from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import Listing, scan, staged_folder
from insulator_plugins.imaging.letterbox import letterbox
from insulator_plugins.imaging.photos import PhotoError, is_photo, open_photo, shrunk
from insulator_plugins.terminal import progress
from insulator_plugins.ultralytics.inference import load_yolo

LONGEST_SIDE = 1600  # a heat map has no finer detail to show
_LONGEST_NAME = 255  # bytes


class ScoreMapper:
    def __init__(self, weights: Path, classes: Sequence[str] = (), image_size: int | None = None) -> None:
        loaded = load_yolo(weights)
        if not hasattr(loaded.model, "model"):  # an export is only its path so far
            raise InsulatorError(f"{weights} is not an Ultralytics checkpoint (.pt).")
        if loaded.task != "detect" or not hasattr(loaded.model.model[-1], "stride"):
            raise InsulatorError(f"{weights} is not a YOLO box detector, so it has no grid of scores.")
        self.model = loaded.model.eval()
        if self.model.end2end:
            self.model.end2end = False  # its dense scores, not its final list
        self.strides = self.model.stride.int().tolist()
        self.image_size = image_size or int(np.max(self.model.args["imgsz"]))
        numbers = {name: number for number, name in loaded.names.items()}
        if unknown := [name for name in classes if name not in numbers]:
            raise InsulatorError(f"{weights} has no class {unknown[0]!r}. It has: {', '.join(numbers)}.")
        self.columns = [4 + numbers[name] for name in classes or numbers]

    def __call__(self, photo: Image.Image) -> NDArray[np.float32]:
        """Scores from 0 to 1, over the whole photo and nothing else, at the network's resolution."""
        canvas, placement = letterbox(np.asarray(photo), self.image_size, stride=max(self.strides))
        with torch.inference_mode():
            dense = self.model(torch.from_numpy(canvas).permute(2, 0, 1)[None] / 255)[0]
            heat = score_map(dense[0, self.columns].T, self.strides, *canvas.shape[:2])
        left, top, right, bottom = placement.area
        return heat[top:bottom, left:right].numpy()


def write_heatmaps(source: Path, mappers: Mapping[str, ScoreMapper], out: Path) -> list[PhotoError]:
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


def _panels(photo: Image.Image, mappers: Mapping[str, ScoreMapper]) -> Image.Image:
    photo = shrunk(photo, LONGEST_SIDE)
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
