"""Depthwise-separable convolutions inside the host's own blocks."""

from torch import nn
from ultralytics.nn.modules import Bottleneck, Conv

from insulator_plugins.errors import InsulatorError


def make_separable(block: nn.Module) -> nn.Module:
    """Split each dense 3x3 convolution of the block's bottlenecks in two, as `DBRCBR` does.

    The halves are the host's `Conv`, so it fuses them with the rest of its block.
    """
    dense = [
        (bottleneck, name, child)
        for bottleneck in block.modules()
        if isinstance(bottleneck, Bottleneck)
        for name, child in bottleneck.named_children()
        if type(child) is Conv and child.conv.kernel_size != (1, 1) and child.conv.groups == 1
    ]
    if not dense:
        raise InsulatorError("it takes a block of bottlenecks, such as C2f or C3k2")
    for bottleneck, name, child in dense:
        conv = child.conv
        depthwise = Conv(conv.in_channels, conv.in_channels, conv.kernel_size, g=conv.in_channels, act=child.act)
        setattr(bottleneck, name, nn.Sequential(depthwise, Conv(conv.in_channels, conv.out_channels, act=child.act)))
    return block
