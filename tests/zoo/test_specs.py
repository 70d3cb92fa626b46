import re
import subprocess
import sys

import pytest
import torch
from support import PARAMETERS, unsettle_batch_norms
from typer.testing import CliRunner

from insulator_plugins.cli import app
from insulator_plugins.detection.boxes import Targets
from insulator_plugins.nn.folding import fold_batch_norms, has_batch_norms
from insulator_plugins.zoo.specs import Detector, ModelSpec, list_models, read_spec

HEADLINE_MODELS = ["mnv1_yolov4_scse", "yolov5s_eca_bifpn"]


def test_the_listing_has_every_model_with_its_parameter_count():
    listing = CliRunner().invoke(app, ["models"]).output
    counts = re.findall(r"^(\w+) +([\d,]{9,}) ", listing, re.MULTILINE)
    assert {name: int(count.replace(",", "")) for name, count in counts} == PARAMETERS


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
    assert not has_batch_norms(model)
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
