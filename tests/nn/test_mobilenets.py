"""Our two MobileNets are timm's, tensor for tensor."""

import pytest
import timm
import torch
from support import unsettle_batch_norms

from insulator_plugins.nn.mobilenets import mobilenet_v1, mobilenet_v4_small

NETWORKS = {
    "mobilenetv1_100": mobilenet_v1,
    "mobilenetv1_125": lambda: mobilenet_v1(1.25),
    "mobilenetv4_conv_small": mobilenet_v4_small,
    "mobilenetv4_conv_small.e2400_r224_in1k": mobilenet_v4_small,
}


@pytest.mark.parametrize("name", NETWORKS)
def test_it_starts_normalises_and_computes_as_timms_does(name):
    torch.manual_seed(0)
    ours, theirs = NETWORKS[name]().eval(), unsettle_batch_norms(timm.create_model(name)).eval()
    weights = theirs.state_dict()
    assert ours.pretrained_cfg.items() <= theirs.pretrained_cfg.items()
    for key, tensor in ours.state_dict().items():
        if tensor.ndim == 4:
            assert tensor.std().item() == pytest.approx(weights[key].std().item(), rel=0.2)
    ours.load_state_dict({key: weights[key] for key in ours.state_dict()})
    image = torch.rand(1, 3, 64, 96)
    found = ours.blocks(ours.act1(ours.bn1(ours.conv_stem(image))))
    torch.testing.assert_close(found, theirs.blocks(theirs.bn1(theirs.conv_stem(image))), rtol=0, atol=0)
