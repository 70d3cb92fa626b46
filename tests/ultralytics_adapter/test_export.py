import runpy

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from PIL import Image
from support import REPOSITORY, run, unsettle_batch_norms
from ultralytics import YOLO
from yolo_support import eager, tiny_yaml

from insulator_plugins.errors import InsulatorError

EXAMPLE = REPOSITORY / "examples/onnx_detect.py"


def assert_same_detections(exported, weights, photo, **arguments):
    found = YOLO(exported, task="detect").predict(photo)[0].boxes.data
    expected = YOLO(weights).predict(photo, **arguments)[0].boxes.data
    assert len(expected) > 5
    assert found[:, 4].sum().item() == pytest.approx(expected[:, 4].sum().item(), rel=0.01)
    tolerance = torch.tensor([0.1, 0.1, 0.1, 0.1, 0.001, 0])
    assert ((expected[:20, None] - found).abs() <= tolerance).all(dim=2).any(dim=1).all()  # near ties may swap


@pytest.mark.parametrize(("family", "backbone"), [("v4", ("MobileNetV1", {})), ("v5", None)])
def test_dynamic_onnx_agrees_at_other_batches_and_shapes(family, backbone, tmp_path):
    model = eager(YOLO(tiny_yaml(tmp_path, family, backbone)))
    session = onnxruntime.InferenceSession(model.export(format="onnx", dynamic=True, imgsz=128))
    for shape in ((1, 3, 128, 128), (3, 3, 64, 192)):
        images = torch.rand(shape)
        found = torch.from_numpy(session.run(None, {"images": images.numpy()})[0])
        torch.testing.assert_close(found, model.model(images)[0], atol=0.02, rtol=0.01)


@pytest.mark.parametrize("format", ["onnx", "torchscript"])
@pytest.mark.parametrize("nms", [False, True])
def test_an_export_keeps_its_soft_nms(format, nms, detector, photo):
    weights = detector("v5")
    assert_same_detections(YOLO(weights).export(format=format, nms=nms), weights, photo)


@pytest.mark.parametrize(("name", "soft_nms"), [("v5", False), ("stock", "linear")])
def test_the_switch_holds_for_built_in_nms(name, soft_nms, detector, photo):
    weights = detector(name)
    exported = YOLO(weights).export(format="onnx", nms=True, soft_nms=soft_nms)
    assert_same_detections(exported, weights, photo, soft_nms=soft_nms)


def test_soft_nms_in_a_dynamic_graph_takes_any_batch_and_may_find_nothing(detector):
    weights = detector("v5")
    images = torch.rand(3, 3, 64, 192)
    for confidence in (0.25, 0.99999):
        exported = YOLO(weights).export(format="onnx", nms=True, dynamic=True, conf=confidence, max_det=10)
        batch = onnxruntime.InferenceSession(exported).run(None, {"images": images.numpy()})[0]
        assert batch.shape == (3, 10, 6)
        for rows, result in zip(batch, YOLO(weights).predict(images, conf=confidence, max_det=10), strict=True):
            np.testing.assert_allclose(rows[rows[:, 4] > 0, 4:], result.boxes.data[:, 4:], atol=1e-3)


def test_an_export_holds_plain_pointwise_convolutions():
    graph = onnx.load(YOLO("insulator_lite.yaml").export(format="onnx", imgsz=128, simplify=False)).graph
    dilations = {tuple(value.ints) for node in graph.node for value in node.attribute if value.name == "dilations"}
    assert dilations == {(1, 1)}


def test_a_format_that_cannot_hold_soft_nms_stops(detector):
    with pytest.raises(InsulatorError, match="format=openvino cannot hold"):
        YOLO(detector("v5")).export(format="openvino", nms=True)


def test_the_example_finds_the_same_boxes_without_torch(detector, photo, tmp_path):
    weights = detector("v5")
    exported = YOLO(weights).export(format="onnx", nms=True)
    frame = np.array(Image.open(photo).crop((0, 0, 256, 144)))
    expected = YOLO(exported, task="detect").predict(np.ascontiguousarray(frame[..., ::-1]))[0].boxes.data

    found = runpy.run_path(EXAMPLE)["detect"](onnxruntime.InferenceSession(exported), frame)

    np.testing.assert_allclose(found[0], expected[0], atol=0.5)
    np.save(tmp_path / "frame.npy", frame)
    script = (
        "import runpy, sys; sys.modules.update(torch=None, PIL=None, cv2=None); del sys.argv[0];"
        "runpy.run_path(sys.argv[0], run_name='__main__')"
    )
    assert len(run("python", "-c", script, EXAMPLE, exported, "frame.npy", cwd=tmp_path).splitlines()) == len(found)


@pytest.mark.parametrize("precision", [{}, {"quantize": 8}], ids=["fp32", "int8"])
def test_openvino_exports_predict_with_soft_nms(precision, scenes, photo, tmp_path):
    pytest.importorskip("nncf", reason="OpenVINO is tested with the newest torch only")
    model = YOLO(tiny_yaml(tmp_path))
    unsettle_batch_norms(model.model).eval()  # an eager random network would amplify the rounding
    calibration = {"data": str(scenes)} if precision else {}
    exported = YOLO(model.export(format="openvino", imgsz=128, **precision, **calibration), task="detect")

    found, expected = (m.predict(photo, imgsz=128, conf=0.01)[0].boxes.conf for m in (exported, model))

    assert exported.predictor.model.metadata["soft_nms"]["method"] == "gaussian"
    assert len(expected) > 0
    torch.testing.assert_close(found[:3], expected[:3], rtol=0.1, atol=0)
