"""Counting a network's floating-point operations."""

from typing import Any

import torch
from torch import Tensor, nn


def count_flops(network: nn.Module, images: Tensor) -> int:
    """Of one forward pass: convolutions, matrix products and attention. A multiply-add counts as two."""
    from torch.utils.flop_counter import FlopCounterMode  # it imports Triton, which loading a model need not

    attention = getattr(torch.ops.aten, "_scaled_dot_product_flash_attention_for_cpu", None)  # torch leaves it out
    with torch.no_grad(), FlopCounterMode(display=False, custom_mapping={attention: _attention_flops}) as counter:
        network(images)
    return counter.get_total_flops()


def _attention_flops(query: torch.Size, key: torch.Size, value: torch.Size, *_: Any, **__: Any) -> int:
    return 2 * query[:-1].numel() * key[-2] * (query[-1] + value[-1])
