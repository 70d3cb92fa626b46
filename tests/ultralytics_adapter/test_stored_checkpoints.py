"""Checkpoints pickle our classes, so a rename that every other test follows would still strand users' weights."""

import copy

import pytest
import torch
from support import REPOSITORY
from ultralytics import YOLO

from insulator_plugins.conversion import convert


@pytest.mark.parametrize("name", ["yolov4_0.1", "yolov5_0.1", "task_aligned_0.1", "timm_trunk_0.1"])
def test_a_released_checkpoint_gives_the_output_that_it_was_saved_with(name):
    model = YOLO(REPOSITORY / "tests/stored" / f"{name}.pt")
    rebuilt = type(model.model)(model.model.yaml, verbose=False).eval()  # as resuming and fine-tuning do
    rebuilt.load(model.model)
    image = torch.linspace(0, 1, 3 * 64 * 64).view(1, 3, 64, 64)
    for network in (rebuilt, model.model, copy.deepcopy(model.model).fuse()):
        torch.testing.assert_close(network(image)[0], model.ckpt["output"], atol=1e-3, rtol=1e-3)


def test_released_tensors_and_exports_give_the_checkpoints_boxes(photo, tmp_path):
    stored = REPOSITORY / "tests/stored"
    convert(stored / "task_aligned_1.safetensors", tmp_path / "converted.pt")
    options = {"imgsz": 64, "conf": 0.001, "max_det": 5}
    expected = YOLO(stored / "task_aligned_0.1.pt").predict(photo, soft_nms="linear", **options)[0].boxes.data
    assert len(expected)
    for model, more in (("converted.pt", {"soft_nms": "linear"}), (stored / "task_aligned_1.onnx", {})):
        torch.testing.assert_close(
            YOLO(model).predict(photo, **options, **more)[0].boxes.data, expected, atol=0.01, rtol=0
        )
