import re
import subprocess
import sys

import pytest
import torch
import yaml
from support import PARAMETERS, unsettle_batch_norms
from typer.testing import CliRunner

from insulator_plugins.cli import app
from insulator_plugins.detection.boxes import Targets
from insulator_plugins.nn.flops import count_flops
from insulator_plugins.nn.folding import fold_batch_norms
from insulator_plugins.zoo.listing import listing
from insulator_plugins.zoo.specs import Detector, ModelSpec, list_models, measure, read_spec

HEADLINE_MODELS = ["mnv1_yolov4_scse", "yolov5s_eca_bifpn"]


def test_the_listing_has_every_model_with_its_parameter_count(tmp_path, monkeypatch):
    monkeypatch.setenv("INSULATOR_CACHE", str(tmp_path))
    output = CliRunner().invoke(app, ["models"]).output
    counts = re.findall(r"^(\w+) +([\d,]{7,}) ", output, re.MULTILINE)
    assert {name: int(count.replace(",", "")) for name, count in counts} == PARAMETERS


def test_the_listing_is_measured_again_only_when_a_model_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("INSULATOR_CACHE", str(tmp_path / "cache"))
    for module in ("listing", "specs"):
        monkeypatch.setattr(f"insulator_plugins.zoo.{module}.MODEL_YAMLS", tmp_path)

    def parameters(classes):
        rows = [[-1, 1, name, [{"width": 4}]] for name in ("YOLOv5Backbone", "YOLOv4Neck")]
        model = {"nc": classes, "backbone": rows, "head": [[-1, 1, "YOLOv4Detect", ["nc"]]]}
        (tmp_path / "tiny.yaml").write_text(yaml.safe_dump(model), encoding="utf-8")
        return listing()[0].parameters

    one_class = parameters(1)
    assert parameters(2) > one_class
    for saved in (tmp_path / "cache").iterdir():
        saved.write_bytes(saved.read_bytes()[:9])
    assert parameters(1) == one_class
    monkeypatch.delattr("insulator_plugins.zoo.specs.measure")
    assert parameters(1) == one_class


def test_the_listings_flops_include_attention():
    spec = read_spec("insulator_base")
    small, large = (measure(spec, side).flops for side in (64, 640))
    assert small == count_flops(Detector(spec).eval(), torch.zeros(1, 3, 64, 64))  # as `compare` counts

    def attention(tokens):
        return 12 * 4 * tokens**2 * 384

    # All else grows with the area, but for the class token's share.
    assert large - attention(1601) == pytest.approx(100 * (small - attention(17)), rel=1 / 17)
    assert attention(1601) > 0.3 * large


@pytest.mark.parametrize("name", list_models())
def test_a_spec_survives_being_written_as_yaml(name):
    spec = read_spec(name)
    assert ModelSpec.from_yaml(spec.to_yaml()) == spec


@pytest.mark.parametrize(
    "name", [*HEADLINE_MODELS, "insulator_lite", "mnv2_yolov4_scse", "mnv3_yolov4_scse", "ghost_yolov4_scse"]
)
def test_folding_removes_every_batch_norm_and_keeps_the_output(name):
    # In float64, since an untrained trunk's activations reach the thousands.
    model = unsettle_batch_norms(Detector(read_spec(name))).eval().requires_grad_(False).double()
    image = torch.rand(1, 3, 64, 128).double()
    expected = model.backbone(image), model(image)
    fold_batch_norms(model)
    assert not any(isinstance(layer, torch.nn.BatchNorm2d) for layer in model.modules())
    torch.testing.assert_close((model.backbone(image), model(image)), expected)


@pytest.mark.parametrize("name", HEADLINE_MODELS)
def test_backward_is_deterministic_and_reaches_every_parameter_without_boxes(name):
    model = Detector(read_spec(name))
    nothing = Targets(torch.zeros(0).long(), torch.zeros(0).long(), torch.zeros(0, 4))
    torch.use_deterministic_algorithms(True)
    try:
        with torch.profiler.profile() as profile:
            sum(model.head.loss(model(torch.rand(2, 3, 64, 64)), nothing).values()).backward()
    finally:
        torch.use_deterministic_algorithms(False)
    assert all(parameter.grad is not None for parameter in model.parameters())
    # These have no deterministic backward pass on CUDA, which a CPU run would not reveal.
    assert not [event.name for event in profile.events() if re.search("adaptive|bilinear|cumsum", event.name)]


def test_the_core_imports_no_host():
    script = (
        "import sys, insulator_plugins.zoo.specs, insulator_plugins.detection.postprocess, insulator_plugins.cli;"
        "print([name for name in ('ultralytics', 'mmdet', 'mmengine') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
