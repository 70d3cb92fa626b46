import pytest
import torch
from torchvision.ops import box_iou
from ultralytics import YOLO

from insulator_plugins.errors import InsulatorError


def boxes_of(weights, photo, **arguments):
    return YOLO(weights).predict(photo, **arguments)[0].boxes


@pytest.mark.parametrize(("name", "default"), [("v5", True), ("v4", False), ("stock", False)])
def test_one_switch_for_any_detector(name, default, detector, photo):
    weights = detector(name)
    results = {flag: boxes_of(weights, photo, soft_nms=flag).data for flag in (True, False)}
    assert torch.equal(boxes_of(weights, photo).data, results[default])
    assert torch.equal(results[True][0], results[False][0])
    assert results[True][:, 4].sum() < results[False][:, 4].sum()
    assert results[True][:, 4].min() >= 0.25


def test_without_decay_it_returns_what_the_host_does(detector, photo, scenes, tmp_path):
    weights, no_decay = detector("v4"), {"iou_threshold": 1.0}
    for arguments in ({}, {"agnostic_nms": True}, {"classes": [1], "max_det": 3}, {"iou": 0.3}):
        expected = boxes_of(weights, photo, **arguments).data
        assert len(expected) > 0
        torch.testing.assert_close(boxes_of(weights, photo, soft_nms=no_decay, **arguments).data, expected)

    def validated(setting):
        arguments = {"data": scenes, "plots": False, "project": tmp_path, "conf": 0.3, "soft_nms": setting}
        YOLO(weights).val(**arguments, save_txt=True, save_conf=True, name=str(setting)[:4])
        return sorted(path.read_text("utf-8") for path in (tmp_path / str(setting)[:4]).rglob("*.txt"))

    assert validated(no_decay) == validated(False) != validated(True)


def test_it_leaves_no_box_that_hard_nms_calls_a_duplicate(detector):
    boxes = boxes_of(detector("v5"), torch.rand(1, 3, 128, 128), conf=0.01, classes=0)
    assert len(boxes) > 20
    # Boxes at the edge are clipped after suppression, which changes their overlaps.
    inside = boxes.xyxy[((boxes.xyxy > 0) & (boxes.xyxy < 128)).all(dim=1)]
    assert 0.3 < box_iou(inside, inside).nan_to_num().triu(1).max() <= 0.7


def test_a_choice_made_in_training_stays_with_the_checkpoint(detector, short_run):
    model = YOLO(detector("v5"))
    model.train(**short_run, soft_nms=False)
    assert YOLO(model.trainer.last).model.yaml["soft_nms"] is False


def test_it_is_refused_where_it_cannot_apply(photo):
    with pytest.raises(InsulatorError, match="box detectors"):
        YOLO("yolo11n-seg.yaml").predict(photo, imgsz=64, soft_nms=True)
