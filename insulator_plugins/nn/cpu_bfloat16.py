"""Mixed precision for training on processors with bfloat16 instructions (`avx512_bf16` or AMX)."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.overrides import TorchFunctionMode


@contextmanager
def cpu_bfloat16() -> Iterator[None]:
    with torch.autocast("cpu", torch.bfloat16), _StridedDepthwiseInFloat32():
        yield


class _StridedDepthwiseInFloat32(TorchFunctionMode):
    """oneDNN's bfloat16 backward pass for these convolutions is ten times slower than its float32 one."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if func is torch.conv2d and len(args) == 7:  # as nn.Conv2d calls it
            x, weight, bias, stride, padding, dilation, groups = args
            if groups > 1 and stride == (2, 2):
                with torch.autocast("cpu", enabled=False):
                    return func(x.float(), weight, bias, stride, padding, dilation, groups).to(x.dtype)
        return func(*args, **(kwargs or {}))
