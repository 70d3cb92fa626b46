"""Making the strips and backgrounds ahead of training, in many processes, and loading them onto a device."""

import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from safetensors.numpy import save_file
from safetensors.torch import load_file
from torch import Tensor

from insulator_plugins.datasets.rendering import landscapes
from insulator_plugins.datasets.rendering.chance import happens, log_uniform, one_of
from insulator_plugins.datasets.samples import Sample
from insulator_plugins.errors import InsulatorError
from insulator_plugins.imaging.photos import open_photo
from pretraining.reader.drawn import draw_strip
from pretraining.reader.rendered import render_strip
from pretraining.reader.strips import HEIGHT, WIDTH, Strip

_DRAWN_FOR_EACH_RENDERED = 2  # Drawings are cheaper. Training takes as many of one kind as of the other.
_CUTS_OF_A_PHOTO = 8
_PHOTO_HEIGHT = 600
_PAINTED_SHARE = 0.1

Sources = Sequence[Sequence[Sample]]  # Of backgrounds. Each is drawn from as often as any other.


def make_shards(folder: Path, sources: Sources, count: int, size: int, workers: int, seconds: float) -> None:
    """Writes those of `count` files that are not there yet. Each has `size` rendered strips.

    No file is begun after `seconds`.
    """
    folder.mkdir(parents=True, exist_ok=True)
    make = partial(_make_shard, folder, sources, size, time.time() + seconds)
    with ProcessPoolExecutor(workers) as pool:
        jobs = [pool.submit(make, seed) for seed in range(count)]
    for job in jobs:  # Only now, so that one that fails does not stop the others.
        job.result()


def load_shards(folder: Path, device: str) -> dict[str, Tensor]:
    """The fields of `Strip`, and `backgrounds`."""
    files = sorted(folder.glob("*.safetensors"))
    if not files:
        raise InsulatorError(f"{folder} holds no strips. Run `python -m pretraining.reader strips` first.")
    with ThreadPoolExecutor(8) as pool:
        shards = list(pool.map(partial(load_file, device=device), files))
    return {name: torch.cat([shard[name] for shard in shards]) for name in shards[0]}


def _make_shard(folder: Path, sources: Sources, size: int, deadline: float, seed: int) -> None:
    file = folder / f"{seed:05}.safetensors"
    if file.exists() or time.time() > deadline:
        return
    cv2.setNumThreads(0)
    random = np.random.default_rng(seed)
    makers = [render_strip, *[draw_strip] * _DRAWN_FOR_EACH_RENDERED] * size
    columns = zip(*(make(random) for make in makers), strict=True)
    arrays = {name: np.array(column) for name, column in zip(Strip._fields, columns, strict=True)}
    backgrounds: list[np.ndarray] = []
    while len(backgrounds) < size:
        backgrounds += _cut_backgrounds(random, sources)
    arrays["backgrounds"] = np.array(backgrounds).transpose(0, 3, 1, 2)
    save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, file.with_suffix(".part"))
    file.with_suffix(".part").replace(file)


def _cut_backgrounds(random: Generator, sources: Sources) -> list[np.ndarray]:
    """Pieces of one photo that are clear of its boxes, or of one painted landscape."""
    boxes = np.zeros((0, 4))
    if not sources or happens(random, _PAINTED_SHARE):
        paint = one_of(random, (landscapes.ground, landscapes.sky))
        picture = cv2.convertScaleAbs(paint(random, (_PHOTO_HEIGHT, _PHOTO_HEIGHT)), alpha=255)
    else:
        photo = one_of(random, one_of(random, sources))
        picture = np.asarray(open_photo(photo.path, at_least=_PHOTO_HEIGHT))
        boxes = np.reshape([box.edges for box in photo.boxes], (-1, 4)) * picture.shape[1] / photo.width
    cuts: list[np.ndarray] = []
    for _ in range(5 * _CUTS_OF_A_PHOTO):
        is_upright = happens(random, 0.5)
        zoom = log_uniform(random, 0.2, 1) * min(picture.shape[:2]) / WIDTH
        size = np.ceil(np.multiply((HEIGHT, WIDTH) if is_upright else (WIDTH, HEIGHT), zoom)).astype(int)
        low = (random.random(2) * (picture.shape[1::-1] - size)).astype(int)
        high = low + size
        if len(cuts) < _CUTS_OF_A_PHOTO and not ((boxes[:, :2] < high) & (boxes[:, 2:] > low)).all(1).any():
            cut = picture[low[1] : high[1], low[0] : high[0]]
            cuts.append(cv2.resize(cv2.transpose(cut) if is_upright else cut, (WIDTH, HEIGHT)))
    return cuts
