import copy
import pickle

import pytest
import timm
import torch
from safetensors.torch import save_file
from support import unsettle_batch_norms

from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn import MobileNetV1, TimmBackbone
from insulator_plugins.nn.folding import fold_batch_norms
from insulator_plugins.nn.pretrained import is_untrained
from insulator_plugins.nn.timm_backbone import TAPS

IMAGE = torch.rand(1, 3, 64, 96, generator=torch.Generator().manual_seed(0))


def timm_features(network, taps):
    features = []
    for tap in taps:
        network.blocks[tap].register_forward_hook(lambda _, __, output: features.append(output))
    mean, std = (torch.tensor(network.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))
    network.eval()((IMAGE - mean) / std)
    return features


@pytest.mark.parametrize("name", TAPS)
def test_features_from_a_local_file_equal_timms(name, tmp_path):
    network = unsettle_batch_norms(timm.create_model(name))
    save_file(network.state_dict(), tmp_path / "trunk.safetensors")
    backbone = TimmBackbone(name, pretrained=str(tmp_path / "trunk.safetensors"))
    backbone.load_pretrained()
    assert [level.stride for level in backbone.levels] == [8, 16, 32]
    torch.testing.assert_close(backbone.eval()(IMAGE), timm_features(network, TAPS[name]))


@pytest.mark.parametrize("name", ["mobilenetv2_100.ra_in1k", "mobilenetv3_large_100.ra_in1k"])
def test_features_by_name_equal_timms(name, hub_trunk):
    network = hub_trunk(name)
    backbone = TimmBackbone(name, pretrained=True)
    backbone.load_pretrained()
    torch.testing.assert_close(backbone.eval()(IMAGE), timm_features(network, TAPS[name.split(".")[0]]))


@pytest.mark.parametrize("contents", [None, b"", {"conv_stem.weight": torch.zeros(32, 3, 3, 3)}])
def test_weights_that_cannot_be_had_stop_the_run(contents, tmp_path):
    file = tmp_path / "trunk.safetensors"
    if isinstance(contents, bytes):
        file.write_bytes(contents)
    elif contents:
        save_file(contents, file)
    with pytest.raises(InsulatorError, match=r"pretrained weights.*trunk\.safetensors"):
        MobileNetV1(str(file)).load_pretrained()


@pytest.mark.parametrize("folded", [False, True])
def test_copies_and_pickles_are_whole_and_name_no_timm_class(folded):
    backbone = unsettle_batch_norms(TimmBackbone("ghostnet_100")).eval().requires_grad_(False)
    if folded:
        fold_batch_norms(backbone)
    stored = pickle.dumps(backbone)
    assert b"timm.models" not in stored
    assert b"timm.layers" not in stored
    for twin in (pickle.loads(stored), copy.deepcopy(backbone)):
        torch.testing.assert_close(twin(IMAGE), backbone(IMAGE), rtol=0, atol=0)
        assert not any(parameter.requires_grad for parameter in twin.parameters())
        assert next(twin.parameters()).data_ptr() != next(backbone.parameters()).data_ptr()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda trunk: pickle.loads(pickle.dumps(trunk))])
def test_constants_outside_the_state_dict_survive_copying(duplicate):
    backbone = TimmBackbone("mobilenetv4_conv_blur_medium", taps=(0, 1)).eval()
    twin = duplicate(backbone)
    assert not any(buffer.is_meta for buffer in twin.buffers())
    torch.testing.assert_close(twin(IMAGE), backbone(IMAGE), rtol=0, atol=0)


def test_a_copy_keeps_what_was_done_to_the_layers():
    backbone = MobileNetV1(width=0.25)
    backbone.stages[0].eval()[1].eps = 0.5
    twin = copy.deepcopy(backbone)
    assert (twin.stages[0].training, twin.stages[1].training, twin.stages[0][1].eps) == (False, True, 0.5)


@pytest.mark.parametrize("name", ["mobilenetv2_100", "mobilenetv4_conv_small"])
def test_sync_batch_norm_keeps_the_activations(name):
    backbone = unsettle_batch_norms(TimmBackbone(name)).eval()
    expected = backbone(IMAGE)
    for _ in range(2):
        backbone = torch.nn.SyncBatchNorm.convert_sync_batchnorm(backbone).eval()
        torch.testing.assert_close(backbone(IMAGE), expected)


@pytest.mark.parametrize(("width", "channels"), [(0.25, [64, 128, 256]), (1.25, [320, 640, 1280])])
def test_mobilenet_takes_a_width(width, channels):
    backbone = pickle.loads(pickle.dumps(MobileNetV1(width=width).eval()))
    assert [level.channels for level in backbone.levels] == [x.shape[1] for x in backbone(IMAGE)] == channels


def test_a_width_without_published_weights_says_so():
    assert "none for a width of 0.5" in MobileNetV1(width=0.5).try_pretrained()


def test_mobilenet_at_any_width_is_timms_and_takes_its_weights(tmp_path):
    from timm.models.efficientnet import _gen_mobilenet_v1

    network = unsettle_batch_norms(_gen_mobilenet_v1("mobilenetv1_100", 0.3))
    save_file(network.state_dict(), tmp_path / "backbone.safetensors")
    backbone = MobileNetV1(str(tmp_path / "backbone.safetensors"), width=0.3)
    backbone.load_pretrained()
    torch.testing.assert_close(backbone.eval()(IMAGE), timm_features(network, (2, 3, 4)))


@pytest.mark.parametrize(
    ("name", "out_indices", "strides"),
    [
        ("resnet10t", None, [8, 16, 32]),
        ("test_efficientnet", (1, 2, 3, 4), [4, 8, 16, 32]),
        ("test_convnext", None, [8, 16, 32]),  # no BatchNorm, and no level at stride 2
        ("test_convnext", (0, -1), [4, 32]),
        ("test_mambaout", None, [8, 16, 32]),  # channels last
        ("test_vit", None, [8, 16, 32]),  # one stride, and a fixed size
    ],
)
def test_any_network_gives_a_pyramid_that_survives_folding_and_pickling(name, out_indices, strides):
    backbone = unsettle_batch_norms(TimmBackbone(name, out_indices=out_indices)).eval()
    expected = backbone(IMAGE)
    assert [level.stride for level in backbone.levels] == strides
    assert [x.shape[1:] for x in expected] == [(c, 64 // stride, 96 // stride) for c, stride in backbone.levels]
    fold_batch_norms(backbone)
    stored = pickle.dumps(backbone)
    assert b"timm.models" not in stored
    torch.testing.assert_close(pickle.loads(stored)(IMAGE), expected, rtol=0, atol=0)


@pytest.mark.parametrize("name", ["resnet10t", "test_convnext"])
def test_any_networks_pretrained_features_are_timms(name, hub_trunk):
    network, backbone = hub_trunk(name).eval(), TimmBackbone(name, pretrained=True)
    assert is_untrained(backbone)
    backbone.load_pretrained()
    assert not is_untrained(backbone)
    expected = network.forward_intermediates((IMAGE - backbone.mean) / backbone.std, 3, intermediates_only=True)
    torch.testing.assert_close(backbone.eval()(IMAGE), expected)


@pytest.mark.parametrize(("name", "cause"), [("resnet19", "Unknown model"), ("levit_128s", "any image size")])
def test_a_network_that_cannot_serve_is_refused(name, cause):
    with pytest.raises(InsulatorError, match=cause):
        TimmBackbone(name)
