import pickle

import pytest
import timm
import torch
from safetensors.torch import save_file

from insulator_plugins import create_model
from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn import DinoBackbone

HUB_NAMES = {
    "blocks.": "encoder.layer.",
    "attn.proj": "attention.output.dense",
    "ls1.gamma": "layer_scale1.lambda1",
    "ls2.gamma": "layer_scale2.lambda1",
    "patch_embed.proj": "embeddings.patch_embeddings.projection",
    "cls_token": "embeddings.cls_token",
    "pos_embed": "embeddings.position_embeddings",
    "norm.": "layernorm.",
}


def as_on_the_hub(network):
    tensors = {}
    for key, tensor in network.state_dict().items():
        for timms, hubs in HUB_NAMES.items():
            key = key.replace(timms, hubs)
        if "attn.qkv" not in key:
            tensors[key] = tensor
            continue
        for name, part in zip(("query", "key", "value"), tensor.chunk(3), strict=True):
            tensors[key.replace("attn.qkv", f"attention.attention.{name}")] = part.clone()
    return tensors


@torch.no_grad()
def test_features_from_the_hubs_file_equal_timms(tmp_path):
    torch.manual_seed(0)
    network = timm.create_model("vit_small_patch14_dinov2").eval()
    for parameter in network.parameters():
        if parameter.ndim == 1:  # fresh scales are tiny and fresh norms alike, which would hide a mix-up
            parameter.uniform_(-1, 1)
    save_file(as_on_the_hub(network), tmp_path / "model.safetensors")
    backbone = DinoBackbone(str(tmp_path / "model.safetensors")).eval()
    backbone.load_pretrained()

    # Flat patches mean the same at 14 and at 16 px.
    colours = torch.rand(1, 3, 2, 4)
    patches = network.patch_embed.proj(torch.kron((colours - backbone.mean) / backbone.std, torch.ones(14, 14)))
    positions = network.pos_embed[:, 1:].transpose(1, 2).unflatten(2, (37, 37))
    patches += torch.nn.functional.interpolate(positions, (2, 4), mode="bicubic")
    tokens = torch.cat([network.cls_token + network.pos_embed[:, :1], patches.flatten(2).transpose(1, 2)], dim=1)
    expected = network.norm(network.blocks(tokens))[:, 1:].transpose(1, 2).unflatten(2, (2, 4))

    features = backbone(torch.kron(colours, torch.ones(16, 16)))
    assert [(x.shape[1], 64 // x.shape[3]) for x in features] == backbone.levels
    torch.testing.assert_close(features[1][:, 384:], expected, atol=1e-3, rtol=0)
    assert b"timm." not in pickle.dumps(backbone)


def test_another_networks_file_is_refused(tmp_path):
    save_file({"weight": torch.ones(1)}, tmp_path / "other.safetensors")
    with pytest.raises(InsulatorError, match=r"dinov2-small from .*other\.safetensors"):
        DinoBackbone().load_pretrained(str(tmp_path / "other.safetensors"))


@torch.no_grad()
def test_the_shipped_weights_give_what_they_gave_when_they_were_trained():
    image = torch.linspace(0, 40, 3 * 64 * 96).sin().abs().view(1, 3, 64, 96)
    found = [raw[0, [0, 20, -3, -1], 1, 2].tolist() for raw in create_model("insulator_base.pt")(image)]
    expected = [
        [-1.5645, -4.3898, -10.5399, -13.3916],
        [-1.6342, -2.7276, -9.6527, -14.1546],
        [-0.5623, -1.7676, -12.7046, -15.5547],
    ]
    torch.testing.assert_close(torch.tensor(found), torch.tensor(expected), atol=1e-3, rtol=0)
