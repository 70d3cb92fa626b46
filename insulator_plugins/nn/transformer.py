"""The block of a vision transformer, as DINOv2 has it."""

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, gelu, scaled_dot_product_attention


class TransformerBlock(nn.Module):
    """Self-attention and an MLP, each normalised first, and scaled before it joins the tokens.

    In training, each of the two is skipped for a share `drop_path` of the images.
    """

    def __init__(self, width: int, heads: int, drop_path: float) -> None:
        super().__init__()
        self.heads, self.drop_path = heads, drop_path
        self.attention_norm = nn.LayerNorm(width, eps=1e-6)
        self.qkv = nn.Linear(width, 3 * width)
        self.projection = nn.Linear(width, width)
        self.attention_scale = nn.Parameter(torch.ones(width))
        self.mlp_norm = nn.LayerNorm(width, eps=1e-6)
        self.expand = nn.Linear(width, 4 * width)
        self.reduce = nn.Linear(4 * width, width)
        self.mlp_scale = nn.Parameter(torch.ones(width))

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = self._join(tokens, self._attend(self.attention_norm(tokens)) * self.attention_scale)
        return self._join(tokens, self.reduce(gelu(self.expand(self.mlp_norm(tokens)))) * self.mlp_scale)

    def _attend(self, tokens: Tensor) -> Tensor:
        batch, count, _ = tokens.shape
        shape = (batch, count, self.heads, self.qkv.in_features // self.heads)
        # Split before the heads are: NCNN has no tensors of five dimensions.
        query, key, value = (part.reshape(shape).transpose(1, 2) for part in self.qkv(tokens).chunk(3, dim=2))
        attended = scaled_dot_product_attention(query, key, value)
        return self.projection(attended.transpose(1, 2).flatten(2))

    def _join(self, tokens: Tensor, branch: Tensor) -> Tensor:
        if self.training and self.drop_path:  # torchvision has this too, and takes a second to import
            branch = branch * dropout(branch.new_ones(len(branch), 1, 1), self.drop_path)
        return tokens + branch
