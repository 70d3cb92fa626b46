"""The plugin must not change anybody's existing pipeline."""

from contextlib import suppress

import pytest
import torch
from support import run
from ultralytics.nn import tasks
from ultralytics.utils import ROOT
from yolo_support import train_until_interrupted

from insulator_plugins.ultralytics.building.row_names import ROW_NAMES, is_stock_name
from insulator_plugins.zoo.specs import list_models


def test_they_train_and_predict_bit_for_bit(short_run, photo, tmp_path):
    script = f"""
import hashlib, torch
from ultralytics import YOLO
torch.manual_seed(0)
model = YOLO("yolo11n.yaml")
model.train(**{short_run | {"imgsz": 64}!r})
boxes = model.predict({str(photo)!r}, conf=1e-6)[0].boxes.data
assert len(boxes)
tensors = [*model.trainer.model.state_dict().values(), boxes]
digest = hashlib.sha256(b"".join(tensor.numpy().tobytes() for tensor in tensors)).hexdigest()
print(digest, sorted(model.ckpt["train_args"]))
"""
    on, off = (run("python", "-c", script, cwd=tmp_path, INSULATOR_PLUGINS=flag).splitlines()[-1] for flag in "10")
    assert on == off


def test_their_checkpoints_resume_without_the_plugin_even_after_plugin_arguments(short_run, tmp_path):
    arguments = short_run | {"imgsz": 64, "epochs": 2, "soft_nms": True, "freeze_epochs": 1}
    last = train_until_interrupted("yolo11n.yaml", 1, **arguments)
    script = f"""
import sys
sys.modules["insulator_plugins"] = None
from ultralytics import YOLO
YOLO({str(last)!r}).train(resume=True)
"""
    assert "from epoch 2 to 2" in run("python", "-c", script, cwd=tmp_path, INSULATOR_PLUGINS="0")


def test_no_name_shadows_a_stock_one():
    assert not [name for name in ROW_NAMES if is_stock_name(name)]
    assert not {path.stem for path in ROOT.rglob("*.yaml")} & set(list_models())


@pytest.mark.parametrize("last_row", ["Conv", "DBRCBR", "NoSuchBlock"])
def test_a_yamls_activation_stays_its_own(last_row):
    rows = [[-1, 1, "Conv", [8]], [-1, 1, last_row, [8]]]
    with suppress(KeyError, ValueError):
        layers, _ = tasks.parse_model(
            {"nc": 1, "activation": "torch.nn.ReLU()", "backbone": rows, "head": []}, 3, False
        )
        assert isinstance(layers[0].act, torch.nn.ReLU)
    assert isinstance(tasks.Conv(3, 8).act, torch.nn.SiLU)
