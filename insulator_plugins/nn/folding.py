"""Fold BatchNorm into the convolution before it, for inference."""

from itertools import pairwise

from torch import nn
from torch.nn.utils import fuse_conv_bn_weights


def fold_batch_norms(module: nn.Module) -> None:
    """Fold in place. Our blocks and timm's both declare a BatchNorm right after the convolution it follows."""
    for parent in list(module.modules()):
        for (_, conv), (name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                assert norm.running_mean is not None
                assert norm.running_var is not None
                conv.weight, conv.bias = fuse_conv_bn_weights(
                    conv.weight,
                    conv.bias,
                    norm.running_mean,
                    norm.running_var,
                    norm.eps,
                    norm.weight,
                    norm.bias,
                )
                setattr(parent, name, getattr(norm, "act", nn.Identity()))  # timm's hold their activation


def has_batch_norms(module: nn.Module) -> bool:
    return any(isinstance(child, nn.BatchNorm2d) for child in module.modules())
