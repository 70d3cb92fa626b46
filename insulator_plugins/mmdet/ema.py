"""The moving average of the weights."""

import math

from mmdet.models.layers import ExpMomentumEMA
from mmdet.registry import MODELS
from torch import Tensor

from insulator_plugins.mmdet.registry import register


@register(MODELS)
class DriftFreeEMA(ExpMomentumEMA):
    """The parent's schedule. Its multiply and add let a constant drift, and anchors are constants."""

    def avg_func(self, averaged_param: Tensor, source_param: Tensor, steps: int) -> None:
        momentum = self.momentum + (1 - self.momentum) * math.exp(-(int(steps) + 1) / self.gamma)
        averaged_param.lerp_(source_param, momentum)
