"""Checkpoints pickle our classes, so a rename that every other test follows would still strand users' weights."""

import copy

import pytest
import torch
from support import REPOSITORY
from ultralytics import YOLO


@pytest.mark.parametrize("name", ["yolov4_0.1", "yolov5_0.1", "task_aligned_0.1", "timm_trunk_0.1"])
def test_a_released_checkpoint_gives_the_output_that_it_was_saved_with(name):
    model = YOLO(REPOSITORY / "tests/stored" / f"{name}.pt")
    rebuilt = type(model.model)(model.model.yaml, verbose=False).eval()  # as resuming and fine-tuning do
    rebuilt.load(model.model)
    image = torch.linspace(0, 1, 3 * 64 * 64).view(1, 3, 64, 64)
    for network in (rebuilt, model.model, copy.deepcopy(model.model).fuse()):
        torch.testing.assert_close(network(image)[0], model.ckpt["output"], atol=1e-3, rtol=1e-3)
