"""The shipped weights, by their bare names."""

import json
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file
from support import REPOSITORY, run
from ultralytics import YOLO
from yolo_support import tiny_yaml

from insulator_plugins.conversion import convert
from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import sha256
from insulator_plugins.zoo import safetensors
from insulator_plugins.zoo.specs import measure
from insulator_plugins.zoo.weights import WEIGHTS

CLASSES = ["insulator", "broken", "pollution-flashover"]
PICTURE = REPOSITORY / "docs/images/heatmap.jpg"  # a real insulator string, tinted


def test_it_keeps_to_its_budget():
    size = measure(safetensors.read(WEIGHTS["insulator_lite.pt"].file).spec, 640)
    assert size.parameters <= 4e6
    assert size.flops <= 6.37e9  # YOLO11n's
    assert WEIGHTS["insulator_lite.pt"].file.stat().st_size <= 8e6


@pytest.mark.parametrize("weights", WEIGHTS.values(), ids=WEIGHTS)
def test_a_record_describes_its_file_which_is_in_half_precision(weights):
    trained = safetensors.read(weights.file)
    assert (tuple(trained.class_names), trained.image_size) == (weights.classes, weights.image_size)
    assert sha256(weights.file) == weights.sha256
    assert {tensor.dtype for tensor in load_file(weights.file).values()} == {torch.float16, torch.int64}


@pytest.mark.parametrize("name", WEIGHTS)
def test_the_command_line_predicts_offline_and_leaves_no_model_behind(name, tmp_path):
    words = [f"model={name}", f"source={PICTURE}", "save=False"]
    output = run("yolo", "predict", *words, cwd=tmp_path, HF_HUB_OFFLINE="1", ULTRALYTICS_SAFE_LOAD="true")
    assert "x640 1 insulator" in output
    assert not list(tmp_path.rglob("*.pt"))


def test_loading_draws_no_random_numbers():
    state = torch.get_rng_state()
    model = YOLO("insulator_lite.pt")
    assert torch.equal(torch.get_rng_state(), state)
    assert (list(model.names.values()), model.overrides["imgsz"]) == (CLASSES, 640)


def test_its_export_lands_in_the_working_folder_and_finds_the_same():
    export = YOLO("insulator_lite.pt").export(format="onnx", dynamic=True, simplify=False)
    assert Path(export).resolve() == Path.cwd() / "insulator_lite.onnx"
    exported, original = (YOLO(model).predict(PICTURE)[0].boxes.data for model in (export, "insulator_lite.pt"))
    assert len(original)
    torch.testing.assert_close(exported, original, atol=0.01, rtol=0)


@pytest.mark.parametrize(
    ("model", "more"), [("insulator_lite.pt", {}), ("insulator_lite.yaml", {"pretrained": "insulator_lite.pt"})]
)
def test_fine_tuning_on_other_classes_starts_from_its_weights(model, more, short_run):
    tuned = YOLO(model)
    tuned.train(**short_run, **more, optimizer="SGD", lr0=0.0, warmup_epochs=0)
    assert len(tuned.names) == 2
    for row in (0, 1):
        before, after = (list(one.model.model[row].parameters()) for one in (YOLO("insulator_lite.pt"), tuned))
        torch.testing.assert_close(after, before, atol=1e-3, rtol=1e-3)


def test_its_recipe_trains_by_its_bare_name(short_run):
    model = YOLO("insulator_lite.yaml")
    model.train(cfg="recipe_lite.yaml", **short_run)
    assert (model.trainer.args.flipud, type(model.trainer.optimizer).__name__) == (0.5, "AdamW")


def test_a_local_file_of_that_name_wins(detector):
    detector("v4").rename("insulator_lite.pt")
    assert len(YOLO("insulator_lite.pt").names) == 2


def test_a_checkpoint_survives_safetensors(detector):
    source = detector("v5")
    convert(source, Path("model.safetensors"))
    convert(Path("model.safetensors"), Path("back.pt"))
    original, back = YOLO(source), YOLO("back.pt")
    assert (back.names, back.overrides["imgsz"], back.model.yaml["soft_nms"]) == (original.names, 128, True)
    torch.testing.assert_close(back.model.state_dict(), original.model.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("header", [None, {safetensors.HEADER_KEY: json.dumps({"format": 2})}])
def test_foreign_and_newer_safetensors_are_refused(header):
    save_file({"weight": torch.ones(1)}, "other.safetensors", header)
    with pytest.raises(InsulatorError, match="format 1"):
        convert(Path("other.safetensors"), Path("other.pt"))


def test_loading_predicting_and_exporting_import_no_slow_library(photo, tmp_path):
    YOLO(tiny_yaml(tmp_path, "v4", ("MobileNetV1", {"width": 0.25}))).save("mobilenet.pt")
    script = f"""
import sys
from ultralytics import YOLO
YOLO("insulator_lite.pt").save("tuned.pt")
for weights in ("insulator_lite.pt", "insulator_base.pt", "tuned.pt", "mobilenet.pt"):
    YOLO(weights).predict({str(photo)!r}, imgsz=64)
YOLO(YOLO("tuned.pt").export(format="onnx", imgsz=64)).predict({str(photo)!r})
print(sorted(sys.modules.keys() & {{"timm", "torchvision"}}))
"""
    assert run("python", "-c", script, cwd=tmp_path).splitlines()[-1] == "[]"
