"""Faster 1x1 convolutions on one x86 thread. They are most of a separable network's work."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

_SMALLEST_INPUT = 20_480  # torch keeps tensors up to this size from oneDNN in any case


def fast_pointwise(images: Tensor) -> AbstractContextManager[Any]:
    """A context for running a network on `images`. Not for exporting: the graph would record the detour."""
    is_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return _ThroughOneDNN() if images.is_cpu and is_x86 and torch.get_num_threads() == 1 else nullcontext()


class _ThroughOneDNN(TorchFunctionMode):
    """On one thread, torch gives a 1x1 convolution to oneDNN only if it is dilated, which changes no result."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if func is torch.conv2d and len(args) == 7:  # as nn.Conv2d calls it
            x, weight, bias, stride, padding, _, groups = args
            if weight.shape[2:] == (1, 1) and x.dtype == torch.float32 and x.numel() > _SMALLEST_INPUT:
                return func(x, weight, bias, stride, padding, (2, 2), groups)
        return func(*args, **(kwargs or {}))
