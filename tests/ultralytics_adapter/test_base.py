"""`insulator_base.pt` through checkpoints and exports."""

import onnxruntime
import pytest
import torch
from PIL import Image
from support import REPOSITORY
from torchvision.transforms.functional import to_tensor
from ultralytics import YOLO
from ultralytics.nn.tasks import torch_safe_load


@pytest.fixture(scope="module")
def base():
    return YOLO("insulator_base.pt")


def pictures(batch, height, width):
    picture = Image.open(REPOSITORY / "docs/images/heatmap.jpg").resize((width, height))
    return to_tensor(picture).repeat(batch, 1, 1, 1)


def assert_agrees(found, base, images):
    found, expected = torch.from_numpy(found), base.model(images)[0].detach()
    assert expected[:, 4:].max() > 0.25
    torch.testing.assert_close(found[:, :4], expected[:, :4], atol=0.05, rtol=0)
    torch.testing.assert_close(found[:, 4:], expected[:, 4:], atol=0.001, rtol=0)


def test_dynamic_onnx_agrees_at_other_batches_and_shapes(base):
    session = onnxruntime.InferenceSession(base.export(format="onnx", dynamic=True, imgsz=64, simplify=False))
    for images in (pictures(1, 128, 128), pictures(2, 96, 192)):
        assert_agrees(session.run(None, {"images": images.numpy()})[0], base, images)


def test_openvino_agrees(base):
    openvino = pytest.importorskip("openvino", reason="OpenVINO is tested with the newest torch only")
    folder = base.export(format="openvino", imgsz=(96, 192))
    network = openvino.compile_model(f"{folder}/insulator_base.xml", "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    images = pictures(1, 96, 192)
    assert_agrees(network(images.numpy())[0], base, images)


def test_its_checkpoint_loads_without_running_code(base):
    if not hasattr(torch.serialization, "add_safe_globals"):
        pytest.skip("this torch has no restricted loading of modules")
    base.save("saved.pt")
    loaded = torch_safe_load("saved.pt", safe_only=True)[0]["model"].float()
    images = pictures(1, 96, 192)
    assert_agrees(loaded(images)[0].detach().numpy(), base, images)
