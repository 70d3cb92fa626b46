"""A run's batches. Each depends on the seed and its step alone, however many workers draw them."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import Dataset

from insulator_plugins.datasets.rendering.chance import happens
from insulator_plugins.detection.boxes import Targets
from insulator_plugins.imaging.rectangles import Rect
from pretraining.augmentation import augment
from pretraining.runs import Run
from pretraining.sources import Photo, chances

_MOSAIC_SHARE_AT_THE_END = 0.2


class Batches(Dataset):
    def __init__(self, run: Run, photos: list[Photo]) -> None:
        self._run, self._photos, self._chances = run, photos, chances(photos, run.shares)

    def __len__(self) -> int:
        return self._run.steps

    def __getitem__(self, step: int) -> tuple[Tensor, Targets]:
        """RGB bytes of (batch, 3, size, size), and their boxes."""
        run = self._run
        random = np.random.default_rng([run.seed, step % (run.stored_batches or run.steps)])
        is_ending = step >= (1 - run.plain_ending) * run.steps
        mosaic_share = _MOSAIC_SHARE_AT_THE_END if is_ending else run.mosaic_share
        pictures = np.empty((run.batch, run.size, run.size, 3), np.uint8)
        parts = []
        for index, picture in enumerate(pictures):
            for area in (
                _quarters(random, run.size) if happens(random, mosaic_share) else [Rect(0, 0, run.size, run.size)]
            ):
                photo = self._photos[random.choice(len(self._photos), p=self._chances)]
                pixels, labels, boxes = augment(random, photo, np.array([area.width, area.height]), run.zoom)
                picture[area.y1 : area.y2, area.x1 : area.x2] = pixels
                parts.append((np.full_like(labels, index), labels, np.add(boxes, area[:2] * 2, dtype=np.float32)))
        targets = Targets(*(torch.from_numpy(np.concatenate(column)) for column in zip(*parts, strict=True)))
        return torch.from_numpy(pictures).permute(0, 3, 1, 2), targets


def _quarters(random: Generator, size: int) -> list[Rect]:
    x, y = random.integers(size // 4, 3 * size // 4, 2).tolist()
    return [Rect(0, 0, x, y), Rect(x, 0, size, y), Rect(0, y, x, size), Rect(x, y, size, size)]
