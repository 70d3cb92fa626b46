import pytest
import torch

from insulator_plugins import create_model
from insulator_plugins.zoo.lineage import descends_from_shipped


@pytest.mark.parametrize("name", ["insulator_lite.pt", "insulator_base.pt"])
def test_shipped_weights_are_known_after_drifting(name):
    model = create_model(name)
    torch.manual_seed(0)
    for parameter in model.parameters():
        parameter.data += 0.5 * parameter.data.square().mean().sqrt() * torch.randn_like(parameter)
    assert descends_from_shipped(model)


@pytest.mark.parametrize("part", ["backbone", "neck", "head"])
def test_a_model_with_a_part_from_elsewhere_is_no_descendant(part):
    model = create_model("insulator_lite.pt")
    setattr(model, part, getattr(create_model("insulator_lite"), part))
    assert not descends_from_shipped(model)
