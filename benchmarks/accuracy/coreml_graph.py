"""Run a saved Core ML program operator by operator in torch, since Apple's runtime exists only on macOS.

That checks the converted graph and its weights. It cannot show what Apple's compiler makes of them.
"""

from pathlib import Path

import coremltools
import numpy as np
import torch
from coremltools.converters.mil.frontend.milproto.load import load
from torch.nn import functional


def padded(x, pad, value=0.0):
    top, bottom, *sides = pad
    return functional.pad(x, [*sides, top, bottom], value=value)


def conv(x, weight, strides, pad_type, pad, dilations, groups, bias=None):
    assert pad_type in ("valid", "custom")
    convolve = functional.conv2d if x.ndim == 4 else functional.conv1d
    return convolve(padded(x, pad), weight, bias, strides, 0, dilations, groups)


def max_pool(x, kernel_sizes, strides, pad_type, pad, ceil_mode):
    assert pad_type in ("valid", "custom")
    return functional.max_pool2d(padded(x, pad, -torch.inf), kernel_sizes, strides, ceil_mode=ceil_mode)


def avg_pool(x, kernel_sizes, strides, pad, ceil_mode, **_):
    assert not any(pad)
    return functional.avg_pool2d(x, kernel_sizes, strides, ceil_mode=ceil_mode)


def slice_by_index(x, begin, end, end_mask=None, squeeze_mask=None):
    unset, index = [False] * x.ndim, []
    for start, stop, is_open, is_single in zip(begin, end, end_mask or unset, squeeze_mask or unset, strict=True):
        index.append(start if is_single else slice(start, None if is_open else stop))
    return x[tuple(index)]


def upsample(mode):
    def resize(x, scale_factor_height, scale_factor_width, align_corners=None):
        factors = float(scale_factor_height), float(scale_factor_width)
        return functional.interpolate(x, scale_factor=factors, mode=mode, align_corners=align_corners)

    return resize


def matmul(x, y, transpose_x, transpose_y):
    return (x.mT if transpose_x else x) @ (y.mT if transpose_y else y)


def expand_dims(x, axes):
    return x.reshape(np.expand_dims(x.numpy(), axes).shape)


# By the names of Core ML's operators and of their arguments. One that is missing here raises.
OPERATORS = {
    **{function.__name__: function for function in (conv, max_pool, avg_pool, slice_by_index, matmul, expand_dims)},
    "add": lambda x, y: x + y,
    "sub": lambda x, y: x - y,
    "mul": lambda x, y: x * y,
    "real_div": lambda x, y: x / y,
    "exp": lambda x: x.exp(),
    "clip": lambda x, alpha, beta: x.clamp(alpha, beta),
    "relu": lambda x: x.relu(),
    "relu6": lambda x: x.clamp(0, 6),
    "leaky_relu": lambda x, alpha: functional.leaky_relu(x, float(alpha)),
    "silu": lambda x: functional.silu(x),
    "sigmoid": lambda x: x.sigmoid(),
    "sigmoid_hard": lambda x, alpha, beta: (alpha * x + beta).clamp(0, 1),
    "thresholded_relu": lambda x, alpha: x * (x >= alpha),
    "gelu": lambda x, mode: functional.gelu(x, approximate={"EXACT": "none"}[mode]),
    "softmax": lambda x, axis: x.softmax(axis),
    "linear": lambda x, weight, bias: functional.linear(x, weight, bias),
    "layer_norm": lambda x, axes, gamma, beta, epsilon: functional.layer_norm(x, gamma.shape, gamma, beta, epsilon),
    "reduce_mean": lambda x, axes, keep_dims: x.mean(axes, keep_dims),
    "reduce_sum": lambda x, axes, keep_dims: x.sum(axes, keep_dims),
    "reshape": lambda x, shape: x.reshape(shape),
    "transpose": lambda x, perm: x.permute(perm),
    "concat": lambda values, axis, interleave: torch.cat(values, axis),
    "split": lambda x, split_sizes, axis: x.split(split_sizes, axis),
    "upsample_nearest_neighbor": upsample("nearest"),
    "upsample_bilinear": upsample("bilinear"),
}


def run_package(package: Path, images: torch.Tensor) -> torch.Tensor:
    """The output of an `.mlpackage` for RGB images in [0, 1]."""
    model = coremltools.models.MLModel(str(package), skip_model_load=True)
    spec = model.get_spec()
    main = load(spec, spec.specificationVersion, model.weights_dir).functions["main"]
    values = dict.fromkeys(main.inputs, images * 255)  # it takes a picture's bytes

    def value_of(argument):
        return [value_of(one) for one in argument] if isinstance(argument, tuple | list) else values[argument.name]

    for operation in main.operations:
        if operation.op_type == "const":
            constant = np.array(operation.outputs[0].val)
            results = torch.from_numpy(constant) if constant.dtype.kind == "f" else constant.tolist()
        else:
            results = OPERATORS[operation.op_type](**{name: value_of(one) for name, one in operation.inputs.items()})
        for output, result in zip(operation.outputs, results if isinstance(results, tuple) else [results], strict=True):
            values[output.name] = result
    return values[main.outputs[0].name]
