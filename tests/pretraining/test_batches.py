from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from pretraining import augmentation
from pretraining.batches import Batches
from pretraining.runs import DINO_MIX, LITE
from pretraining.sources import Photo, chances


def photo(source, labels, path=None):
    boxes = np.tile([260.0, 140.0, 330.0, 180.0], (len(labels), 1))
    return Photo(path, np.array([640.0, 360.0]), np.array(labels, int), boxes, source)


@pytest.fixture
def white_box(tmp_path):
    picture = Image.new("RGB", (640, 360))
    picture.paste("white", (260, 140, 330, 180))
    picture.save(tmp_path / "box.png")
    return photo("idd", [1], tmp_path / "box.png")


def test_boxes_follow_their_pixels_through_flips_turns_zooms_and_mosaics(white_box, monkeypatch):
    monkeypatch.setattr(augmentation, "_recolour", lambda random, pixels: pixels)
    monkeypatch.setattr(augmentation, "_MIN_DEFECT_SHARE", 0)
    monkeypatch.setattr(augmentation, "_MIN_DEFECT_SIDE", 0)
    pictures, targets = Batches(replace(LITE, size=256), [white_box])[0]
    boxed = torch.zeros_like(pictures[:, 0], dtype=torch.bool)
    for image, (x1, y1, x2, y2) in zip(targets.images, targets.boxes.round().int(), strict=True):
        boxed[image, y1:y2, x1:x2] = True
    white = pictures[:, 0] > 127
    assert len(targets.boxes) > len(pictures)
    assert (white & boxed).sum() / (white | boxed).sum() > 0.995


def test_a_batch_depends_on_the_seed_and_the_step_alone(white_box):
    run = replace(DINO_MIX, size=64, batch=2)
    batches = Batches(run, [white_box])
    first, second = batches[0][0], batches[1][0]
    assert torch.equal(second, Batches(run, [white_box])[1][0])
    assert not torch.equal(first, second)
    assert not torch.equal(first, Batches(replace(run, seed=9), [white_box])[0][0])


def test_sources_are_drawn_by_their_shares_and_not_by_their_sizes():
    photos = [photo("idd", [1]), photo("cplid", [0]), photo("cplid", [0, 1]), *[photo("aerial", [])] * 5]
    shares = {"idd": 0.4, "cplid": 0.3, "aerial": 0.1, "rendered": 0.2}
    assert chances(photos, shares) * 0.8 == pytest.approx([0.4, 0.2, 0.1, *[0.02] * 5])
