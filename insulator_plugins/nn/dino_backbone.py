"""DINOv2's small vision transformer (Oquab et al., 2023) as a detector's trunk."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate

from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn.blocks import CBR
from insulator_plugins.nn.pretrained import PretrainedBackbone
from insulator_plugins.nn.pyramid import Level
from insulator_plugins.nn.transformer import TransformerBlock

WIDTH, HEADS, DEPTH = 384, 6, 12
PATCH = 16  # DINOv2's is 14, which fits no pyramid's strides
GRID = 37  # the side of its table of positions

# At a head's learning rate, a few hundred steps wipe out what DINOv2 knows.
LAST_BLOCK_RATE = 0.06
RATE_DECAY = 0.85  # from each block to the one before

# A block's layers, and their names in the hub's file.
_HUB_LAYERS = {
    "attention_norm": "norm1",
    "projection": "attention.output.dense",
    "mlp_norm": "norm2",
    "expand": "mlp.fc1",
    "reduce": "mlp.fc2",
}


class DinoBackbone(PretrainedBackbone):
    """The transformer works at stride 16. A small convolutional stem beside it supplies the detail at stride 8.

    Args:
        pretrained: what `load_pretrained` takes: True for DINOv2's weights, or a copy of their `model.safetensors`.
        drop_path: the last block's stochastic depth. It falls to none at the first.
    """

    name = "facebook/dinov2-small"
    taps = (5, 8, 11)

    mean: Tensor
    std: Tensor
    class_token: Tensor
    positions: Tensor
    is_size_fixed = False

    def __init__(
        self, pretrained: bool | str | None = None, drop_path: float = 0.1, *, out_indices: Sequence[int] = (2, 3, 4)
    ) -> None:
        super().__init__()
        if tuple(out_indices) != (2, 3, 4):
            raise InsulatorError(f"out_indices is {out_indices}, and DinoBackbone gives [2, 3, 4] alone")
        self.pretrained = pretrained
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406]).view(1, 3, 1, 1))
        self.register_buffer("std", torch.tensor([0.229, 0.224, 0.225]).view(1, 3, 1, 1))
        self.register_buffer("class_token", torch.zeros(1, 1, WIDTH))
        self.register_buffer("positions", torch.zeros(1, WIDTH, GRID, GRID))
        self.patches = nn.Conv2d(3, WIDTH, PATCH, PATCH)
        self.blocks = nn.ModuleList(TransformerBlock(WIDTH, HEADS, drop_path * i / (DEPTH - 1)) for i in range(DEPTH))
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH, eps=1e-6) for _ in self.taps)
        stem = [(3, 16, 2), (16, 32, 2), (32, 32, 1), (32, 64, 2), (64, 64, 1)]
        self.detail = nn.Sequential(*(CBR(c_in, c_out, 3, stride, activation="relu") for c_in, c_out, stride in stem))
        self.narrow = CBR(WIDTH, 128, activation="none")
        self.levels = [Level(64 + 128, 8), Level(2 * WIDTH, 16), Level(WIDTH, 32)]

    def forward(self, x: Tensor) -> list[Tensor]:
        x = (x - self.mean) / self.std
        early, middle, late = self._transform(self.patches(x))
        enlarged = interpolate(self.narrow(early), scale_factor=2.0, mode="bilinear")
        return [torch.cat([self.detail(x), enlarged], dim=1), torch.cat([middle, late], dim=1), avg_pool2d(late, 2)]

    def fix_size(self, height: int, width: int) -> None:
        """For an export that takes only images of this size: Core ML cannot do the bicubic resizing itself."""
        self.positions = self._resized_positions(height // PATCH, width // PATCH)
        self.is_size_fixed = True

    def _resized_positions(self, rows: int, columns: int) -> Tensor:
        return interpolate(self.positions.float(), (rows, columns), mode="bicubic").to(self.positions.dtype)

    def _transform(self, patches: Tensor) -> list[Tensor]:
        """The tokens after each of the `taps`, as feature maps."""
        batch, _, height, width = patches.shape
        positions = self.positions if self.is_size_fixed else self._resized_positions(height, width)
        tokens = (patches + positions).flatten(2).transpose(1, 2)
        tokens = torch.cat([self.class_token.expand(batch, -1, -1), tokens], dim=1)
        tapped = []
        for index, block in enumerate(self.blocks):
            tokens = block(tokens)
            if index in self.taps:
                tapped.append(tokens[:, 1:])
        return [
            norm(x).transpose(1, 2).reshape(batch, WIDTH, height, width)
            for norm, x in zip(self.norms, tapped, strict=True)
        ]

    def layer_decay(self) -> dict[nn.Module, float]:
        """The pretrained layers, each with the share of the learning rate that it should get."""
        from_the_top = reversed([self.patches, *self.blocks])
        shares = {layer: LAST_BLOCK_RATE * RATE_DECAY**index for index, layer in enumerate(from_the_top)}
        return shares | {self.norms: LAST_BLOCK_RATE}

    def _load(self, file: Path | None) -> None:
        from huggingface_hub import hf_hub_download

        hub = load_file(file or hf_hub_download(self.name, "model.safetensors"))
        self.load_state_dict(self.state_dict() | _from_hub(hub))


def _from_hub(hub: dict[str, Tensor]) -> dict[str, Tensor]:
    from timm.layers import resample_patch_embed

    positions, patches = hub["embeddings.position_embeddings"], "embeddings.patch_embeddings.projection"
    state = {
        "class_token": hub["embeddings.cls_token"] + positions[:, :1],
        "positions": positions[:, 1:].transpose(1, 2).unflatten(2, (GRID, GRID)),
        "patches.weight": resample_patch_embed(hub[f"{patches}.weight"].float(), [PATCH, PATCH]),
        "patches.bias": hub[f"{patches}.bias"],
    }
    for kind in ("weight", "bias"):
        state |= {f"norms.{index}.{kind}": hub[f"layernorm.{kind}"] for index in range(len(DinoBackbone.taps))}
    for index in range(DEPTH):
        ours, theirs = f"blocks.{index}", f"encoder.layer.{index}"
        state[f"{ours}.attention_scale"] = hub[f"{theirs}.layer_scale1.lambda1"]
        state[f"{ours}.mlp_scale"] = hub[f"{theirs}.layer_scale2.lambda1"]
        for kind in ("weight", "bias"):
            state |= {f"{ours}.{name}.{kind}": hub[f"{theirs}.{other}.{kind}"] for name, other in _HUB_LAYERS.items()}
            qkv = [hub[f"{theirs}.attention.attention.{part}.{kind}"] for part in ("query", "key", "value")]
            state[f"{ours}.qkv.{kind}"] = torch.cat(qkv)
    return state
