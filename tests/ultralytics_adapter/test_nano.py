"""nano needs no timm, and exports."""

import pytest
import torch
from support import run, unsettle_batch_norms
from ultralytics import YOLO

BUILD = """
import sys
from insulator_plugins import create_model
print([tuple(level) for level in create_model("insulator_nano").backbone.levels], "timm" in sys.modules)
"""


def test_it_is_built_without_timm(tmp_path):
    assert run("python", "-c", BUILD, cwd=tmp_path).strip() == "[(64, 8), (96, 16), (128, 32)] False"


def test_its_onnx_export_gives_the_same_output(tmp_path, monkeypatch):
    onnxruntime = pytest.importorskip("onnxruntime")
    monkeypatch.chdir(tmp_path)
    model, image = YOLO("insulator_nano.yaml"), torch.rand(1, 3, 96, 96)
    expected = unsettle_batch_norms(model.model).eval()(image)[0].detach()
    session = onnxruntime.InferenceSession(model.export(format="onnx", imgsz=96, simplify=False))
    (found,) = session.run(None, {"images": image.numpy()})
    torch.testing.assert_close(torch.from_numpy(found), expected, rtol=1e-4, atol=1e-4)
