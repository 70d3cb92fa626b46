"""Ways to steer convolutions away from torch's slow CPU kernels, which leave the modules as they are."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

_SMALLEST_INPUT = 20_480  # torch keeps tensors up to this size from oneDNN in any case


def in_fastest_layout(images: Tensor) -> Tensor:
    """On a CPU, channels-last. Convolutions follow their input's layout, so weights and optimizers need no change."""
    # In that layout, torch 2.1's depthwise backward pass is so slow that training takes two to three times as long.
    is_slower = torch.is_grad_enabled() and torch.__version__ < "2.2"
    return images.contiguous(memory_format=torch.channels_last) if images.is_cpu and not is_slower else images


@contextmanager
def cpu_bfloat16() -> Iterator[None]:
    """Mixed precision for training on processors with bfloat16 instructions (`avx512_bf16` or AMX)."""
    with torch.autocast("cpu", torch.bfloat16), _ConvolveWith(_strided_depthwise_in_float32):
        yield


def fast_pointwise(images: Tensor) -> AbstractContextManager[Any]:
    """For running a network on `images` with one x86 thread. Not for exporting: the graph would record the detour."""
    is_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    is_needed = images.is_cpu and is_x86 and torch.get_num_threads() == 1
    return _ConvolveWith(_pointwise_through_onednn) if is_needed else nullcontext()


def _strided_depthwise_in_float32(x: Tensor, weight: Tensor, bias: Tensor | None, **shape: Any) -> Tensor:
    """oneDNN's bfloat16 backward pass for these convolutions is ten times slower than its float32 one."""
    if shape["groups"] > 1 and shape["stride"] == (2, 2):
        with torch.autocast("cpu", enabled=False):
            return torch.conv2d(x.float(), weight, bias, **shape).to(x.dtype)
    return torch.conv2d(x, weight, bias, **shape)


def _pointwise_through_onednn(x: Tensor, weight: Tensor, bias: Tensor | None, **shape: Any) -> Tensor:
    """On one thread, torch gives a 1x1 convolution to oneDNN only if it is dilated, which changes no result."""
    if weight.shape[2:] == (1, 1) and x.dtype == torch.float32 and x.numel() > _SMALLEST_INPUT:
        shape["dilation"] = (2, 2)
    return torch.conv2d(x, weight, bias, *shape.values())  # by position, for an enclosing context to recognise


class _ConvolveWith(TorchFunctionMode):
    def __init__(self, convolve: Callable[..., Tensor]) -> None:
        super().__init__()
        self.convolve = convolve

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if func is torch.conv2d and len(args) == 7:  # as nn.Conv2d calls it
            x, weight, bias, stride, padding, dilation, groups = args
            return self.convolve(x, weight, bias, stride=stride, padding=padding, dilation=dilation, groups=groups)
        return func(*args, **(kwargs or {}))
