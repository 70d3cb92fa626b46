"""Do constant work once, for inference: BatchNorm goes into the convolution before it."""

from itertools import pairwise

from torch import nn
from torch.nn.utils import fuse_conv_bn_weights


def fold_batch_norms(module: nn.Module) -> None:
    """Fold in place, and call the `fold` method of each module that has one.

    Our blocks and timm's both declare a BatchNorm right after the convolution that it follows. A module that
    cannot promise this sets `is_foldable` to False.
    """
    unfoldable = [part for part in module.modules() if not getattr(part, "is_foldable", True)]
    skipped = {inner for part in unfoldable for inner in part.modules()}
    for parent in [one for one in module.modules() if one not in skipped]:
        if callable(fold := getattr(parent, "fold", None)):
            fold()
        for (_, conv), (name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d) and _fits(conv, norm):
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


def _fits(conv: nn.Conv2d, norm: nn.BatchNorm2d) -> bool:
    return conv.out_channels == norm.num_features  # timm's lambda layer normalises a part of the output
