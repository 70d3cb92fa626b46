"""A user's photos as backgrounds: reading them, sharing them out among the splits, and cutting a piece from one."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageOps

from insulator_plugins.datasets.grouping import group_copies
from insulator_plugins.datasets.measuring import measure_photo
from insulator_plugins.datasets.reading.inventory import Inventory
from insulator_plugins.datasets.reading.source import read_source
from insulator_plugins.datasets.rendering.chance import happens, one_of
from insulator_plugins.datasets.rendering.landscapes import Size
from insulator_plugins.datasets.samples import Remarks, Sample, Splits
from insulator_plugins.datasets.splitting import DEFAULT_SHARES, split_groups
from insulator_plugins.errors import InsulatorError
from insulator_plugins.imaging.photos import PhotoError, open_photo
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.terminal import printable, progress

_CUT_SHARES = (0.35, 1)  # Of the largest piece that a photo has room for.
_TRIES = 100


def training_photos(folder: Path, remarks: Remarks) -> list[Sample]:
    """The photos of a plain folder, or those of a labelled dataset that are in neither val nor test.

    Those that cannot be used are in `remarks.problems`.
    """
    own_remarks = Remarks(folder.resolve())
    inventory = Inventory(Remarks(folder.resolve()))
    if any(labels.boxes for labels in inventory.labels):
        photos = [photo for photo in read_source(own_remarks)[0] if set(photo.source_splits) <= {"train"}]
    else:
        photos = []
        for path in progress(inventory.photos, "Reading photos"):
            try:
                photos.append(measure_photo(path))
            except PhotoError as error:
                own_remarks.problem(path, error.cause)
    for file, cause in own_remarks.problems:
        remarks.problem(folder / file, cause)
    if not photos:
        causes = "".join(printable(f" {file}: {cause}.") for file, cause in own_remarks.problems[:1])
        raise InsulatorError(f"{folder} holds no photo (JPEG, PNG, BMP, TIFF or WebP) to train on.{causes}")
    return photos


def split_backgrounds(photos: list[Sample], remarks: Remarks) -> Splits:
    """A photo and its copies go to one split. With few photos, some splits get none."""
    groups = group_copies(photos) if photos else []
    if len(groups) < 2:
        return {"train": photos}
    return split_groups(groups, DEFAULT_SHARES, False, Remarks(remarks.source))[0]


def choose_cut(random: Generator, photos: Sequence[Sample], size: Size) -> Sample | None:
    """A photo with a `tile` of that shape which is clear of its boxes: what they hold would have no label."""
    for _ in range(_TRIES):
        photo = one_of(random, photos)
        scale = min(photo.width / size[0], photo.height / size[1]) * random.uniform(*_CUT_SHARES)
        width, height = int(size[0] * scale), int(size[1] * scale)
        left, top = (int(random.integers(room + 1)) for room in (photo.width - width, photo.height - height))
        cut = Rect(left, top, left + width, top + height)
        if not any(b.x1 < cut.x2 and b.x2 > cut.x1 and b.y1 < cut.y2 and b.y2 > cut.y1 for b in photo.boxes):
            return replace(photo, tile=cut)
    return None


def load_cut(random: Generator, photo: Sample, size: Size) -> np.ndarray:
    """The photo's tile at `size`, from 0 to 1, in another light."""
    tile = photo.tile or Rect(0, 0, photo.width, photo.height)
    picture = open_photo(photo.path, at_least=math.ceil(min(photo.width, photo.height) * size[0] / tile.width))
    across, down = picture.width / photo.width, picture.height / photo.height
    box = tile.x1 * across, tile.y1 * down, min(tile.x2 * across, picture.width), min(tile.y2 * down, picture.height)
    picture = picture.resize(size, Image.Resampling.BICUBIC, box)
    gains = random.uniform(0.75, 1.25) * random.uniform(0.92, 1.08, 3) / 255
    pixels = np.asarray(ImageOps.mirror(picture) if happens(random, 0.5) else picture)
    return np.minimum(pixels * gains.astype(np.float32), 1)
