"""The names that `insulator_plugins` itself offers."""

import pytest
import torch
from support import PARAMETERS, REPOSITORY
from typer.testing import CliRunner

import insulator_plugins
from insulator_plugins import create_model, list_models, list_weights
from insulator_plugins.cli import app
from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import sha256
from insulator_plugins.zoo import safetensors


def test_the_command_and_the_package_tell_one_version():
    assert CliRunner().invoke(app, ["--version"]).output == f"insulator-plugins {insulator_plugins.__version__}\n"
    assert f"## {insulator_plugins.__version__}" in (REPOSITORY / "CHANGELOG.md").read_text(encoding="utf-8")


def test_a_model_is_a_plain_module_with_the_classes_asked_for():
    assert list_models() == sorted(PARAMETERS)
    model = create_model("yolov5s_eca", num_classes=7).eval()
    boxes, scores = model.head.decode(model(torch.rand(1, 3, 64, 64)))
    assert (boxes.shape, scores.shape) == ((1, 252, 4), (1, 252, 7))


def test_a_trunk_takes_its_imagenet_weights_when_asked(hub_trunk):
    published = hub_trunk("mobilenetv2_100.ra_in1k").conv_stem.weight
    assert torch.equal(next(create_model("mnv2_yolov4_scse", pretrained=True).parameters()), published)


@pytest.mark.parametrize("weights", list_weights(), ids=lambda weights: weights.name)
def test_each_record_describes_its_file(weights):
    stored = safetensors.read(weights.file)
    assert (weights.sha256, list(weights.classes)) == (sha256(weights.file), stored.class_names)
    assert weights.image_size == stored.image_size
    model = create_model(weights.name)
    assert not model.training
    torch.testing.assert_close(model.state_dict(), stored.weights)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("yolov9", {}, "choose from cspdarknet_yolov4"),
        ("insulator_lite.pt", {"num_classes": 1}, "trained already"),
        ("yolov5s_eca", {"pretrained": True}, "no trunk"),
    ],
)
def test_what_cannot_be_made_is_refused(name, options, message):
    with pytest.raises(InsulatorError, match=message):
        create_model(name, **options)
