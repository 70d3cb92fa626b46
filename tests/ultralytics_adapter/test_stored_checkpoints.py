"""Checkpoints pickle our classes, so a rename that every other test follows would still strand users' weights."""

import copy
import shutil

import pytest
import torch
from support import REPOSITORY
from ultralytics import YOLO, __version__
from ultralytics.utils.checks import check_version

from insulator_plugins.conversion import convert

IMAGE = torch.linspace(0, 1, 3 * 64 * 64).view(1, 3, 64, 64)
RELEASED = [
    "yolov4_0.1",
    "yolov5_0.1",
    "task_aligned_0.1",
    "timm_trunk_0.1",
    "blocks_0.2",
    "dino_0.2",
    "interrupted_0.2",
]


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_checkpoint_gives_the_output_that_it_was_saved_with(name):
    model = YOLO(REPOSITORY / "tests/stored" / f"{name}.pt")
    rebuilt = type(model.model)(model.model.yaml, verbose=False).eval()  # as resuming and fine-tuning do
    rebuilt.load(model.model)
    for network in (rebuilt, model.model, copy.deepcopy(model.model).fuse()):
        assert_gives_its_output(network, model.ckpt)


def assert_gives_its_output(network, checkpoint):
    found, saved = network(IMAGE)[0], checkpoint["output"]
    torch.testing.assert_close(found, saved, atol=1e-3, rtol=1e-3)
    torch.testing.assert_close(found[:, 4:], saved[:, 4:], atol=1e-7, rtol=1e-3)  # an untrained model's scores are tiny


def test_a_checkpoint_that_was_saved_fused_does_too():
    model = YOLO(REPOSITORY / "tests/stored/fused_0.2.pt")
    assert_gives_its_output(model.model, model.ckpt)
    assert_gives_its_output(model.model.fuse(), model.ckpt)


@pytest.mark.skipif(not check_version(__version__, "8.4.190"), reason="Ultralytics resumes no run of a later release")
def test_a_released_run_resumes(scenes, tmp_path):
    model = YOLO(shutil.copy(REPOSITORY / "tests/stored/interrupted_0.2.pt", tmp_path))
    model.train(resume=True, data=str(scenes), save_dir=str(tmp_path / "run"))
    assert (model.trainer.start_epoch, model.model.yaml["insulator_recipe"]) == (1, {"freeze_epochs": 1})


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
