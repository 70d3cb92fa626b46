"""A user's own module as a row."""

import json
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file
from support import run
from ultralytics import YOLO
from ultralytics.nn import tasks
from yolo_support import eager, train_until_interrupted, write_yaml

from insulator_plugins.errors import InsulatorError
from insulator_plugins.ultralytics.building.user_rows import user_code_in
from insulator_plugins.zoo import safetensors
from insulator_plugins.zoo.specs import read_yaml

pytestmark = pytest.mark.usefixtures("user_file")

# At a quarter of these widths, both rows give 64 channels.
STOCK = [[-1, 1, "Conv", [256, 3, 8]], [-1, 1, "Conv", [256, 3, 2]]]
REST = [[-1, 1, "Conv", [64]], [[-1], 1, "Detect", ["nc"]]]


def yaml_with(*rows, **keys):
    return write_yaml(Path("mine.yaml"), STOCK, [*rows, *REST], width_multiple=0.25, depth_multiple=0.5, **keys)


@pytest.mark.parametrize(
    ("row", "shapes", "channels"),
    [
        ([-1, 1, "my_code.Gate", []], [(16, 64), (64, 16)], 64),
        ([-1, 1, "my_code.Gate", [8]], [(8, 64), (64, 8)], 64),
        ([-1, 1, "my_code.Gate", [256, 8]], [(8, 64), (64, 8)], 64),
        ([-1, 1, "my_code.Gate", [{"channel": 64, "reduction": 64}]], [(1, 64), (64, 1)], 64),
        ([-1, 1, "my_code.Project", []], [(64, 64)], 64),
        ([-1, 1, "my_code.Project", [512, 3]], [(128, 64)], 128),
        ([-1, 1, "my_code.Project", [256, 512, 3]], [(128, 64)], 128),
        ([-1, 4, "my_code.Project", [512]], [(128, 64), (128, 128)], 128),
        ([-1, 1, "my_code.Project", [{"oup": 24}]], [(24, 64)], 24),
        ([-1, 6, "my_code.Stack", [128, False]], [(32, 64), (32, 32), (32, 32)], 32),
        ([-1, 4, "my_code.Stack", []], [(64, 64), (64, 64)], 64),
        ([-1, 1, "my_code.Halve", []], [(32, 64)], 32),
        ([-1, 1, "my_code.Halve", [64]], [(32, 64)], 32),
        ([-1, 1, "my_code.Sharpen", []], [], 64),
        ([[-1, 1], 1, "my_code.Join", []], [], 128),
        ([-1, 1, "timm.layers.SEModule", [0.25]], [(16, 64), (64, 16)], 64),
    ],
)
def test_channels_are_filled_in_and_found_by_running(row, shapes, channels):
    layers = YOLO(yaml_with(row)).model.model
    assert [one.shape[:2] for one in layers[2].parameters() if one.ndim == 4] == shapes
    assert (layers[2].type, layers[3].conv.in_channels) == (row[2], channels)


def test_a_neck_of_ones_own_feeds_a_head():
    rows = [[[0, 1], 1, "my_code.Levels", []], [-1, 1, "Detect", ["nc"]]]
    assert YOLO(write_yaml(Path("m.yaml"), STOCK, rows)).model.stride.tolist() == [8, 16]


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("my_code.l1", [], "not a subclass of torch.nn.Module"),
        ("pathlib.Path", [], "not a subclass of torch.nn.Module"),
        ("my_cod.Gate", [], "needs my_cod.py"),
        ("my_code.Gait", [], "no Gait in"),
        ("my_code.Gate", [256], "could be misread"),
        ("my_code.Gate", [{"ratio": 2}], "ratio"),
        ("my_code.Halve", [{"start_as_identity": True}], "leave out start_as_identity"),
        ("my_code.Unpicklable", [], "no checkpoint could hold it"),
        ("ultralytics.nn.modules.Detect", ["nc"], "a head of your own"),
    ],
)
def test_what_cannot_work_is_refused(name, arguments, cause):
    with pytest.raises(InsulatorError, match=rf"mine\.yaml, row 2 .*{cause}"):
        YOLO(yaml_with([-1, 1, name, arguments]))


def test_it_keeps_a_checkpoints_weights_starts_as_the_identity_and_learns():
    stock = eager(YOLO(yaml_with())).model
    ours = YOLO(yaml_with([-1, 1, "my_code.Gate", [{"start_as_identity": True}]])).model.eval()
    ours.load(stock)
    image = torch.rand(2, 3, 64, 64)
    torch.testing.assert_close(ours(image)[0], stock(image)[0], rtol=0, atol=0)
    ours.train()(image)["scores"].square().sum().backward()
    assert ours.model[2].share.grad != 0


@pytest.mark.parametrize(("name", "scale"), [("C3k2", "n"), ("C3k2", "m"), ("C3", "n")])
def test_a_subclass_of_a_stock_block_takes_its_weights_and_gives_them_back(name, scale, user_file):
    user_file.write_text(f"from ultralytics.nn.modules import {name}\nclass Mine({name}): pass\n", encoding="utf-8")
    rows = ([-1, 4, one, [512, False]] for one in (name, "my_code.Mine", name))
    stock, ours, back = (YOLO(yaml_with(row, scales={scale: [0.5, 0.25, 1024]})) for row in rows)
    ours.model.load(eager(stock).model)
    back.model.load(ours.model)
    image = torch.rand(1, 3, 64, 64)
    for model in (ours.model, back.model):
        torch.testing.assert_close(model.eval()(image)[0], stock.model(image)[0], rtol=0, atol=0)


def test_fusing_beside_our_layers_changes_nothing():
    model = eager(YOLO(yaml_with([-1, 1, "CBR", [64]], [-1, 1, "my_code.Gate", []]))).model
    image = torch.rand(2, 3, 64, 64)
    expected = model(image)[0]
    torch.testing.assert_close(model.fuse()(image)[0], expected, atol=1e-3, rtol=1e-3)


def test_it_trains_resumes_in_the_yolo_command_and_exports(short_run, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    model = yaml_with([-1, 1, "my_code.Gate", [{"start_as_identity": True}]])
    last = train_until_interrupted(model, 1, **short_run | {"epochs": 2, "imgsz": 64, "box_loss": "my_code.l1"})
    assert "from epoch 2 to 2" in run("yolo", "train", "resume", f"model={last}", cwd=tmp_path)

    trained, image = YOLO(last), torch.rand(2, 3, 64, 96)
    assert trained.model.model[2].share != 0
    session = onnxruntime.InferenceSession(trained.export(format="onnx", imgsz=64, dynamic=True, simplify=False))
    found = torch.from_numpy(session.run(None, {"images": image.numpy()})[0])
    torch.testing.assert_close(found, trained.model(image)[0], atol=1e-3, rtol=1e-3)


def test_a_checkpoint_without_its_module_says_which_file_it_needs_and_asks_no_registry(user_file, monkeypatch):
    YOLO(yaml_with([-1, 1, "my_code.Gate", []])).save("m.pt")
    assert b"This model needs insulator-plugins" in Path("m.pt").read_bytes()
    del sys.modules["my_code"]
    user_file.unlink()
    monkeypatch.setattr(tasks, "check_requirements", lambda name: pytest.fail(f"it would install {name}"))
    with pytest.raises(InsulatorError, match=r"my_code\.Gate needs my_code\.py"):
        YOLO("m.pt")


@pytest.mark.skipif(torch.__version__ < "2.6", reason="the host loads safely from this torch on")
def test_safe_loading_imports_nothing(monkeypatch):
    YOLO(yaml_with([-1, 1, "my_code.Gate", []])).save("m.pt")
    del sys.modules["my_code"]
    monkeypatch.setattr(tasks, "SAFE_LOAD", True)
    for file in ("m.pt", "mine.yaml"):
        with pytest.raises((InsulatorError, TypeError), match=r"SAFE_LOAD|outside the supported"):
            YOLO(file)
    assert "my_code" not in sys.modules


@pytest.mark.parametrize("head", [[-1, 1, "my_code.Gate", []], [-1, 1, "YOLOv5Detect", [{"box_loss": "my_code.l1"}]]])
def test_a_safetensors_file_imports_nothing(head):
    model = read_yaml("insulator_lite")
    model["head"][-1] = head
    header = {"format": 1, "model": model, "classes": ["a", "b", "c"], "imgsz": 64}
    save_file({}, "m.safetensors", {safetensors.HEADER_KEY: json.dumps(header)})
    with pytest.raises((InsulatorError, TypeError), match=r"not made of|box_loss"):
        safetensors.read(Path("m.safetensors"))
    assert "my_code" not in sys.modules


def test_the_code_that_a_run_names_is_listed():
    model = tasks.yaml_model_load(yaml_with([-1, 1, "my_code.Gate", []], [-1, 1, "nn.Identity", []]))
    found = user_code_in(model, {"box_loss": "my_code.l1", "data": "data.yaml"})
    assert found == {"my_code.Gate": sys.modules["my_code"].Gate, "my_code.l1": sys.modules["my_code"].l1}
    assert user_code_in(tasks.yaml_model_load("yolo11n_eca.yaml"), {"box_loss": "wiou"}) == {}
