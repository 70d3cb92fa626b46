"""The YOLOv4 models' NMS threshold is their paper's, unless the user gives one."""

import pytest
from support import REPOSITORY
from ultralytics import YOLO
from ultralytics.models.yolo.detect import DetectionPredictor
from ultralytics.utils import DEFAULT_CFG_DICT


@pytest.mark.parametrize("export", [None, {}, {"nms": True}], ids=["checkpoint", "onnx", "onnx with nms"])
def test_predictions_use_it(export, detector, photo):
    model = YOLO(checkpoint := detector("v4"))
    for layer in model.model.model[-1].head.predictors:
        layer.weight.data.unflatten(0, (3, -1))[:, :4] = 0  # boxes of their anchors' shapes, so neighbours overlap
        layer.bias.data.unflatten(0, (3, -1))[:, :4] = 0.3
    model.save(checkpoint)
    at = {iou: YOLO(checkpoint).predict(photo, iou=iou, max_det=900)[0].boxes.data for iou in (0.5, 0.7)}
    assert len(at[0.5]) + 20 < len(at[0.7])
    model = YOLO(checkpoint if export is None else YOLO(checkpoint).export(format="onnx", max_det=900, **export))
    for _ in range(2):  # the host sets a predictor up once, and then updates its arguments
        assert len(model.predict(photo, max_det=900)[0]) == pytest.approx(len(at[0.5]), abs=2)  # but for rounding
    if not export:
        assert len(model.predict(photo, iou=0.7, max_det=900)[0]) == len(at[0.7])


@pytest.mark.parametrize(("family", "given", "used"), [("v4", {}, 0.5), ("v4", {"iou": 0.7}, 0.7), ("v5", {}, 0.7)])
def test_training_and_validation_use_it(family, given, used, detector, short_run):
    model, seen = YOLO(detector(family)), []
    model.add_callback("on_val_end", lambda validator: seen.append(validator.args.iou))
    model.train(**short_run | {"imgsz": 64}, **given)
    model.val(data=short_run["data"], project=short_run["project"], plots=False, **given)
    assert {model.trainer.args.iou, *seen} == {used}


def test_a_released_checkpoint_gets_it_too(photo):
    model = YOLO(REPOSITORY / "tests/stored/yolov4_0.1.pt")
    model.predict(photo, imgsz=64)
    assert model.predictor.args.iou == 0.5


def test_the_hosts_own_default_counts_as_given_when_it_is_passed_on(detector, photo):
    exported = YOLO(checkpoint := detector("v4")).export(format="onnx")
    for file in (checkpoint, exported):
        model = YOLO(file)
        model.predict(photo, iou=DEFAULT_CFG_DICT["iou"])
        assert model.predictor.args.iou == 0.7
    predictor = DetectionPredictor(overrides={"model": checkpoint, "save": False})
    predictor(photo)
    assert predictor.args.iou == 0.5
